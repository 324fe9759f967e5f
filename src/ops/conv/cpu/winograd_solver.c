/* The solver cpu_winograd. */
#include "ops/conv/cpu/finish.h"
#include "ops/conv/cpu/winograd.h"

enum { POINTS_HEIGHT, POINTS_WIDTH, ROWS, COLUMNS, INPUTS, CHANNELS, SHARED };
enum { MOST_INPUTS = 256, FEWEST_INPUTS = 64, MOST_CHANNELS = 512, TASKS_FOR_A_THREAD = 4 };

static aw_winograd method_of(const aw_conv_spec *conv, const aw_device_info *device) {
    aw_winograd plan = {.job = aw_cpu_job_of(conv, device)};
    plan.tasks.size = plan.job.output.count;
    plan.bands.size = plan.job.filter.count;
    plan.reads_in_place = aw_cpu_vectors_in_place(&plan.job, &plan.job.input, AW_CHANNEL);
    plan.sums_in_place = aw_sums_fit_output(conv, &plan.job, AW_CHANNEL);
    return plan;
}

static void configure_box(aw_winograd *plan, const aw_config *config, aw_phases *phases) {
    const int32_t *value = config->value;
    plan->points = (aw_points){value[POINTS_HEIGHT], value[POINTS_WIDTH]};
    aw_dims unit = aw_tiles_unit(&plan->job, plan->points);
    plan->tasks.piece = aw_box_of(&plan->tasks.size, &unit, value[ROWS], value[COLUMNS]);
    plan->tasks.piece.at[AW_GROUP] = 1;
    aw_phases_of(&plan->job, plan->points, &plan->tasks.piece, phases);
}

static void configure_channels(aw_winograd *plan, const aw_config *config,
                               const aw_phases *phases) {
    aw_dims *band = &plan->bands.piece, counts = aw_tiles_phases(&plan->job);
    *band = aw_dims_with(plan->bands.size, AW_GROUP, 1);
    band->at[AW_FILTER_INPUT] = config->value[INPUTS];
    band->at[AW_CHANNEL] = aw_min(config->value[CHANNELS], AW_BAND);
    plan->tasks.piece.at[AW_CHANNEL] = config->value[CHANNELS];
    plan->one_visit = aw_dims_space(&counts) * aw_tiling_along(&plan->bands, AW_FILTER_INPUT) == 1;
    plan->band_bytes = 0;
    for (int i = 0; i < phases->count; i++) {
        const aw_tiles *tiles = &phases->kind[i].tiles;
        int64_t bytes = tiles->points * aw_band_layout_of(&plan->job, tiles, band).point_stride;
        plan->band_bytes = aw_max(plan->band_bytes, bytes);
    }
}

/* The bytes that a task holds in one phase. */
typedef struct footprint {
    int64_t sums, spread, window, weights, staging, values, lists;
} footprint;

static footprint footprint_of(const aw_winograd *plan, const aw_phase_kind *kind) {
    const aw_tiles *tiles = &kind->tiles;
    const aw_dims *band = &plan->bands.piece;
    int64_t inputs = band->at[AW_FILTER_INPUT], pieces = aw_dims_space(&tiles->pieces);
    aw_dims sums = plan->tasks.piece, window = aw_dims_with(kind->window, AW_CHANNEL, inputs);
    if (plan->one_visit)
        sums.at[AW_CHANNEL] = band->at[AW_CHANNEL];
    aw_dims spread = aw_tiles_counts(tiles, pieces, inputs);
    aw_dims values = aw_tiles_counts(tiles, 1, band->at[AW_CHANNEL]);
    aw_band_layout layout = aw_band_layout_of(&plan->job, tiles, band);
    return (footprint){
        .sums = aw_block_bytes(AW_F32, &sums, AW_BY_CHANNEL),
        .spread = aw_block_bytes(AW_F32, &spread, AW_BY_CHANNEL),
        .window = plan->reads_in_place ? 0 : aw_block_bytes(AW_F32, &window, AW_BY_CHANNEL),
        .weights = tiles->points * layout.point_stride,
        .staging = aw_band_staging_bytes(tiles, &layout),
        .values = aw_block_bytes(AW_F32, &values, AW_BY_CHANNEL),
        .lists = aw_offsets_bytes(values.at[AW_WIDTH]) + aw_offsets_bytes(pieces * inputs),
    };
}

static bool fits_scratch(const aw_conv_spec *conv, const aw_winograd *plan, const footprint *held,
                         bool shared) {
    int64_t product = held->values + held->lists;
    if (!shared)
        product = held->weights + aw_max(product, held->staging);
    int64_t rest = aw_max(aw_max(product, held->window), aw_finish_bytes(conv, held->sums));
    return (plan->sums_in_place ? 0 : held->sums) + held->spread + rest <= AW_CPU_SCRATCH_BYTES;
}

static void count_weights(aw_effort *effort, double bands, const aw_winograd *plan,
                          const aw_tiles *tiles) {
    aw_dims band = aw_patch_tap_counts(&tiles->patch, plan->bands.piece);
    aw_count_copy(effort, bands, &plan->job.filter, &band, AW_CHANNEL);
    aw_count_transform(effort, bands * (double)aw_dims_space(&tiles->pieces), tiles,
                       tiles->axis[1].taps, tiles->axis[2].taps,
                       band.at[AW_FILTER_INPUT] * band.at[AW_CHANNEL]);
}

static void count_phase(aw_effort *effort, const aw_winograd *plan, const aw_phase_kind *kind,
                        const footprint *held, bool shared) {
    const aw_tiles *tiles = &kind->tiles;
    int64_t inputs = plan->bands.piece.at[AW_FILTER_INPUT], band = plan->bands.piece.at[AW_CHANNEL];
    int64_t rows = aw_dims_pixels(&tiles->count), pieces = aw_dims_space(&tiles->pieces);

    /* A visit is a phase and a piece of the inputs. Boxes at the edges hold fewer tiles, but each
     * still streams whole bands of weights. */
    double visits =
        (double)kind->phases * (double)plan->bands.size.at[AW_FILTER_INPUT] / (double)inputs;
    double bands_each = (double)plan->tasks.piece.at[AW_CHANNEL] / (double)band;
    double spreads = visits * kind->boxes * (double)plan->tasks.size.at[AW_GROUP] *
                     (double)aw_tiling_along(&plan->tasks, AW_CHANNEL);
    double filter_bands =
        visits * (double)(plan->bands.size.at[AW_GROUP] * plan->bands.size.at[AW_CHANNEL]) /
        (double)band;
    double bands = filter_bands * kind->boxes;
    double streams = filter_bands * (double)aw_tiling_boxes(&plan->tasks);

    aw_count_spread(effort, spreads, kind, inputs, plan->reads_in_place);
    aw_count_product(effort, bands * tiles->points,
                     &(aw_product_shape){AW_PRODUCT_F32, rows, pieces * inputs, band});
    aw_count_transform(effort, bands * (double)rows, tiles, tiles->axis[1].outputs,
                       tiles->axis[2].outputs, band);
    if (!shared)
        count_weights(effort, streams, plan, tiles);

    /* Between two uses of a buffer, the others pass through the cache. */
    double weights = (double)held->weights, values = (double)held->values;
    double spread = (double)held->spread, sums = plan->sums_in_place ? 0 : (double)held->sums;
    double cycle = spread + values + weights + (double)held->sums;
    double misses = aw_cache_misses(effort->job, cycle);
    double written = spreads * (spread + (double)held->window + sums) + bands * values;
    double shared_misses =
        aw_cache_misses(effort->job, cycle + weights * (visits * bands_each - 1));
    aw_count_bytes(effort, AW_COST_SPILL, misses * (written + (shared ? 0 : streams * weights)));
    aw_count_bytes(effort, AW_COST_REREAD,
                   misses * bands * (spread + values) +
                       streams * weights * (shared ? shared_misses : misses));
}

static double packing_microseconds(const aw_winograd *plan, const aw_phases *phases,
                                   const aw_device_info *device) {
    aw_effort effort = {&plan->job, device};
    int64_t tasks = 0;
    for (int i = 0; i < phases->count; i++) {
        const aw_phase_kind *kind = &phases->kind[i];
        double bands = aw_whole_pieces(&plan->bands) * (double)kind->phases;
        aw_band_layout layout = aw_band_layout_of(&plan->job, &kind->tiles, &plan->bands.piece);
        count_weights(&effort, bands, plan, &kind->tiles);
        aw_count_bytes(&effort, AW_COST_PACKED,
                       bands * (double)(kind->tiles.points * layout.point_stride));
        tasks += aw_tiling_count(&plan->bands) * kind->phases;
    }
    return aw_step_microseconds(&effort, tasks, 1 / (double)tasks);
}

typedef struct search {
    const aw_conv_spec *conv;
    aw_winograd plan;
    aw_phases phases;
    aw_shortlist best;
} search;

static void offer_config(search *state, aw_config config) {
    const aw_winograd *plan = &state->plan;
    bool shared = config.value[SHARED];
    aw_effort effort = {&plan->job, state->best.device};
    for (int i = 0; i < state->phases.count; i++) {
        footprint held = footprint_of(plan, &state->phases.kind[i]);
        if (!fits_scratch(state->conv, plan, &held, shared))
            return;
        count_phase(&effort, plan, &state->phases.kind[i], &held, shared);
    }
    double tasks = aw_whole_pieces(&plan->tasks);
    aw_dims finished = plan->tasks.piece;
    if (plan->one_visit || plan->sums_in_place)
        finished.at[AW_CHANNEL] = plan->bands.piece.at[AW_CHANNEL];
    double times =
        tasks * (double)plan->tasks.piece.at[AW_CHANNEL] / (double)finished.at[AW_CHANNEL];
    if (plan->sums_in_place)
        aw_count_lines(&effort, AW_COST_LINE, times, &plan->job.output, &finished);
    else
        aw_count_copy(&effort, times, &plan->job.output, &finished, AW_CHANNEL);
    double microseconds =
        shared ? packing_microseconds(plan, &state->phases, state->best.device) : 0;
    microseconds += aw_step_microseconds(&effort, aw_tiling_count(&plan->tasks), 1 / tasks);
    aw_offer_best(shared ? &state->best.other : &state->best.lean, config, microseconds);
}

static void offer_channels(search *state, aw_config config) {
    int64_t all = state->plan.bands.size.at[AW_FILTER_INPUT];
    for (int64_t inputs = aw_even_piece(all, MOST_INPUTS, AW_LINE_FLOATS);;
         inputs = aw_halve_piece(all, inputs, AW_LINE_FLOATS)) {
        config.value[INPUTS] = (int32_t)inputs;
        config.value[SHARED] = false;
        configure_channels(&state->plan, &config, &state->phases);
        offer_config(state, config);
        config.value[SHARED] = true;
        if (aw_tiling_boxes(&state->plan.tasks) > 1)
            offer_config(state, config);
        if (inputs <= FEWEST_INPUTS)
            return;
    }
}

/* Each piece of the output's channels transforms the inputs again, so small ones only serve to give
 * every thread enough tasks. */
static void offer_box(search *state, aw_config config) {
    configure_box(&state->plan, &config, &state->phases);
    const aw_tiling *tasks = &state->plan.tasks;
    int64_t all = tasks->size.at[AW_CHANNEL];
    int64_t enough = TASKS_FOR_A_THREAD * (int64_t)state->best.device->processors;
    for (int64_t channels = aw_even_piece(all, MOST_CHANNELS, AW_BAND); channels;
         channels = aw_halve_piece(all, channels, AW_BAND)) {
        config.value[CHANNELS] = (int32_t)channels;
        offer_channels(state, config);
        if (aw_tiling_count(tasks) >= enough && channels <= MOST_CHANNELS / 2)
            return;
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(aw_cpu_require_gather(conv));
    AW_TRY(aw_tiles_require(conv));
    search state = {conv, method_of(conv, device), .best = {device}};
    aw_points points[AW_MAX_POINT_CHOICES];
    for (int p = aw_list_points(&state.plan.job, points) - 1; p >= 0; p--) {
        aw_box_choice boxes[AW_MAX_BOXES];
        int count = aw_list_tile_boxes(boxes, &state.plan.job, points[p]);
        for (int i = 0; i < count; i++)
            offer_box(&state, (aw_config){{points[p].height, points[p].width, boxes[i].rows,
                                           boxes[i].columns}});
    }
    aw_offer_shortlist(offers, &state.best);
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_winograd plan = method_of(conv, device);
    aw_phases phases;
    configure_box(&plan, config, &phases);
    configure_channels(&plan, config, &phases);
    aw_step step =
        aw_cpu_step(conv, &plan.job, sizeof plan, aw_winograd_task, aw_tiling_count(&plan.tasks));
    if (config->value[SHARED]) {
        aw_dims counts = aw_tiles_phases(&plan.job);
        int64_t bands = aw_dims_space(&counts) * aw_tiling_count(&plan.bands);
        AW_TRY(aw_cpu_add_packing(program, &step, &plan.packed, aw_winograd_pack_task, bands,
                                  plan.band_bytes));
    }
    return aw_program_add(program, &step);
}

const aw_solver aw_conv_cpu_winograd_solver = {
    .name = "cpu_winograd",
    .revision = 1,
    .parameters = {"points_height", "points_width", "rows", "columns", "inputs", "channels",
                   "shared"},
    .offer = offer,
    .build = build,
};
