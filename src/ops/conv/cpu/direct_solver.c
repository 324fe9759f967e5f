/* The solver cpu_direct, which takes every forward pass and data gradient. */
#include "ops/conv/cpu/ahead.h"
#include "ops/conv/cpu/cost.h"
#include "ops/conv/cpu/direct.h"
#include "ops/conv/cpu/finish.h"

enum { ROWS, COLUMNS, GROUPS, CHANNELS, SHARED, PAIRS };
enum { MOST_TERMS = 1280, MOST_CHANNELS = 1024 };

/* As many taps as one product may sum, and then as many input channels. */
static aw_dims terms_of(const aw_cpu_job *job, bool pairs) {
    aw_patch patch = aw_patch_of(job, &(aw_region){.count = aw_any_cut});
    aw_dims terms = aw_any_cut;
    int64_t room = MOST_TERMS;
    for (int i = 2; i >= 0; i--) {
        terms.at[AW_SPACE + i] = aw_even_piece(patch.axis[i].taps, room, 1);
        room /= terms.at[AW_SPACE + i];
    }
    int64_t words = room >= AW_LINE_FLOATS ? AW_LINE_FLOATS : 1, each = pairs ? 2 : 1;
    terms.at[AW_FILTER_INPUT] =
        aw_even_piece(job->input.count.at[AW_CHANNEL], room * each, words * each);
    return terms;
}

/* Runs of pairs are always staged, since they load much faster from the start of a cache line. */
static aw_direct method_of(const aw_conv_spec *conv, const aw_device_info *device, bool pairs) {
    aw_direct direct = {.job = aw_cpu_job_of(conv, device)};
    const aw_cpu_job *job = &direct.job;
    const aw_block *input = &job->input;
    direct.kind = pairs ? AW_PRODUCT_PAIRS : aw_cpu_plain_product(job);
    direct.staging = (aw_staging){pairs ? AW_BY_CHANNEL : aw_factor_order(job), .pairs = pairs};
    direct.reads_in_place = input->stride.at[AW_CHANNEL] == (int64_t)aw_dtype_size(input->dtype);
    if (pairs)
        direct.reads_in_place &=
            input->count.at[AW_CHANNEL] % 2 == 0 && job->simd->pairs != AW_PAIRS_IN_RUNS;
    else
        direct.reads_in_place &= input->dtype == job->work;
    direct.sums_in_place = aw_sums_fit_output(conv, job, AW_CHANNEL);
    direct.tasks.size = job->output.count;
    direct.terms = terms_of(job, pairs);
    return direct;
}

static int64_t widest_panel(const aw_direct *direct) {
    bool runs = direct->staging.pairs && direct->job.simd->pairs == AW_PAIRS_IN_RUNS;
    return runs ? 2 * AW_PAIR_RUN : aw_cpu_panel(&direct->job);
}

/* The largest product of a task. */
typedef struct piece {
    aw_patch patch;
    aw_dims window, filter;
} piece;

static piece configure(aw_direct *direct, const aw_config *config) {
    const int32_t *value = config->value;
    aw_dims *box = &direct->tasks.piece;
    *box = aw_box_of(&direct->tasks.size, &aw_any_cut, value[ROWS], value[COLUMNS]);
    box->at[AW_GROUP] = value[GROUPS];
    box->at[AW_CHANNEL] = value[CHANNELS];
    direct->panel = aw_min(widest_panel(direct), value[CHANNELS]);

    int64_t inputs = direct->terms.at[AW_FILTER_INPUT];
    if (direct->staging.pairs)
        inputs = aw_cpu_paired(&direct->job, inputs);
    piece one = {aw_patch_of(&direct->job, &(aw_region){.count = *box}), .filter = direct->terms};
    one.patch = aw_patch_taps(one.patch, &(aw_region){.count = direct->terms});
    aw_dims input = aw_dims_with(*box, AW_CHANNEL, inputs);
    one.window = aw_window_counts(&input, &one.patch, AW_SMALLEST);
    one.filter.at[AW_FILTER_INPUT] = inputs;
    one.filter.at[AW_GROUP] = box->at[AW_GROUP];
    one.filter.at[AW_CHANNEL] = direct->panel;
    return one;
}

static bool fits_scratch(const aw_conv_spec *conv, const aw_direct *direct, const piece *one) {
    aw_dtype work = direct->job.work, staged = direct->staging.pairs ? AW_BF16 : work;
    int64_t product = aw_block_bytes(staged, &one->window, direct->staging.order) +
                      aw_block_bytes(work, &one->filter, AW_FILTER_BY_CHANNEL) +
                      aw_offsets_bytes(aw_dims_pixels(&direct->tasks.piece)) +
                      aw_offsets_bytes(aw_dims_pixels(&one->filter));
    return aw_fits_with_sums(conv, aw_block_bytes(work, &direct->tasks.piece, AW_BY_CHANNEL),
                             product);
}

static double packing_microseconds(const aw_direct *direct, const aw_device_info *device) {
    aw_effort effort = {&direct->job, device};
    aw_tiling packing = aw_direct_packing(direct);
    double pieces = aw_whole_pieces(&packing);
    aw_count_copy(&effort, pieces, &direct->job.filter, &packing.piece, AW_CHANNEL);
    aw_count_bytes(&effort, AW_COST_PACKED, pieces * (double)aw_direct_packed_bytes(direct));
    return aw_step_microseconds(&effort, aw_tiling_count(&packing), 1 / pieces);
}

/* With pairs, a few channels lie so close that the taps along a row continue their run. */
static aw_product_shape shape_of(const aw_direct *direct, const piece *one) {
    const aw_gather_axis *width = &one->patch.axis[2];
    int64_t words = one->filter.at[AW_FILTER_INPUT] / (direct->staging.pairs ? 2 : 1);
    bool dense = one->window.at[AW_GROUP] == 1 && words <= AW_PAIR_RUN / 2 &&
                 width->in_tap_step == 1 && aw_abs(width->tap_step) == 1;
    return (aw_product_shape){direct->kind,
                              aw_patch_rows(&one->patch, &direct->tasks.piece),
                              words * aw_dims_space(&one->filter),
                              direct->panel,
                              width->outputs,
                              dense ? words * width->taps : words};
}

/* Sums in the output reach it a panel at a time, unless it has been prefetched. */
static void count_output(aw_effort *effort, const aw_direct *direct, double tasks) {
    aw_dims box = direct->tasks.piece;
    int64_t bytes = aw_dims_volume(&box) * (int64_t)aw_dtype_size(direct->job.work);
    if (direct->sums_in_place && !aw_sweeps(&direct->job, bytes)) {
        tasks *= (double)box.at[AW_CHANNEL] / (double)direct->panel;
        box.at[AW_CHANNEL] = direct->panel;
    }
    aw_count_output(effort, tasks, &box, AW_CHANNEL, direct->sums_in_place);
}

static double estimate(const aw_direct *direct, const piece *one, const aw_device_info *device,
                       bool shared) {
    const aw_cpu_job *job = &direct->job;
    const aw_dims *box = &direct->tasks.piece;
    aw_effort effort = {job, device};
    aw_product_shape shape = shape_of(direct, one);
    double tasks = aw_whole_pieces(&direct->tasks);
    double windows = tasks * aw_dims_ratio(&job->filter.count, &direct->terms);
    double panels = windows * (double)box->at[AW_CHANNEL] / (double)direct->panel;
    if (direct->reads_in_place && aw_cpu_unpadded(job))
        aw_count_lines(&effort, AW_COST_STREAM, windows, &job->input, &one->window);
    else
        aw_count_window(&effort, windows, &one->window, direct->staging.order);
    if (!shared)
        aw_count_copy(&effort, panels, &job->filter, &one->filter, AW_CHANNEL);
    effort.count[AW_COST_ENTRY] += windows * (double)(shape.rows + shape.terms);
    aw_count_product(&effort, panels * (double)box->at[AW_GROUP], &shape);
    count_output(&effort, direct, tasks);

    /* Each panel reads the window again, and each task all its weights. */
    double word = (double)aw_dtype_size(job->work), size = direct->staging.pairs ? word / 2 : word;
    double weights = (double)aw_dims_volume(&one->filter) * size;
    double window = (double)aw_dims_volume(&one->window) * size;
    double sums = (double)aw_dims_volume(box) * word;
    double missed = panels * window * aw_cache_misses(job, window + weights) +
                    windows * sums * aw_cache_misses(job, window + weights + sums);
    if (shared)
        missed += panels * weights * aw_cache_misses(job, weights * panels / tasks + window + sums);
    aw_count_bytes(&effort, AW_COST_REREAD, missed);
    return aw_step_microseconds(&effort, aw_tiling_count(&direct->tasks), 1 / tasks) +
           (shared ? packing_microseconds(direct, device) : 0);
}

/* Sharing packs whole filters, and pays only where several tasks use the same weights. */
static bool may_share(const aw_direct *direct) {
    aw_dims whole = aw_direct_packing(direct).piece;
    whole.at[AW_FILTER_INPUT] = aw_cpu_paired(&direct->job, whole.at[AW_FILTER_INPUT]);
    return aw_tiling_boxes(&direct->tasks) > 1 &&
           aw_block_bytes(direct->job.work, &whole, AW_FILTER_BY_CHANNEL) <= AW_CPU_SCRATCH_BYTES;
}

static void offer_config(const aw_conv_spec *conv, aw_direct *direct, aw_config config,
                         aw_shortlist *best) {
    piece one = configure(direct, &config);
    if (!fits_scratch(conv, direct, &one))
        return;
    aw_offer_best(&best->lean, config, estimate(direct, &one, best->device, false));
    config.value[SHARED] = true;
    if (may_share(direct))
        aw_offer_best(&best->other, config, estimate(direct, &one, best->device, true));
}

/* Halves a task's groups, and then its channels. */
static void offer_method(const aw_conv_spec *conv, const aw_device_info *device, bool pairs,
                         aw_offers *offers) {
    aw_direct direct = method_of(conv, device, pairs);
    aw_shortlist best = {device};
    aw_box_choice boxes[AW_MAX_BOXES];
    int count = aw_list_boxes(boxes, &direct.tasks.size, &aw_any_cut, 48, 3072);
    int64_t all_channels = direct.tasks.size.at[AW_CHANNEL], panel = widest_panel(&direct);
    int64_t groups =
        aw_even_piece(conv->groups, aw_cpu_grouped_channels(&direct.job) / all_channels, 1);
    for (int64_t channels = aw_even_piece(all_channels, MOST_CHANNELS, panel); channels;) {
        for (int i = 0; i < count; i++)
            offer_config(conv, &direct,
                         (aw_config){{boxes[i].rows, boxes[i].columns, (int32_t)groups,
                                      (int32_t)channels, [PAIRS] = pairs}},
                         &best);
        if (groups > 1)
            groups = aw_halve_piece(conv->groups, groups, 1);
        else
            channels = aw_halve_piece(all_channels, channels, panel);
    }
    aw_offer_shortlist(offers, &best);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(aw_cpu_require_gather(conv));
    offer_method(conv, device, false, offers);
    aw_cpu_job job = aw_cpu_job_of(conv, device);
    if (aw_cpu_has_pairs(&job))
        offer_method(conv, device, true, offers);
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_direct direct = method_of(conv, device, config->value[PAIRS]);
    configure(&direct, config);
    aw_step step = aw_cpu_step(conv, &direct.job, sizeof direct, aw_direct_task,
                               aw_tiling_count(&direct.tasks));
    if (config->value[SHARED]) {
        aw_tiling packing = aw_direct_packing(&direct);
        AW_TRY(aw_cpu_add_packing(program, &step, &direct.packed, aw_direct_pack_task,
                                  aw_tiling_count(&packing), aw_direct_packed_bytes(&direct)));
    }
    return aw_program_add(program, &step);
}

const aw_solver aw_conv_cpu_direct_solver = {
    .name = "cpu_direct",
    .revision = 1,
    .parameters = {"rows", "columns", "groups", "channels", "shared", "pairs"},
    .offer = offer,
    .build = build,
};
