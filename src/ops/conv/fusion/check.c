/* The checks on a convolution's fusions. */
#include "base/tensor.h"
#include "ops/conv/fusion/fusion.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const double USUAL_EPSILON = 1e-5;

aw_status aw_fusion_read_desc(aw_conv_desc *conv, const aw_conv_desc *given) {
    conv->norm_groups = given->norm_groups;
    conv->input_activation = given->input_activation;
    conv->upsample = given->upsample;
    if (given->norm_groups)
        conv->norm_epsilon = given->norm_epsilon != 0 ? given->norm_epsilon : USUAL_EPSILON;
    if (conv->norm_groups < 0)
        return AW_FAIL(AW_INVALID, "norm_groups is %" PRId64 "; it must not be negative",
                       conv->norm_groups);
    if (conv->norm_groups && !(isnormal((float)conv->norm_epsilon) && conv->norm_epsilon > 0))
        return AW_FAIL(AW_INVALID, "norm_epsilon is %g; it must be a positive f32",
                       conv->norm_epsilon);
    if ((unsigned)conv->input_activation > AW_GELU)
        return AW_FAIL(AW_INVALID, "input_activation is %d, which is no aw_activation",
                       conv->input_activation);
    if (conv->upsample && conv->transposed)
        return AW_FAIL(AW_INVALID, "a transposed convolution cannot also upsample");
    return AW_OK;
}

/* These small tensors are read an element at a time, so their alignment means nothing. */
static aw_status check_small(aw_conv_spec *conv, aw_conv_operand index, int rank,
                             const int64_t *shape) {
    aw_tensor_desc *tensor = &conv->base.operands[index].tensor;
    tensor->alignment = aw_dtype_size(tensor->dtype);
    if (tensor->rank == rank && !memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape))
        return AW_OK;
    return AW_FAIL(AW_INVALID, "%s has shape %s; this convolution needs %s",
                   aw_conv_operator.operand_names[index],
                   aw_shape(tensor->rank, tensor->shape).text, aw_shape(rank, shape).text);
}

static aw_status check_statistics(aw_conv_spec *conv, aw_conv_operand index, aw_conv_operand of,
                                  int64_t parts, int64_t groups) {
    const char *const *names = aw_conv_operator.operand_names;
    const aw_tensor_desc *statistics = aw_fusion_tensor(conv, index);
    const int64_t *measured = conv->base.operands[of].tensor.shape;
    AW_TRY(check_small(conv, index, 4, (int64_t[]){parts, measured[0], groups, 3}));
    if (groups < 1 || measured[1] % groups)
        return AW_FAIL(AW_INVALID,
                       "%s has %" PRId64 " groups; they must divide %s's %" PRId64 " channels",
                       names[index], groups, names[of], measured[1]);
    if (statistics->dtype != AW_F32 || !aw_tensor_has_layout(statistics, AW_CHANNELS_FIRST))
        return AW_FAIL(AW_INVALID, "%s is %s with strides %s; it must be dense f32", names[index],
                       aw_dtype_name(statistics->dtype), aw_shape(4, statistics->strides).text);
    return AW_OK;
}

static aw_status check_norm(aw_conv_spec *conv) {
    const aw_tensor_desc *x = aw_fusion_tensor(conv, AW_CONV_X);
    aw_operand *statistics = &conv->base.operands[AW_CONV_X_STATISTICS];
    if (!statistics->read)
        return AW_FAIL(AW_INVALID, "norm_groups needs x_statistics: an earlier convolution's "
                                   "y_statistics, or those of AW_GROUP_NORM_MEASURE");
    statistics->positive = true;
    int64_t parts = statistics->tensor.shape[0] > 1 ? statistics->tensor.shape[0] : 1;
    AW_TRY(check_statistics(conv, AW_CONV_X_STATISTICS, AW_CONV_X, parts, conv->given.norm_groups));
    for (aw_conv_operand i = AW_CONV_NORM_WEIGHT; i <= AW_CONV_NORM_BIAS; i++) {
        const aw_tensor_desc *affine = aw_fusion_tensor(conv, i);
        if (affine && affine->dtype != x->dtype && affine->dtype != AW_F32)
            return AW_FAIL(AW_INVALID, "%s is %s; it must be f32, or %s like x",
                           aw_conv_operator.operand_names[i], aw_dtype_name(affine->dtype),
                           aw_dtype_name(x->dtype));
        if (affine)
            AW_TRY(check_small(conv, i, 1, &x->shape[1]));
    }
    return AW_OK;
}

aw_status aw_fusion_check(aw_conv_spec *conv) {
    if (!aw_conv_is_fused(conv))
        return AW_OK;
    aw_dtype dtype = aw_fusion_tensor(conv, AW_CONV_X)->dtype;
    if (dtype != AW_F32 && dtype != AW_F16 && dtype != AW_BF16)
        return AW_FAIL(AW_INVALID,
                       "x is %s; a norm, an input activation, upsampling and statistics need f32, "
                       "f16 or bf16",
                       aw_dtype_name(dtype));
    if (conv->given.norm_groups)
        AW_TRY(check_norm(conv));
    for (aw_conv_operand i = AW_CONV_X_STATISTICS; i < AW_CONV_Y_STATISTICS; i++)
        if (!conv->given.norm_groups && aw_fusion_tensor(conv, i))
            return AW_FAIL(AW_INVALID, "%s is given, but norm_groups is 0",
                           aw_conv_operator.operand_names[i]);
    aw_operand *measured = &conv->base.operands[AW_CONV_Y_STATISTICS];
    if (!measured->read)
        return AW_OK;
    measured->read = false;
    measured->written = measured->summary = true;
    return check_statistics(conv, AW_CONV_Y_STATISTICS, AW_CONV_Y, 1, measured->tensor.shape[2]);
}
