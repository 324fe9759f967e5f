/* The solver cpu_depthwise: the direct method with vectors along the groups, for depthwise layers
 * and other very small groups.
 *
 * A small filter is bound by memory, so it reads a channels-last input of f32 or bf16 where it
 * lies, and leaves out the taps that meet padding. Otherwise the input is staged.
 */
#include "ops/conv/cpu/ahead.h"
#include "ops/conv/cpu/cost.h"
#include "ops/conv/cpu/finish.h"
#include "ops/conv/cpu/window.h"

enum { ROWS, COLUMNS, GROUPS };
enum { MOST_TERMS = 4096 };

static const aw_staging staging = {AW_BY_GROUP};

typedef struct depthwise {
    aw_cpu_job job;
    aw_tiling tasks; /* of the output */
    bool reads_in_place, sums_in_place, looks_ahead;
} depthwise;

/* One patch of a task under way. */
typedef struct progress {
    const depthwise *plan;
    aw_block input, weights, sums;
    bool folds;
    aw_lookahead *lookahead;
    char *memory;
} progress;

/* A product for each output channel of a group. */
static void multiply(const progress *patch, const aw_window *window, const aw_block *weights,
                     const aw_block *sums) {
    char *memory = patch->memory;
    aw_offsets *rows = aw_offsets_take(&memory, aw_dims_pixels(&sums->count));
    aw_offsets *terms = aw_offsets_take(&memory, aw_dims_pixels(&weights->count));
    aw_product product = {.a = window->first.data,
                          .row = rows,
                          .term = terms,
                          .columns = sums->count.at[AW_GROUP],
                          .accumulate = patch->folds,
                          .lookahead = patch->lookahead,
                          .narrow_a = window->first.dtype == AW_BF16,
                          .narrow_c = sums->dtype == AW_BF16};
    product.rows = aw_list_pixels(rows, &sums->count, &window->first.stride, &sums->stride);
    product.terms = aw_list_taps(terms, window, &weights->stride);
    for (int64_t channel = 0; channel < sums->count.at[AW_CHANNEL]; channel++) {
        product.b = weights->data + channel * weights->stride.at[AW_CHANNEL];
        product.c = sums->data + channel * sums->stride.at[AW_CHANNEL];
        patch->plan->job.simd->multiply[AW_PRODUCT_LANEWISE](&product);
    }
}

static void add_inside(void *context, const aw_patch *part, bool folds) {
    (void)folds;
    const progress *patch = context;
    aw_block sums = aw_patch_outputs(part, patch->sums);
    aw_block weights = aw_patch_weights(part, patch->weights);
    aw_window window;
    if (aw_patch_has_taps(part) && aw_window_unstaged(&patch->input, part, &window))
        multiply(patch, &window, &weights, &sums);
    else
        aw_block_clear(&sums);
}

static void add_patch(void *context, const aw_patch *patch, bool folds) {
    progress part = *(const progress *)context;
    const aw_cpu_job *job = &part.plan->job;
    part.sums = aw_patch_outputs(patch, part.sums);
    part.folds = folds;
    if (!aw_patch_has_taps(patch)) {
        if (!folds)
            aw_block_clear(&part.sums);
        return;
    }
    aw_block filter = aw_patch_weights(patch, part.weights);
    part.weights = aw_block_take_clean(&part.memory, AW_F32, &filter.count, AW_FILTER_BY_GROUP);
    aw_block_copy(job->simd, &part.weights, &filter);
    if (part.plan->reads_in_place) {
        aw_visit_inside(patch, &part.input, add_inside, &part);
        return;
    }
    aw_window window = aw_window_stage(job, &part.input, patch, staging, &part.memory);
    multiply(&part, &window, &part.weights, &part.sums);
}

static void run_task(const void *arguments, int64_t index, void *scratch) {
    const depthwise *plan = arguments;
    const aw_cpu_job *job = &plan->job;
    int64_t inputs = job->input.count.at[AW_CHANNEL];
    aw_region region = aw_tiling_region(&plan->tasks, index);
    aw_region filter = aw_cpu_filter_for(job, &region, 0, inputs);
    aw_target target = aw_target_of(job, &job->output, &region);
    aw_lookahead lookahead = {0};
    if (plan->looks_ahead)
        lookahead =
            aw_look_past_task(job, &plan->tasks, index, plan->sums_in_place, aw_cpu_terms(job));
    progress task = {plan,
                     aw_cpu_input_for(job, &region, 0, inputs),
                     aw_block_part(job->filter, &filter),
                     target.output,
                     .lookahead = &lookahead,
                     .memory = scratch};
    if (!plan->sums_in_place)
        task.sums = aw_block_take(&task.memory, AW_F32, &region.count, AW_BY_GROUP);
    aw_visit_patches(job, &region, add_patch, &task);
    aw_finish(job, &task.sums, AW_GROUP, &target, task.memory);
}

/* With few terms there is no arithmetic to hide a prefetch behind, and the processor foresees a
 * channels-last input by itself. */
static depthwise method_of(const aw_conv_spec *conv, const aw_device_info *device) {
    depthwise plan = {aw_cpu_job_of(conv, device)};
    const aw_cpu_job *job = &plan.job;
    plan.tasks.size = job->output.count;
    plan.sums_in_place = aw_sums_fit_output(conv, job, AW_GROUP);
    bool few = aw_dims_pixels(&job->filter.count) <= AW_FEW_TERMS;
    plan.reads_in_place = few && aw_cpu_vectors_in_place(job, &job->input, AW_GROUP);
    if (few && conv->dtype == AW_BF16 && aw_cpu_whole_vectors(job, &job->input, AW_GROUP)) {
        plan.reads_in_place = true;
        plan.sums_in_place = job->output.stride.at[AW_GROUP] == job->input.stride.at[AW_GROUP] &&
                             !aw_conv_has(&conv->bias) && !aw_conv_has(&conv->residual) &&
                             conv->alpha == 1 && conv->beta == 0 && conv->activation == AW_IDENTITY;
    }
    plan.looks_ahead = !few || aw_cpu_in_planes(job);
    return plan;
}

/* The largest patch of a task. */
typedef struct piece {
    aw_patch patch;
    aw_dims window, filter;
} piece;

static piece configure(depthwise *plan, const aw_config *config) {
    aw_dims *box = &plan->tasks.piece;
    *box = aw_box_of(&plan->tasks.size, &aw_any_cut, config->value[ROWS], config->value[COLUMNS]);
    box->at[AW_GROUP] = config->value[GROUPS];
    int64_t inputs = plan->job.input.count.at[AW_CHANNEL];
    aw_dims input = aw_dims_with(*box, AW_CHANNEL, inputs);
    piece one = {aw_patch_of(&plan->job, &(aw_region){.count = *box})};
    one.window = aw_window_counts(&input, &one.patch, staging.spacing);
    one.filter = aw_patch_tap_counts(&one.patch, aw_dims_with(*box, AW_FILTER_INPUT, inputs));
    return one;
}

static bool fits_scratch(const aw_conv_spec *conv, const depthwise *plan, const piece *one) {
    int64_t product = aw_block_bytes(AW_F32, &one->window, AW_BY_GROUP) +
                      aw_block_bytes(AW_F32, &one->filter, AW_FILTER_BY_GROUP) +
                      aw_offsets_bytes(aw_dims_pixels(&plan->tasks.piece)) +
                      aw_offsets_bytes(aw_dims_pixels(&one->filter));
    return aw_fits_with_sums(conv, aw_block_bytes(AW_F32, &plan->tasks.piece, AW_BY_GROUP),
                             product);
}

static double estimate(const depthwise *plan, const piece *one, const aw_device_info *device) {
    const aw_cpu_job *job = &plan->job;
    const aw_dims *box = &plan->tasks.piece;
    const aw_gather_axis *width = &one->patch.axis[2];
    aw_effort effort = {job, device};
    bool slides = one->filter.at[AW_FILTER_INPUT] == 1 && width->in_step == width->in_tap_step;
    aw_product_shape shape = {AW_PRODUCT_LANEWISE,
                              aw_patch_rows(&one->patch, box),
                              aw_dims_pixels(&one->filter),
                              box->at[AW_GROUP],
                              width->outputs,
                              slides ? width->taps : 1};
    double tasks = aw_whole_pieces(&plan->tasks);
    double patches = tasks * aw_dims_ratio(&job->filter.count, &one->filter);
    if (plan->reads_in_place) {
        aw_count_lines(&effort, AW_COST_STREAM, patches, &job->input, &one->window);
        effort.count[AW_COST_CALL] += patches * (double)(2 * width->taps);
    } else {
        aw_count_window(&effort, patches, &one->window, AW_BY_GROUP);
        aw_count_spill(&effort, patches, &one->window, plan->sums_in_place ? NULL : box);
    }
    aw_count_copy(&effort, patches, &job->filter, &one->filter, AW_GROUP);
    effort.count[AW_COST_ENTRY] += patches * (double)(shape.rows + shape.terms);
    aw_count_product(&effort, patches * (double)box->at[AW_CHANNEL], &shape);
    aw_count_output(&effort, tasks, box, AW_GROUP, plan->sums_in_place);
    return aw_step_microseconds(&effort, aw_tiling_count(&plan->tasks), 1 / tasks);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(aw_cpu_require_gather(conv));
    AW_TRY(aw_cpu_require_small_groups(conv));
    depthwise plan = method_of(conv, device);
    if (aw_dims_pixels(&plan.job.filter.count) > MOST_TERMS)
        return AW_REFUSE("it sums at most %d terms for each output", MOST_TERMS);
    aw_box_choice boxes[AW_MAX_BOXES];
    int count = aw_list_boxes(boxes, &plan.tasks.size, &aw_any_cut, 48, 3072);
    int64_t most =
        aw_cpu_grouped_channels(&plan.job) / aw_max(conv->in_channels, conv->out_channels);
    for (int64_t groups = aw_even_piece(conv->groups, most, AW_LINE_FLOATS); groups;
         groups = aw_halve_piece(conv->groups, groups, AW_LINE_FLOATS))
        for (int i = 0; i < count; i++) {
            aw_config config = {{boxes[i].rows, boxes[i].columns, (int32_t)groups}};
            piece one = configure(&plan, &config);
            if (fits_scratch(conv, &plan, &one))
                aw_offer_best(offers, config, estimate(&plan, &one, device));
        }
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    depthwise plan = method_of(conv, device);
    configure(&plan, config);
    aw_step step =
        aw_cpu_step(conv, &plan.job, sizeof plan, run_task, aw_tiling_count(&plan.tasks));
    return aw_program_add(program, &step);
}

const aw_solver aw_conv_cpu_depthwise_solver = {
    .name = "cpu_depthwise",
    .revision = 1,
    .parameters = {"rows", "columns", "groups"},
    .offer = offer,
    .build = build,
};
