/* The solvers cpu_direct, which takes every forward pass and data gradient, and cpu_depthwise, the
 * same method with vectors along the groups.
 */
#include "ops/conv/cpu/cost.h"
#include "ops/conv/cpu/direct.h"
#include "ops/conv/cpu/finish.h"

enum { ROWS, COLUMNS, GROUPS, CHANNELS, SHARED };
enum { MOST_TERMS = 1280, MOST_CHANNELS = 1024 };

/* As many taps as one product may sum, and then as many input channels. */
static aw_dims terms_of(const aw_direct *direct, const aw_patch *patch) {
    aw_dims terms = aw_any_cut;
    int64_t room = MOST_TERMS;
    for (int i = 2; i >= 0; i--) {
        terms.at[AW_SPACE + i] = aw_even_piece(patch->axis[i].taps, room, 1);
        room /= terms.at[AW_SPACE + i];
    }
    int64_t inputs = direct->job.filter.count.at[AW_FILTER_INPUT];
    terms.at[AW_FILTER_INPUT] = aw_even_piece(inputs, room, room >= 32 ? 16 : 2);
    return terms;
}

/* The largest product of a task. */
typedef struct piece {
    aw_patch patch;
    aw_dims window, filter;
    int64_t rows;
} piece;

static piece piece_of(const aw_direct *direct) {
    const aw_dims *box = &direct->tasks.piece;
    piece one = {aw_patch_of(&direct->job, &(aw_region){.count = *box}), .filter = direct->terms};
    one.patch = aw_patch_taps(one.patch, &(aw_region){.count = direct->terms});
    int64_t inputs = aw_round_up(direct->terms.at[AW_FILTER_INPUT], 1 + direct->staging.pairs);
    aw_dims input = aw_dims_with(*box, AW_CHANNEL, inputs);
    one.window = aw_window_counts(&input, &one.patch, AW_SMALLEST);
    one.filter.at[AW_FILTER_INPUT] = inputs;
    one.filter.at[AW_GROUP] = box->at[AW_GROUP];
    one.filter.at[AW_CHANNEL] = direct->panel;
    one.rows = box->at[AW_SAMPLE];
    for (int i = 0; i < 3; i++)
        one.rows *= one.patch.axis[i].outputs;
    return one;
}

static bool fits_scratch(const aw_conv_spec *conv, const aw_direct *direct, const piece *one) {
    aw_dtype work = direct->job.work;
    int64_t sums = aw_block_bytes(work, &direct->tasks.piece, aw_direct_sums_order(direct));
    int64_t product = aw_block_bytes(work, &one->window, direct->staging.order) +
                      aw_block_bytes(work, &one->filter, aw_direct_filter_order(direct)) +
                      aw_offsets_bytes(one->rows) + aw_offsets_bytes(aw_dims_pixels(&one->filter));
    return sums + aw_max(product, aw_finish_bytes(conv, sums)) <= AW_CPU_SCRATCH_BYTES;
}

/* All that does not depend on the configuration. */
static aw_direct method_of(const aw_conv_spec *conv, const aw_device_info *device, bool lanewise) {
    aw_direct direct = {.job = aw_cpu_job_of(conv, device)};
    const aw_cpu_job *job = &direct.job;
    const aw_block *input = &job->input;
    int64_t inputs = input->count.at[AW_CHANNEL], element = (int64_t)aw_dtype_size(input->dtype);
    bool pairs = !lanewise && aw_cpu_has_pairs(job) && inputs > 1;
    direct.kind = lanewise ? AW_PRODUCT_LANEWISE
                  : pairs  ? AW_PRODUCT_PAIRS
                           : aw_cpu_plain_product(job);
    direct.staging = (aw_staging){lanewise ? AW_BY_GROUP : aw_factor_order(job), .pairs = pairs};
    direct.reads_in_place = !lanewise && input->stride.at[AW_CHANNEL] == element &&
                            (pairs ? inputs % 2 == 0 : input->dtype == job->work);
    direct.sums_in_place = aw_sums_fit_output(conv, job, lanewise ? AW_GROUP : AW_CHANNEL);
    direct.tasks.size = job->output.count;
    aw_patch patch = aw_patch_of(job, &(aw_region){.count = aw_any_cut});
    direct.terms = terms_of(&direct, &patch);
    return direct;
}

static piece configure(aw_direct *direct, const aw_config *config) {
    const int32_t *value = config->value;
    aw_dims *box = &direct->tasks.piece;
    *box = aw_box_of(&direct->tasks.size, &aw_any_cut, value[ROWS], value[COLUMNS]);
    box->at[AW_GROUP] = value[GROUPS];
    box->at[AW_CHANNEL] = value[CHANNELS];
    direct->panel = direct->kind == AW_PRODUCT_LANEWISE
                        ? value[CHANNELS]
                        : aw_min(aw_cpu_panel(&direct->job), value[CHANNELS]);
    return piece_of(direct);
}

static double packing_microseconds(const aw_direct *direct, const aw_device_info *device) {
    aw_effort effort = {&direct->job, device};
    aw_tiling packing = aw_direct_packing(direct);
    double pieces = aw_whole_pieces(&packing);
    aw_count_copy(&effort, pieces, &direct->job.filter, &packing.piece, AW_CHANNEL);
    effort.count[AW_COST_PACKED] += pieces * (double)aw_direct_packed_bytes(direct) / AW_LINE_BYTES;
    return aw_step_microseconds(&effort, aw_tiling_count(&packing), 1 / pieces);
}

static double estimate(const aw_direct *direct, const piece *one, const aw_device_info *device,
                       bool shared) {
    const aw_cpu_job *job = &direct->job;
    const aw_dims *box = &direct->tasks.piece;
    aw_effort effort = {job, device};
    bool lanewise = direct->kind == AW_PRODUCT_LANEWISE;
    int lanes = lanewise ? AW_GROUP : AW_CHANNEL;
    int64_t terms = aw_dims_pixels(&one->filter) / (1 + direct->staging.pairs);
    double tasks = aw_whole_pieces(&direct->tasks);
    double windows =
        tasks * (double)aw_dims_pixels(&job->filter.count) / (double)aw_dims_pixels(&direct->terms);
    double panels = windows * (double)box->at[AW_CHANNEL] / (double)direct->panel;

    if (direct->reads_in_place && aw_cpu_unpadded(job))
        aw_count_lines(&effort, AW_COST_STREAM, windows, &job->input, &one->window);
    else
        aw_count_window(&effort, windows, &one->window, direct->staging.order);
    effort.count[AW_COST_ENTRY] += windows * (double)(one->rows + terms);
    aw_count_product(&effort, panels * (double)box->at[lanewise ? AW_CHANNEL : AW_GROUP],
                     direct->kind, one->rows, terms, one->filter.at[lanes]);

    double size = (double)aw_dtype_size(job->work) / (1 + direct->staging.pairs);
    double weights = (double)aw_dims_volume(&one->filter) * size;
    double window = (double)aw_dims_volume(&one->window) * size;
    double sums = (double)aw_dims_volume(box) * (double)aw_dtype_size(job->work);
    double all_weights = weights * panels / tasks;
    if (!shared)
        aw_count_copy(&effort, panels, &job->filter, &one->filter, lanes);
    double missed = (shared ? weights * aw_cache_misses(device, all_weights + window + sums) : 0) +
                    (window + sums * windows / panels) * aw_cache_misses(device, window + weights);
    effort.count[AW_COST_STREAM] += panels * missed / AW_LINE_BYTES;

    if (direct->sums_in_place)
        aw_count_lines(&effort, AW_COST_STREAM, tasks, &job->output, box);
    else
        aw_count_copy(&effort, tasks, &job->output, box, lanes);
    return aw_step_microseconds(&effort, aw_tiling_count(&direct->tasks), 1 / tasks) +
           (shared ? packing_microseconds(direct, device) : 0);
}

/* Sharing packs whole filters, and pays only where several tasks use the same weights. */
static bool may_share(const aw_direct *direct) {
    aw_dims whole = aw_direct_packing(direct).piece;
    whole.at[AW_FILTER_INPUT]++;
    return direct->kind != AW_PRODUCT_LANEWISE &&
           aw_dims_pixels(&direct->tasks.piece) < aw_dims_pixels(&direct->tasks.size) &&
           aw_block_bytes(direct->job.work, &whole, AW_FILTER_BY_CHANNEL) <= AW_CPU_SCRATCH_BYTES;
}

/* The best offer that needs no workspace is kept apart, so that it is never crowded out. */
static void offer_boxes(const aw_conv_spec *conv, const aw_device_info *device, aw_direct *direct,
                        aw_config config, aw_offers *own, aw_offers *shared) {
    aw_box_choice boxes[AW_MAX_BOXES];
    int count = aw_list_boxes(boxes, &direct->tasks.size, &aw_any_cut, 48, 3072);
    for (int i = 0; i < count; i++) {
        config.value[ROWS] = boxes[i].rows;
        config.value[COLUMNS] = boxes[i].columns;
        piece one = configure(direct, &config);
        if (!fits_scratch(conv, direct, &one))
            continue;
        config.value[SHARED] = 0;
        aw_offer_best(own, config, estimate(direct, &one, device, false));
        config.value[SHARED] = 1;
        if (may_share(direct))
            aw_offer_best(shared, config, estimate(direct, &one, device, true));
    }
}

static aw_status offer_method(const aw_conv_spec *conv, const aw_device_info *device, bool lanewise,
                              aw_offers *offers) {
    aw_direct direct = method_of(conv, device, lanewise);
    int64_t groups = conv->groups, channels = direct.tasks.size.at[AW_CHANNEL];
    int64_t panel = aw_cpu_panel(&direct.job), line = AW_LINE_BYTES / sizeof(float);
    aw_offers shared = {0};
    int64_t some_groups = aw_even_piece(groups, MOST_CHANNELS / 4 / channels, lanewise ? line : 1);
    int64_t some_channels = aw_even_piece(channels, MOST_CHANNELS, panel);
    while (some_channels && some_groups) {
        aw_config config = {{[GROUPS] = (int32_t)some_groups, [CHANNELS] = (int32_t)some_channels}};
        offer_boxes(conv, device, &direct, config, offers, &shared);
        if (some_groups > 1 || lanewise)
            some_groups = aw_halve_piece(groups, some_groups, lanewise ? line : 1);
        else
            some_channels = aw_halve_piece(channels, some_channels, panel);
    }
    aw_offers_append(offers, &shared);
    return AW_OK;
}

static aw_status build_method(const aw_conv_spec *conv, const aw_device_info *device, bool lanewise,
                              const aw_config *config, aw_program *program) {
    aw_direct direct = method_of(conv, device, lanewise);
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

static aw_status offer_direct(const aw_problem *problem, const aw_device_info *device,
                              aw_offers *offers) {
    AW_TRY(aw_cpu_require_gather(aw_conv_of(problem)));
    return offer_method(aw_conv_of(problem), device, false, offers);
}

static aw_status build_direct(const aw_problem *problem, const aw_device_info *device,
                              const aw_config *config, aw_program *program) {
    return build_method(aw_conv_of(problem), device, false, config, program);
}

static aw_status offer_depthwise(const aw_problem *problem, const aw_device_info *device,
                                 aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(aw_cpu_require_gather(conv));
    AW_TRY(aw_cpu_require_small_groups(conv));
    return offer_method(conv, device, true, offers);
}

static aw_status build_depthwise(const aw_problem *problem, const aw_device_info *device,
                                 const aw_config *config, aw_program *program) {
    return build_method(aw_conv_of(problem), device, true, config, program);
}

const aw_solver aw_conv_cpu_direct_solver = {
    .name = "cpu_direct",
    .revision = 1,
    .parameters = {"rows", "columns", "groups", "channels", "shared"},
    .offer = offer_direct,
    .build = build_direct,
};

const aw_solver aw_conv_cpu_depthwise_solver = {
    .name = "cpu_depthwise",
    .revision = 1,
    .parameters = {"rows", "columns", "groups", "channels"},
    .offer = offer_depthwise,
    .build = build_depthwise,
};
