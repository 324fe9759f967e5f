#include "ops/conv/cpu/direct.h"

#include "ops/conv/cpu/ahead.h"
#include "ops/conv/cpu/finish.h"

/* One task under way. */
typedef struct progress {
    const aw_direct *direct;
    aw_region region;
    aw_block sums;
    char *memory;
    aw_lookahead *lookahead;
} progress;

aw_tiling aw_direct_packing(const aw_direct *direct) {
    aw_tiling packing = {direct->job.filter.count, direct->job.filter.count};
    packing.piece.at[AW_FILTER_INPUT] = direct->terms.at[AW_FILTER_INPUT];
    packing.piece.at[AW_GROUP] = 1;
    packing.piece.at[AW_CHANNEL] = direct->panel;
    return packing;
}

/* The counts of packed weights, in which a pair of input channels is one. */
static aw_dims words_of(const aw_direct *direct, aw_dims count) {
    if (direct->staging.pairs)
        count.at[AW_FILTER_INPUT] = aw_cpu_paired(&direct->job, count.at[AW_FILTER_INPUT]) / 2;
    return count;
}

int64_t aw_direct_packed_bytes(const aw_direct *direct) {
    aw_dims words = words_of(direct, aw_direct_packing(direct).piece);
    return aw_block_bytes(direct->job.work, &words, AW_FILTER_BY_CHANNEL);
}

/* Packs at `memory`. Pairs are put together at `staging`, which may be the same. */
static aw_block pack(const aw_direct *direct, const aw_block *filter, char *memory, char *staging) {
    const aw_cpu_job *job = &direct->job;
    aw_order order = AW_FILTER_BY_CHANNEL;
    if (!direct->staging.pairs) {
        aw_block packed = aw_block_take_clean(&memory, job->work, &filter->count, order);
        aw_block_copy(job->simd, &packed, filter);
        return packed;
    }
    aw_dims words = words_of(direct, filter->count);
    aw_dims even = aw_dims_with(words, AW_FILTER_INPUT, 2 * words.at[AW_FILTER_INPUT]);
    aw_block singles = aw_block_take_clean(&staging, AW_F32, &even, order);
    aw_block_copy_padded(job->simd, &singles, filter);
    aw_block packed = aw_block_take(&memory, AW_F32, &words, order);
    int64_t pitch = packed.stride.at[AW_FILTER_INPUT];
    for (int64_t row = 0; row < aw_dims_pixels(&words) * words.at[AW_GROUP]; row++) {
        const char *first = singles.data + 2 * row * pitch;
        job->simd->pair(packed.data + row * pitch, first, first + pitch, pitch);
    }
    return packed;
}

/* A data gradient meets the taps last first, so they are packed that way. */
static aw_block in_order_of_use(const aw_direct *direct, aw_block filter) {
    for (int dim = AW_DEPTH; dim <= AW_WIDTH && direct->job.pass == AW_CONV_GRAD_INPUT; dim++)
        aw_block_narrow(&filter, dim, filter.count.at[dim] - 1, filter.count.at[dim], -1);
    return filter;
}

void aw_direct_pack_task(const void *arguments, int64_t task, void *scratch) {
    const aw_direct *direct = arguments;
    aw_tiling packing = aw_direct_packing(direct);
    aw_region region = aw_tiling_region(&packing, task);
    aw_block filter = in_order_of_use(direct, aw_block_part(direct->job.filter, &region));
    pack(direct, &filter, aw_line_start(direct->packed) + task * aw_direct_packed_bytes(direct),
         scratch);
}

static aw_block shared_weights(const aw_direct *direct, const aw_region *region) {
    aw_tiling packing = aw_direct_packing(direct);
    int64_t panels = aw_tiling_along(&packing, AW_CHANNEL), bytes = aw_direct_packed_bytes(direct);
    char *memory =
        aw_line_start(direct->packed) + aw_tiling_index(&packing, &region->begin) * bytes;
    aw_dims words = words_of(direct, region->count);
    aw_block packed = aw_block_take(&memory, direct->job.work, &words, AW_FILTER_BY_CHANNEL);
    packed.stride.at[AW_GROUP] = panels * bytes;
    return in_order_of_use(direct, packed);
}

/* The patch's taps of a region of the filter, packed. */
static aw_block weights_for(const aw_direct *direct, const aw_region *region, const aw_patch *patch,
                            char *memory) {
    if (direct->packed)
        return aw_patch_weights(patch, shared_weights(direct, region));
    aw_block filter = aw_patch_weights(patch, aw_block_part(direct->job.filter, region));
    return pack(direct, &filter, memory, memory);
}

static aw_window window_for(const aw_direct *direct, const aw_block *input, const aw_patch *patch,
                            char **memory) {
    aw_window window;
    if (!direct->reads_in_place || !aw_window_unstaged(input, patch, &window))
        return aw_window_stage(&direct->job, input, patch, direct->staging, memory);
    if (direct->staging.pairs)
        aw_block_narrow(&window.first, AW_CHANNEL, 0, input->count.at[AW_CHANNEL] / 2, 2);
    return window;
}

/* One product for each group. Shared weights lie in the order of their use, so they can be fetched
 * ahead, unless the patch has only some of the taps. */
static void multiply(const aw_direct *direct, aw_product product, const aw_window *window,
                     const aw_block *weights, const aw_block *sums) {
    const aw_simd *simd = direct->job.simd;
    int64_t pitch = weights->stride.at[AW_FILTER_INPUT];
    if (direct->packed &&
        aw_dims_space(&weights->count) == aw_dims_space(&direct->job.filter.count))
        product.ahead_bytes = product.terms * pitch;
    product.columns = sums->count.at[AW_CHANNEL];
    for (int64_t group = 0; group < sums->count.at[AW_GROUP]; group++) {
        product.a = window->first.data + group * window->first.stride.at[AW_GROUP];
        product.b = weights->data + group * weights->stride.at[AW_GROUP];
        product.c = sums->data + group * sums->stride.at[AW_GROUP];
        product.ahead =
            product.b + aw_min(product.terms, aw_panel_terms(simd->tile_vectors)) * pitch;
        simd->multiply[direct->kind](&product);
    }
}

/* Adds some taps of some input channels to the sums, a panel of output channels at a time. */
static void add_terms(const progress *task, const aw_block *sums, const aw_patch *patch,
                      const aw_region *terms, bool accumulate) {
    const aw_direct *direct = task->direct;
    const aw_region *region = &task->region;
    int64_t first_input = terms->begin.at[AW_FILTER_INPUT],
            inputs = terms->count.at[AW_FILTER_INPUT];
    aw_block input = aw_cpu_input_for(&direct->job, region, first_input, inputs);

    char *memory = task->memory;
    aw_window window = window_for(direct, &input, patch, &memory);
    aw_offsets *rows = aw_offsets_take(&memory, aw_dims_pixels(&sums->count));
    aw_offsets *list =
        aw_offsets_take(&memory, aw_dims_space(&terms->count) * window.first.count.at[AW_CHANNEL]);
    aw_product product = {
        .row = rows, .term = list, .accumulate = accumulate, .lookahead = task->lookahead};
    product.rows = aw_list_pixels(rows, &sums->count, &window.first.stride, &sums->stride);

    aw_region filter = aw_cpu_filter_for(&direct->job, region, first_input, inputs);
    for (int64_t done = 0; done < region->count.at[AW_CHANNEL]; done += direct->panel) {
        int64_t channels = aw_min(direct->panel, region->count.at[AW_CHANNEL] - done);
        filter.begin.at[AW_CHANNEL] = region->begin.at[AW_CHANNEL] + done;
        filter.count.at[AW_CHANNEL] = channels;
        aw_block weights = weights_for(direct, &filter, patch, memory);
        aw_block panel = aw_block_slice(*sums, AW_CHANNEL, done, channels);
        if (!done || channels < direct->panel)
            product.terms = aw_list_taps(list, &window, &weights.stride);
        multiply(direct, product, &window, &weights, &panel);
    }
}

static void add_patch(void *context, const aw_patch *patch, bool folds) {
    const progress *task = context;
    aw_block sums = aw_patch_outputs(patch, task->sums);
    aw_dims all = {{task->direct->job.filter.count.at[AW_FILTER_INPUT], 0, 0, 0, 1, 1}};
    aw_tiling terms = {aw_patch_tap_counts(patch, all), task->direct->terms};
    int64_t pieces = aw_tiling_count(&terms);
    if (!pieces && !folds)
        aw_block_clear(&sums);
    for (int64_t piece = 0; piece < pieces; piece++) {
        aw_region some = aw_tiling_region(&terms, piece);
        aw_patch taps = aw_patch_taps(*patch, &some);
        add_terms(task, &sums, &taps, &some, folds || piece);
    }
}

void aw_direct_task(const void *arguments, int64_t index, void *scratch) {
    const aw_direct *direct = arguments;
    const aw_cpu_job *job = &direct->job;
    aw_lookahead lookahead = aw_look_past_task(job, &direct->tasks, index, direct->sums_in_place,
                                               aw_cpu_terms(job) / (1 + direct->staging.pairs));
    progress task = {direct, aw_tiling_region(&direct->tasks, index), .memory = scratch,
                     &lookahead};
    aw_target target = aw_target_of(job, &job->output, &task.region);
    task.sums = direct->sums_in_place
                    ? target.output
                    : aw_block_take(&task.memory, job->work, &task.region.count, AW_BY_CHANNEL);
    aw_visit_patches(job, &task.region, add_patch, &task);
    aw_finish(job, &task.sums, AW_CHANNEL, &target, task.memory);
}
