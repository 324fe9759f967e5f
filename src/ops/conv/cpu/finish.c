#include "ops/conv/cpu/finish.h"

#include "base/dtype.h"

#include <math.h>

aw_target aw_target_of(const aw_cpu_job *job, const aw_block *tensor, const aw_region *region) {
    aw_target target = {.output = aw_block_part(*tensor, region)};
    if (job->bias.data)
        target.bias = aw_block_part(job->bias, region);
    if (job->residual.data)
        target.residual = aw_block_part(job->residual, region);
    return target;
}

void aw_target_narrow(aw_target *target, int dim, int64_t begin, int64_t count, int64_t step) {
    aw_block_narrow(&target->output, dim, begin, count, step);
    if (target->bias.data)
        aw_block_narrow(&target->bias, dim, begin, count, step);
    if (target->residual.data)
        aw_block_narrow(&target->residual, dim, begin, count, step);
}

bool aw_sums_fit_output(const aw_conv_spec *conv, const aw_cpu_job *job, int lanes) {
    return job->output.dtype == job->work && conv->beta == 0 && !aw_conv_has(&conv->residual) &&
           job->output.stride.at[lanes] == (int64_t)aw_dtype_size(job->work);
}

int64_t aw_finish_bytes(const aw_conv_spec *conv, int64_t sum_bytes) {
    int64_t biases =
        aw_conv_has(&conv->bias) ? conv->groups * aw_max(conv->in_channels, conv->out_channels) : 0;
    return sum_bytes * (aw_conv_has(&conv->residual) + (conv->beta != 0)) +
           aw_min(biases * (int64_t)sizeof(float), sum_bytes);
}

static double element_at(const aw_block *block, const aw_dims *index) {
    return block->data
               ? aw_element(block->dtype, block->data + aw_dims_dot(index, &block->stride), 0)
               : 0;
}

static double activate(const aw_cpu_job *job, double x) {
    switch (job->activation) {
    case AW_RELU:
        return x < 0 ? 0 : x;
    case AW_LEAKY_RELU:
        return x < 0 ? x * job->leaky_slope : x;
    case AW_SILU:
        return x / (1 + exp(-x));
    case AW_GELU:
        return 0.5 * x * erfc(-x * M_SQRT1_2);
    default:
        return x;
    }
}

static uint32_t wrapped(double whole) {
    return (uint32_t)(int64_t)whole;
}

/* For f64, and for int32, whose arithmetic wraps. */
static void finish_wide(const aw_cpu_job *job, const aw_block *sums, const aw_target *target) {
    aw_dims index = {0};
    do {
        double *sum = (double *)(sums->data + aw_dims_dot(&index, &sums->stride));
        double added = element_at(&target->bias, &index) + element_at(&target->residual, &index);
        double previous = job->beta != 0 ? element_at(&target->output, &index) : 0;
        double value = job->alpha * *sum + added + job->beta * previous;
        if (target->output.dtype == AW_I32)
            value = (int32_t)(wrapped(job->alpha) * wrapped(*sum) + wrapped(added) +
                              wrapped(job->beta) * wrapped(previous));
        *sum = activate(job, value);
    } while (aw_dims_next(&index, &sums->count));
}

/* A copy of `from` that lies as the sums do. */
static const char *stage_beside(const aw_cpu_job *job, const aw_block *sums, const aw_block *from,
                                char **scratch) {
    aw_block staged = *sums;
    staged.data = *scratch;
    aw_block_copy(job->simd, &staged, from);
    int64_t bytes = sizeof(float);
    for (int dim = 0; dim < AW_DIMS; dim++)
        bytes += (sums->count.at[dim] - 1) * sums->stride.at[dim];
    *scratch += aw_round_up(bytes, AW_LINE_BYTES);
    return staged.data;
}

static aw_block stage_bias(const aw_cpu_job *job, const aw_block *bias, int lanes, char *scratch) {
    int64_t groups = bias->count.at[AW_GROUP], channels = bias->count.at[AW_CHANNEL];
    aw_block staged = {.dtype = AW_F32, .count = {{1, 1, 1, 1, groups, channels}}};
    staged.data = scratch;
    staged.stride.at[AW_GROUP] = (int64_t)sizeof(float) * (lanes == AW_GROUP ? 1 : channels);
    staged.stride.at[AW_CHANNEL] = (int64_t)sizeof(float) * (lanes == AW_GROUP ? groups : 1);
    aw_block_copy(job->simd, &staged, bias);
    return staged;
}

static void finish_f32(const aw_cpu_job *job, const aw_block *sums, int lanes,
                       const aw_target *target, char *scratch) {
    const char *residual = NULL, *previous = NULL;
    aw_block bias = {0};
    if (target->residual.data)
        residual = stage_beside(job, sums, &target->residual, &scratch);
    if (job->beta != 0)
        previous = stage_beside(job, sums, &target->output, &scratch);
    if (target->bias.data)
        bias = stage_bias(job, &target->bias, lanes, scratch);

    int rows = lanes == AW_WIDTH ? AW_HEIGHT : AW_WIDTH;
    aw_epilogue epilogue = {.rows = sums->count.at[rows],
                            .columns = sums->count.at[lanes],
                            .pitch = sums->stride.at[rows],
                            .alpha = (float)job->alpha,
                            .beta = (float)job->beta,
                            .leaky_slope = (float)job->leaky_slope,
                            .activation = job->activation};
    aw_dims others = aw_dims_with(aw_dims_with(sums->count, rows, 1), lanes, 1), index = {0};
    do {
        int64_t at = aw_dims_dot(&index, &sums->stride);
        epilogue.sums = sums->data + at;
        epilogue.residual = residual ? residual + at : NULL;
        epilogue.previous = previous ? previous + at : NULL;
        if (bias.data)
            *(lanes == AW_WIDTH ? &epilogue.bias : &epilogue.column_bias) =
                (const float *)(bias.data + aw_dims_dot(&index, &bias.stride));
        job->simd->finish(&epilogue);
    } while (aw_dims_next(&index, &others));
}

void aw_finish(const aw_cpu_job *job, const aw_block *sums, int lanes, const aw_target *target,
               char *scratch) {
    bool plain = job->alpha == 1 && job->beta == 0 && job->activation == AW_IDENTITY &&
                 !target->bias.data && !target->residual.data;
    if (!plain && job->work == AW_F64)
        finish_wide(job, sums, target);
    else if (!plain)
        finish_f32(job, sums, lanes, target, scratch);
    if (sums->data != target->output.data)
        aw_block_copy(job->simd, &target->output, sums);
}
