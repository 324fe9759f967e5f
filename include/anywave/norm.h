/* Group normalisation of x, of shape [N, C, space...], in f32, f16 or bf16:
 *
 *     y = activation((x - mean) / sqrt(variance + epsilon) * weight[channel] + bias[channel])
 *
 * The mean and the variance are those of one sample's group: C / groups neighbouring channels, over
 * all of space.
 *
 * An image too large for memory goes in bands: take each band's statistics, lay them one after
 * another, and apply all of them to each band.
 */
#ifndef ANYWAVE_NORM_H
#define ANYWAVE_NORM_H

#include <anywave/plan.h>

typedef enum aw_group_norm_pass {
    AW_GROUP_NORM_FORWARD = 0, /* reads x, weight and bias; writes y */
    AW_GROUP_NORM_MEASURE = 1, /* reads x; writes statistics, of one part */
    AW_GROUP_NORM_APPLY = 2,   /* as forward, but merges the given statistics and uses those */
} aw_group_norm_pass;

typedef enum aw_group_norm_operand {
    AW_GROUP_NORM_X = 0,
    AW_GROUP_NORM_Y = 1,      /* x's shape and type. It may be x itself */
    AW_GROUP_NORM_WEIGHT = 2, /* optional; one value for each channel, in x's type or f32 */
    AW_GROUP_NORM_BIAS = 3,   /* likewise */
    /* Dense f32 of shape [parts, N, groups, 3]: the number of elements in that part of the group,
     * their mean, and their mean squared distance from it. */
    AW_GROUP_NORM_STATISTICS = 4,
} aw_group_norm_operand;

#define AW_GROUP_NORM_OPERANDS 5

typedef struct aw_group_norm_desc {
    size_t size;
    int64_t groups; /* 0 means 1 */
    double epsilon; /* 0 means 1e-5 */
    aw_activation activation;
    double leaky_slope;
} aw_group_norm_desc;

/* Checks a pass, as aw_conv_problem does. `tensors` is indexed by aw_group_norm_operand. */
AW_API aw_status aw_group_norm_problem(aw_group_norm_pass pass, const aw_group_norm_desc *norm,
                                       const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                       aw_problem **problem);

/* Queues a pass in one call, as aw_conv does. */
AW_API aw_status aw_group_norm(aw_stream *stream, aw_group_norm_pass pass,
                               const aw_group_norm_desc *norm, const aw_tensor_desc *const *tensors,
                               const void *const *operands, int32_t operand_count);

#endif
