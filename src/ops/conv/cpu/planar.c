/* The solver cpu_planar: the direct method with vectors along pixels, for few output channels in a
 * group and for channels-first tensors with little to sum.
 *
 * A staged plane is treated as one long row, so the sums have the window's pitch, and what falls
 * between their rows is computed and dropped.
 */
#include "ops/conv/cpu/ahead.h"
#include "ops/conv/cpu/cost.h"
#include "ops/conv/cpu/finish.h"
#include "ops/conv/cpu/window.h"

enum { ROWS, COLUMNS, GROUPS, CHANNELS };
enum { MOST_TERMS = 1024, MOST_CHANNELS = 256, WINDOW_ELEMENTS = 48 << 10, LONG_ROW = 128 };

static const aw_staging staging = {AW_BY_PIXEL, AW_ADJACENT_OUTPUTS};

typedef struct planar {
    aw_cpu_job job;
    aw_tiling tasks; /* of the output */
    int64_t inputs;  /* the channels of one window */
    bool weights_in_place, sums_in_place;
} planar;

typedef struct progress {
    const planar *plan;
    aw_region region;
    aw_target target;
    char *memory;
    aw_lookahead *lookahead;
} progress;

/* Sums whose pixels lie as a window's do. */
static aw_block sums_beside(const planar *plan, const aw_patch *patch, const aw_dims *count,
                            char **memory) {
    aw_dims pitched = aw_window_counts(count, patch, staging.spacing);
    pitched.at[AW_SAMPLE] = count->at[AW_SAMPLE];
    aw_block sums = aw_block_take(memory, plan->job.work, &pitched, AW_BY_PIXEL);
    sums.count = *count;
    return sums;
}

/* The dimensions from this one to the width form one row: all of them, if no borders lie between
 * the planes. */
static int first_joined(const planar *plan, const aw_patch *patch) {
    bool borders = patch->axis[0].taps * patch->axis[1].taps > 1;
    return borders || plan->sums_in_place ? AW_HEIGHT : AW_SAMPLE;
}

static void multiply(const planar *plan, aw_product product, const aw_block *weights,
                     const aw_window *window, const aw_block *sums, int joined) {
    const aw_cpu_job *job = &plan->job;
    aw_dims planes = aw_dims_with(sums->count, AW_CHANNEL, 1), plane = {0};
    int64_t last = 0;
    for (int dim = joined; dim <= AW_WIDTH; dim++) {
        last += (planes.at[dim] - 1) * sums->stride.at[dim];
        planes.at[dim] = 1;
    }
    product.columns = last / (int64_t)aw_dtype_size(job->work) + 1;
    do {
        product.a = weights->data + plane.at[AW_GROUP] * weights->stride.at[AW_GROUP];
        product.b = window->first.data + aw_dims_dot(&plane, &window->first.stride);
        product.c = sums->data + aw_dims_dot(&plane, &sums->stride);
        job->simd->multiply[aw_cpu_plain_product(job)](&product);
    } while (aw_dims_next(&plane, &planes));
}

static void add_inputs(const progress *task, const aw_patch *patch, const aw_block *sums,
                       int64_t first, char *memory) {
    const aw_cpu_job *job = &task->plan->job;
    int64_t inputs = aw_min(task->plan->inputs, job->input.count.at[AW_CHANNEL] - first);
    aw_block input = aw_cpu_input_for(job, &task->region, first, inputs);
    aw_window window = aw_window_stage(job, &input, patch, staging, &memory);

    aw_region some = aw_cpu_filter_for(job, &task->region, first, inputs);
    aw_block filter = aw_patch_weights(patch, aw_block_part(job->filter, &some));
    aw_block weights = filter;
    if (!task->plan->weights_in_place) {
        weights = aw_block_take(&memory, job->work, &filter.count, AW_BY_CHANNEL);
        aw_block_copy(job->simd, &weights, &filter);
    }

    aw_offsets *rows = aw_offsets_take(&memory, sums->count.at[AW_CHANNEL]);
    aw_offsets *terms = aw_offsets_take(&memory, aw_dims_pixels(&filter.count));
    aw_product product = {
        .row = rows, .term = terms, .accumulate = first, .lookahead = task->lookahead};
    product.rows = aw_list_channels(rows, &weights, sums);
    product.terms = aw_list_taps(terms, &window, &weights.stride);
    aw_offsets_exchange(terms, product.terms);
    multiply(task->plan, product, &weights, &window, sums, first_joined(task->plan, patch));
}

static void finish_patch(void *context, const aw_patch *patch, bool folds) {
    (void)folds;
    const progress *task = context;
    const aw_cpu_job *job = &task->plan->job;
    aw_target target = task->target;
    for (int i = 0; i < 3; i++)
        aw_target_narrow(&target, AW_SPACE + i, patch->axis[i].out_start, patch->axis[i].outputs,
                         patch->axis[i].out_step);
    char *memory = task->memory;
    aw_block sums = target.output;
    if (aw_patch_has_taps(patch)) {
        if (!task->plan->sums_in_place)
            sums = sums_beside(task->plan, patch, &sums.count, &memory);
        int64_t inputs = job->input.count.at[AW_CHANNEL];
        for (int64_t first = 0; first < inputs; first += task->plan->inputs)
            add_inputs(task, patch, &sums, first, memory);
    } else {
        sums = aw_block_take(&memory, job->work, &target.output.count, AW_BY_PIXEL);
        aw_block_clear(&sums);
    }
    aw_finish(job, &sums, AW_WIDTH, &target, memory);
}

static void run_task(const void *arguments, int64_t index, void *scratch) {
    const planar *plan = arguments;
    aw_lookahead lookahead = aw_look_past_task(&plan->job, &plan->tasks, index, plan->sums_in_place,
                                               aw_cpu_terms(&plan->job));
    progress task = {plan, aw_tiling_region(&plan->tasks, index), .memory = scratch, &lookahead};
    task.target = aw_target_of(&plan->job, &plan->job.output, &task.region);
    aw_visit_patches(&plan->job, &task.region, finish_patch, &task);
}

/* Weights are read singly, so they need no staging if a sum's terms lie close together. Sums have
 * the output's own pitch if it is one row. */
static planar method_of(const aw_conv_spec *conv, const aw_device_info *device) {
    planar plan = {aw_cpu_job_of(conv, device)};
    const aw_cpu_job *job = &plan.job;
    const aw_dims *size = &job->output.count;
    plan.tasks.size = *size;
    plan.weights_in_place = job->filter.dtype == job->work &&
                            (aw_abs(job->filter.stride.at[AW_FILTER_INPUT]) < 2 * AW_LINE_BYTES ||
                             job->filter.count.at[AW_FILTER_INPUT] <= AW_TILE_ROWS);
    plan.sums_in_place = aw_sums_fit_output(conv, job, AW_WIDTH) &&
                         size->at[AW_WIDTH] >= LONG_ROW &&
                         aw_dims_space(size) == size->at[AW_WIDTH] &&
                         (job->pass == AW_CONV_FORWARD || job->axis[2].stride == 1);
    return plan;
}

/* The largest product of a task. */
typedef struct piece {
    aw_patch patch;
    aw_dims window, filter, sums;
} piece;

static piece configure(planar *plan, const aw_config *config) {
    const int32_t *value = config->value;
    aw_dims *box = &plan->tasks.piece;
    *box = aw_box_of(&plan->tasks.size, &aw_any_cut, value[ROWS], value[COLUMNS]);
    box->at[AW_GROUP] = value[GROUPS];
    box->at[AW_CHANNEL] = value[CHANNELS];

    piece one = {aw_patch_of(&plan->job, &(aw_region){.count = *box})};
    one.window = aw_window_counts(box, &one.patch, staging.spacing);
    one.sums = aw_dims_with(one.window, AW_SAMPLE, box->at[AW_SAMPLE]);
    one.filter = aw_patch_tap_counts(&one.patch, *box);
    int64_t most = aw_min(MOST_TERMS / aw_dims_space(&one.filter),
                          WINDOW_ELEMENTS / aw_dims_pixels(&one.window) / value[GROUPS]);
    plan->inputs = aw_even_piece(plan->job.input.count.at[AW_CHANNEL], most, most >= 16 ? 16 : 1);
    one.window.at[AW_CHANNEL] = one.filter.at[AW_FILTER_INPUT] = plan->inputs;
    return one;
}

static bool fits_scratch(const aw_conv_spec *conv, const planar *plan, const piece *one) {
    aw_dtype work = plan->job.work;
    int64_t sums = aw_block_bytes(work, &one->sums, AW_BY_PIXEL);
    int64_t product = aw_block_bytes(work, &one->window, AW_BY_PIXEL) +
                      aw_block_bytes(work, &one->filter, AW_BY_CHANNEL) +
                      aw_offsets_bytes(one->filter.at[AW_CHANNEL]) +
                      aw_offsets_bytes(aw_dims_pixels(&one->filter));
    return aw_fits_with_sums(conv, sums, product);
}

static double estimate(const planar *plan, const piece *one, const aw_device_info *device) {
    const aw_cpu_job *job = &plan->job;
    const aw_dims *box = &plan->tasks.piece;
    aw_effort effort = {job, device};
    int64_t terms = aw_dims_pixels(&one->filter), planes = box->at[AW_GROUP];
    int64_t columns = aw_dims_pixels(&one->sums);
    if (first_joined(plan, &one->patch) == AW_HEIGHT) {
        planes *= box->at[AW_SAMPLE] * one->patch.axis[0].outputs;
        columns = one->patch.axis[1].outputs * one->sums.at[AW_WIDTH];
    }
    double tasks = aw_whole_pieces(&plan->tasks);
    double windows = tasks * (double)aw_dims_pixels(&job->filter.count) / (double)terms;
    aw_count_window(&effort, windows, &one->window, AW_BY_PIXEL);
    if (plan->weights_in_place)
        aw_count_lines(&effort, AW_COST_STREAM, windows, &job->filter, &one->filter);
    else
        aw_count_copy(&effort, windows, &job->filter, &one->filter, AW_CHANNEL);
    effort.count[AW_COST_ENTRY] += windows * (double)(2 * terms + box->at[AW_CHANNEL]);
    aw_count_product(
        &effort, windows * (double)planes,
        &(aw_product_shape){aw_cpu_plain_product(job), box->at[AW_CHANNEL], terms, columns});
    if (one->patch.axis[2].taps > 1)
        effort.count[AW_COST_UNALIGNED] += windows * (double)(planes * terms) *
                                           (double)aw_ceil_div(columns, aw_cpu_lanes(job)) *
                                           (double)aw_ceil_div(box->at[AW_CHANNEL], AW_TILE_ROWS);
    double runs = (double)one->window.at[AW_SAMPLE] / (double)box->at[AW_SAMPLE];
    effort.count[AW_COST_CALL] += windows * (runs - 1);
    if (one->patch.axis[2].in_step > 2) /* too far apart for a vector to gather */
        effort.count[AW_COST_ELEMENT] += windows * (double)aw_dims_volume(&one->window);
    aw_count_spill(&effort, windows, &one->window, &one->sums);
    aw_count_output(&effort, tasks, box, AW_WIDTH, plan->sums_in_place);
    if (one->patch.axis[2].out_step > 1)
        effort.count[AW_COST_ELEMENT] += tasks * (double)aw_dims_volume(box);
    return aw_step_microseconds(&effort, aw_tiling_count(&plan->tasks), 1 / tasks);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(aw_cpu_require_gather(conv));
    AW_TRY(aw_cpu_require_no_folding(conv));
    if (aw_conv_taps(conv) > MOST_TERMS)
        return AW_REFUSE("it takes at most %d taps", MOST_TERMS);
    planar plan = method_of(conv, device);
    aw_box_choice boxes[AW_MAX_BOXES];
    int count = aw_list_boxes(boxes, &plan.job.output.count, &aw_any_cut, 128, 8192);
    int64_t all_channels = plan.job.output.count.at[AW_CHANNEL];
    int64_t groups = aw_even_piece(conv->groups, MOST_CHANNELS / 2 / all_channels, 1);
    int64_t channels = aw_even_piece(all_channels, MOST_CHANNELS, AW_TILE_ROWS);
    while (channels) {
        for (int i = 0; i < count; i++) {
            aw_config config = {
                {boxes[i].rows, boxes[i].columns, (int32_t)groups, (int32_t)channels}};
            piece one = configure(&plan, &config);
            if (fits_scratch(conv, &plan, &one))
                aw_offer_best(offers, config, estimate(&plan, &one, device));
        }
        if (groups > 1)
            groups = aw_halve_piece(conv->groups, groups, 1);
        else
            channels = aw_halve_piece(all_channels, channels, 4 * AW_TILE_ROWS);
    }
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    planar plan = method_of(conv, device);
    configure(&plan, config);
    aw_step step =
        aw_cpu_step(conv, &plan.job, sizeof plan, run_task, aw_tiling_count(&plan.tasks));
    return aw_program_add(program, &step);
}

const aw_solver aw_conv_cpu_planar_solver = {
    .name = "cpu_planar",
    .revision = 1,
    .parameters = {"rows", "columns", "groups", "channels"},
    .offer = offer,
    .build = build,
};
