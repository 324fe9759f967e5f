#include "ops/conv/cpu/winograd.h"

#include "ops/conv/cpu/ahead.h"
#include "ops/conv/cpu/finish.h"

#include <string.h>

static int64_t odd_lines(int64_t bytes) {
    return (aw_ceil_div(bytes, AW_LINE_BYTES) | 1) * AW_LINE_BYTES;
}

aw_band_layout aw_band_layout_of(const aw_cpu_job *job, const aw_tiles *tiles,
                                 const aw_dims *band) {
    int64_t channels = aw_round_up(band->at[AW_CHANNEL], aw_cpu_lanes(job));
    aw_band_layout layout = {.panel = aw_min(aw_cpu_panel(job), channels)};
    layout.input_stride = layout.panel * (int64_t)sizeof(float);
    layout.piece_stride = band->at[AW_FILTER_INPUT] * layout.input_stride;
    layout.panel_stride = aw_dims_space(&tiles->pieces) * layout.piece_stride;
    layout.point_stride = odd_lines(aw_ceil_div(channels, layout.panel) * layout.panel_stride);
    return layout;
}

int64_t aw_band_staging_bytes(const aw_tiles *tiles, const aw_band_layout *layout) {
    return odd_lines(layout->piece_stride) * tiles->axis[1].taps * tiles->axis[2].taps;
}

static void transform_band(const aw_cpu_job *job, const aw_tiles *tiles, const aw_region *band,
                           char *weights, char *staging) {
    aw_band_layout layout = aw_band_layout_of(job, tiles, &band->count);
    aw_block filter = aw_patch_weights(&tiles->patch, aw_block_part(job->filter, band));
    int64_t tap_stride = odd_lines(layout.piece_stride), channels = band->count.at[AW_CHANNEL];
    aw_block staged = {.data = staging, .dtype = AW_F32};
    staged.stride = (aw_dims){
        {layout.input_stride, 0, tiles->axis[2].taps * tap_stride, tap_stride, 0, sizeof(float)}};
    for (int64_t done = 0; done < channels; done += layout.panel) {
        aw_block panel =
            aw_block_slice(filter, AW_CHANNEL, done, aw_min(layout.panel, channels - done));
        if (panel.count.at[AW_CHANNEL] < layout.panel)
            memset(staging, 0, (size_t)aw_band_staging_bytes(tiles, &layout));
        aw_dims piece = {0};
        do {
            aw_block taps = aw_tiles_piece(tiles, panel, &piece);
            staged.count = taps.count;
            aw_block_copy(job->simd, &staged, &taps);
            aw_piece_evaluate(job->simd, tiles, &staged, weights, layout.point_stride,
                              layout.piece_stride);
            weights += layout.piece_stride;
        } while (aw_dims_next(&piece, &tiles->pieces));
    }
}

void aw_winograd_pack_task(const void *arguments, int64_t task, void *scratch) {
    const aw_winograd *plan = arguments;
    int64_t bands = aw_tiling_count(&plan->bands);
    aw_region band = aw_tiling_region(&plan->bands, task % bands);
    aw_region phase =
        aw_tiling_region(&(aw_tiling){aw_tiles_phases(&plan->job), aw_any_cut}, task / bands);
    aw_tiles tiles = aw_tiles_of(&plan->job, plan->points, &(aw_region){.count = plan->tasks.piece},
                                 &phase.begin);
    transform_band(&plan->job, &tiles, &band, aw_line_start(plan->packed) + task * plan->band_bytes,
                   scratch);
}

/* One task under way. */
typedef struct progress {
    const aw_winograd *plan;
    aw_region region;
    aw_block sums;
    int64_t phase;
    aw_tiles tiles;
    aw_block spread;
    aw_region next; /* of the task after it; empty after the last */
    aw_lookahead lookahead;
} progress;

static const char *weights_for(const progress *task, const aw_region *band, char **memory,
                               int64_t point_stride) {
    const aw_winograd *plan = task->plan;
    if (plan->packed) {
        int64_t index = task->phase * aw_tiling_count(&plan->bands) +
                        aw_tiling_index(&plan->bands, &band->begin);
        return aw_line_start(plan->packed) + index * plan->band_bytes;
    }
    char *weights = *memory;
    *memory += task->tiles.points * point_stride;
    transform_band(&plan->job, &task->tiles, band, weights, *memory);
    return weights;
}

/* At each point, tiles by inputs times inputs by channels. */
static aw_block multiply(progress *task, const aw_region *band, char *memory) {
    const aw_cpu_job *job = &task->plan->job;
    const aw_block *spread = &task->spread;
    aw_band_layout layout = aw_band_layout_of(job, &task->tiles, &band->count);
    const char *weights = weights_for(task, band, &memory, layout.point_stride);
    int64_t channels = band->count.at[AW_CHANNEL], pieces = spread->count.at[AW_GROUP];
    aw_dims count = aw_tiles_counts(&task->tiles, 1, channels);
    aw_block values = aw_block_take(&memory, AW_F32, &count, AW_BY_CHANNEL);

    aw_dims tiles = {{1, 1, 1, aw_dims_pixels(&task->tiles.count)}};
    aw_dims inputs = {{1, 1, pieces, band->count.at[AW_FILTER_INPUT]}};
    aw_dims in_spread = {{0, 0, spread->stride.at[AW_GROUP], sizeof(float)}};
    aw_dims in_weights = {{0, 0, layout.piece_stride, layout.input_stride}};
    aw_offsets *rows = aw_offsets_take(&memory, tiles.at[AW_WIDTH]), *terms = (aw_offsets *)memory;
    aw_product product = {.row = rows,
                          .term = terms,
                          .ahead_bytes = layout.panel_stride,
                          .lookahead = &task->lookahead};
    product.rows = aw_list_pixels(rows, &tiles, &spread->stride, &values.stride);
    product.terms = aw_list_pixels(terms, &inputs, &in_spread, &in_weights);
    for (int point = 0; point < task->tiles.points; point++) {
        product.a = spread->data + point * spread->stride.at[AW_SAMPLE];
        product.b = weights + point * layout.point_stride;
        product.c = values.data + point * values.stride.at[AW_SAMPLE];
        for (int64_t done = 0; done < channels; done += layout.panel) {
            product.columns = aw_min(layout.panel, aw_round_up(channels - done, aw_cpu_lanes(job)));
            product.ahead = product.b + layout.panel_stride;
            job->simd->multiply[AW_PRODUCT_F32](&product);
            product.b += layout.panel_stride;
            product.c += layout.input_stride;
        }
    }
    return values;
}

/* The inputs that will be transformed after those that end at `end`. Later phases find them cached.
 */
static aw_sweep sweep_next_inputs(const progress *task, int64_t end, double products) {
    const aw_winograd *plan = task->plan;
    int64_t all = plan->bands.size.at[AW_FILTER_INPUT],
            some = plan->bands.piece.at[AW_FILTER_INPUT];
    aw_dims phases = aw_tiles_phases(&plan->job);
    if (end < all && !task->phase)
        return aw_sweep_input(&plan->job, &task->region, end, aw_min(some, all - end), products);
    if (end == all && task->phase + 1 == aw_dims_space(&phases) && task->next.count.at[AW_SAMPLE])
        return aw_sweep_input(&plan->job, &task->next, 0, some, products);
    return (aw_sweep){0};
}

static void add_inputs(progress *task, int64_t first, int64_t inputs, char *memory) {
    const aw_winograd *plan = task->plan;
    const aw_cpu_job *job = &plan->job;
    aw_block input = aw_cpu_input_for(job, &task->region, first, inputs);
    aw_dims count = aw_tiles_counts(&task->tiles, aw_dims_space(&task->tiles.pieces), inputs);
    task->spread = aw_block_take(&memory, AW_F32, &count, AW_BY_CHANNEL);
    aw_tiles_spread(job, &task->tiles, &input, plan->reads_in_place, &task->spread, memory);

    bool accumulate = first || (task->phase && job->pass == AW_CONV_FORWARD);
    int64_t channels = task->region.count.at[AW_CHANNEL];
    double products = (double)(aw_dims_pixels(&task->tiles.count) * task->tiles.points *
                               count.at[AW_GROUP] * inputs);
    task->lookahead.input = sweep_next_inputs(task, first + inputs, products * (double)channels);
    for (int64_t done = 0; done < channels; done += AW_BAND) {
        aw_region outputs = task->region;
        outputs.begin.at[AW_CHANNEL] += done;
        outputs.count.at[AW_CHANNEL] = aw_min(AW_BAND, channels - done);
        aw_region band = aw_cpu_filter_for(job, &outputs, first, inputs);
        if (plan->one_visit || (plan->sums_in_place && !first && !task->phase))
            task->lookahead.output =
                aw_sweep_output(job, &outputs, products * (double)outputs.count.at[AW_CHANNEL]);
        aw_block values = multiply(task, &band, memory);
        aw_block sums = aw_block_slice(task->sums, AW_CHANNEL,
                                       plan->one_visit && !plan->sums_in_place ? 0 : done,
                                       outputs.count.at[AW_CHANNEL]);
        aw_block phase_sums = aw_patch_outputs(&task->tiles.patch, sums);
        aw_tiles_collect(job->simd, &task->tiles, &values, &phase_sums, accumulate);
        if (plan->one_visit) {
            aw_target target = aw_target_of(job, &job->output, &outputs);
            aw_finish(job, &sums, AW_CHANNEL, &target, memory);
        }
    }
}

void aw_winograd_task(const void *arguments, int64_t index, void *scratch) {
    const aw_winograd *plan = arguments;
    const aw_cpu_job *job = &plan->job;
    char *memory = scratch;
    progress task = {plan, aw_tiling_region(&plan->tasks, index)};
    if (index + 1 < aw_tiling_count(&plan->tasks))
        task.next = aw_tiling_region(&plan->tasks, index + 1);
    aw_target target = aw_target_of(job, &job->output, &task.region);
    aw_dims kept = task.region.count, phases = aw_tiles_phases(job), phase = {0};
    if (plan->one_visit)
        kept.at[AW_CHANNEL] = aw_min(kept.at[AW_CHANNEL], AW_BAND);
    task.sums =
        plan->sums_in_place ? target.output : aw_block_take(&memory, AW_F32, &kept, AW_BY_CHANNEL);

    int64_t inputs = plan->bands.size.at[AW_FILTER_INPUT],
            some = plan->bands.piece.at[AW_FILTER_INPUT];
    do {
        task.tiles = aw_tiles_of(job, plan->points, &task.region, &phase);
        for (int64_t first = 0; first < inputs && aw_dims_pixels(&task.tiles.count); first += some)
            add_inputs(&task, first, aw_min(some, inputs - first), memory);
        task.phase++;
    } while (aw_dims_next(&phase, &phases));
    if (!plan->one_visit)
        aw_finish(job, &task.sums, AW_CHANNEL, &target, memory);
}
