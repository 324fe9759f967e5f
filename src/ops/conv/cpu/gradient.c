#include "ops/conv/cpu/gradient.h"

/* A bias is a weight whose input is always 1. */
static aw_window window_of_ones(const aw_cpu_job *job, const aw_dims *box) {
    static float one = 1;
    static double wide_one = 1;
    aw_window window = {.first = {job->work == AW_F64 ? (char *)&wide_one : (char *)&one, job->work,
                                  aw_dims_with(*box, AW_CHANNEL, 1)}};
    for (int i = 0; i < 3; i++)
        window.taps[i] = (aw_window_taps){.count = 1, .runs = 1};
    return window;
}

aw_dims aw_gradient_staged(const aw_gradient *gradient, aw_dims box) {
    if (gradient->kind != AW_PRODUCT_PAIRS)
        return box;
    int halved = aw_gradient_halved(&box);
    box.at[halved] = aw_ceil_div(box.at[halved], 2);
    if (gradient->reduction.job.simd->pairs == AW_PAIRS_IN_RUNS)
        box.at[AW_WIDTH] =
            aw_round_up(box.at[AW_WIDTH], aw_even_piece(box.at[AW_WIDTH], AW_PAIR_RUN, 1));
    box.at[halved] *= 2;
    return box;
}

/* Each word of a block that ends at `end` takes in its fellow; the first half is left. */
static void pair_pixels(const aw_simd *simd, aw_block *block, const char *end) {
    int halved = aw_gradient_halved(&block->count);
    block->count.at[halved] /= 2;
    int64_t half = block->count.at[halved] * block->stride.at[halved];
    simd->pair(block->data, block->data, block->data + half, end - half - block->data);
}

static aw_window stage_input(const aw_gradient *gradient, const aw_region *filter, aw_region box,
                             char **memory) {
    const aw_cpu_job *job = &gradient->reduction.job;
    box.count = aw_gradient_staged(gradient, box.count);
    if (job->pass == AW_CONV_GRAD_BIAS)
        return window_of_ones(job, &box.count);
    aw_block input = aw_cpu_input_for(job, &box, filter->begin.at[AW_FILTER_INPUT],
                                      filter->count.at[AW_FILTER_INPUT]);
    aw_patch patch = aw_patch_taps(aw_patch_of(job, &box), filter);
    aw_window window =
        aw_window_stage(job, &input, &patch, (aw_staging){gradient->input_order}, memory);
    if (gradient->kind == AW_PRODUCT_PAIRS)
        pair_pixels(job->simd, &window.first, *memory);
    return window;
}

static aw_block stage_output(const aw_gradient *gradient, const aw_region *box, char **memory) {
    const aw_cpu_job *job = &gradient->reduction.job;
    aw_dims count = aw_gradient_staged(gradient, box->count);
    aw_block output = aw_block_part(job->output, box);
    if (gradient->output_in_place)
        return output;
    aw_block staged = aw_block_take_clean(memory, job->work, &count, gradient->output_order);
    aw_block_copy_padded(job->simd, &staged, &output);
    if (gradient->kind == AW_PRODUCT_PAIRS)
        pair_pixels(job->simd, &staged, *memory);
    return staged;
}

/* Rows are taps and input channels. There is a product for each group, or for each output channel
 * where vectors run along the groups. */
static void multiply_by_taps(const aw_gradient *gradient, aw_product product,
                             const aw_window *window, const aw_block *output,
                             const aw_block *sums) {
    int lanes = gradient->reduction.lanes, each = lanes == AW_GROUP ? AW_CHANNEL : AW_GROUP;
    product.columns = sums->count.at[lanes];
    for (int64_t i = 0; i < sums->count.at[each]; i++) {
        product.a = window->first.data + (each == AW_GROUP ? i * window->first.stride.at[each] : 0);
        product.b = output->data + i * output->stride.at[each];
        product.c = sums->data + i * sums->stride.at[each];
        gradient->reduction.job.simd->multiply[gradient->kind](&product);
    }
}

/* Rows are output channels. There is a product for each group and tap. */
static void multiply_by_channels(const aw_gradient *gradient, aw_product product,
                                 const aw_window *window, const aw_block *output,
                                 const aw_block *sums) {
    aw_dims each = aw_dims_with(aw_dims_with(sums->count, AW_FILTER_INPUT, 1), AW_CHANNEL, 1);
    aw_dims index = {0};
    product.columns = sums->count.at[AW_FILTER_INPUT];
    do {
        product.a = output->data + index.at[AW_GROUP] * output->stride.at[AW_GROUP];
        product.b = window->first.data + index.at[AW_GROUP] * window->first.stride.at[AW_GROUP];
        for (int i = 0; i < 3; i++)
            product.b += aw_window_tap(&window->taps[i], index.at[AW_SPACE + i]);
        product.c = sums->data + aw_dims_dot(&index, &sums->stride);
        gradient->reduction.job.simd->multiply[gradient->kind](&product);
    } while (aw_dims_next(&index, &each));
}

static void add_box(const aw_gradient *gradient, const aw_region *filter, const aw_region *box,
                    const aw_block *sums, aw_lookahead *lookahead, char *memory) {
    aw_window window = stage_input(gradient, filter, *box, &memory);
    aw_block output = stage_output(gradient, box, &memory);
    aw_offsets *terms = aw_offsets_take(&memory, aw_dims_pixels(&output.count));
    aw_offsets *rows = (aw_offsets *)memory;
    aw_product product = {.row = rows, .term = terms, .accumulate = true, .lookahead = lookahead};
    if (gradient->reduction.lanes == AW_FILTER_INPUT) {
        product.terms = aw_list_pixels(terms, &output.count, &output.stride, &window.first.stride);
        product.rows = aw_list_channels(rows, &output, sums);
        multiply_by_channels(gradient, product, &window, &output, sums);
    } else {
        product.terms = aw_list_pixels(terms, &output.count, &window.first.stride, &output.stride);
        product.rows = aw_list_taps(rows, &window, &sums->stride);
        multiply_by_taps(gradient, product, &window, &output, sums);
    }
}

static void sum_boxes(const aw_reduction *reduction, const aw_region *filter, int64_t first,
                      int64_t end, const aw_block *sums, char *memory) {
    const aw_gradient *gradient = (const aw_gradient *)reduction;
    for (int64_t i = first; i < end; i++) {
        aw_region box = aw_reduction_box(reduction, filter, i);
        int64_t terms = aw_dims_pixels(&box.count) / (gradient->kind == AW_PRODUCT_PAIRS ? 2 : 1);
        double products = (double)(aw_max(terms, 1) * aw_dims_volume(&filter->count));
        aw_lookahead lookahead = {0};
        if (gradient->kind !=
            AW_PRODUCT_LANEWISE) /* too little arithmetic to hide a prefetch behind */
            lookahead = aw_look_past_box(reduction, filter, i, end, products);
        add_box(gradient, filter, &box, sums, &lookahead, memory);
    }
}

void aw_gradient_task(const void *arguments, int64_t task, void *scratch) {
    aw_reduction_run(arguments, task, scratch, sum_boxes);
}
