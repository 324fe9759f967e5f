#include "ops/conv/cpu/ahead.h"

static aw_sweep sweep_block(const aw_cpu_job *job, const aw_block *block, double products) {
    int64_t bytes = aw_dims_volume(&block->count) * (int64_t)aw_dtype_size(block->dtype);
    if (!aw_sweeps(job, bytes))
        return (aw_sweep){0};
    aw_extent extents[AW_DIMS];
    for (int dim = 0; dim < AW_DIMS; dim++)
        extents[dim] = (aw_extent){block->count.at[dim], block->stride.at[dim]};
    return aw_sweep_of(block->data, block->dtype, extents, products);
}

aw_sweep aw_sweep_output(const aw_cpu_job *job, const aw_region *region, double products) {
    aw_block output = aw_block_part(job->output, region);
    return sweep_block(job, &output, products);
}

aw_sweep aw_sweep_input(const aw_cpu_job *job, const aw_region *region, int64_t first,
                        int64_t count, double products) {
    aw_block input = aw_cpu_input_for(job, region, first, count);
    for (int dim = AW_DEPTH; dim <= AW_WIDTH; dim++) {
        const aw_conv_axis *axis = &job->axis[dim - AW_SPACE];
        int64_t low = region->begin.at[dim], high = low + region->count.at[dim] - 1;
        int64_t reach = (axis->filter - 1) * axis->dilation, step = 1;
        if (job->pass == AW_CONV_GRAD_INPUT) {
            low = aw_floor_div(low + axis->pad_low - reach + axis->stride - 1, axis->stride);
            high = (high + axis->pad_low) / axis->stride;
        } else {
            low = low * axis->stride - axis->pad_low;
            high = high * axis->stride - axis->pad_low + reach;
            step = reach || low < 0 ? 1 : axis->stride;
        }
        low = aw_max(low, 0);
        high = aw_min(high, input.count.at[dim] - 1);
        if (low > high)
            return (aw_sweep){0};
        aw_block_narrow(&input, dim, low, (high - low) / step + 1, step);
    }
    return sweep_block(job, &input, products);
}

aw_lookahead aw_look_past_task(const aw_cpu_job *job, const aw_tiling *tasks, int64_t task,
                               bool write_early, double products_each_output) {
    aw_region own = aw_tiling_region(tasks, task);
    double products = products_each_output * (double)aw_dims_volume(&own.count);
    aw_lookahead lookahead = {0};
    if (!write_early)
        lookahead.output = aw_sweep_output(job, &own, products);
    if (task + 1 == aw_tiling_count(tasks))
        return lookahead;
    aw_region next = aw_tiling_region(tasks, task + 1);
    if (write_early)
        lookahead.output = aw_sweep_output(job, &next, products);
    if (!next.begin.at[AW_CHANNEL])
        lookahead.input = aw_sweep_input(job, &next, 0, job->input.count.at[AW_CHANNEL], products);
    return lookahead;
}
