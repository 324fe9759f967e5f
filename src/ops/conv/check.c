#include "ops/conv/check.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/fusion/fusion.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define SHAPE(tensor) aw_shape((tensor)->rank, (tensor)->shape).text

/* Takes a number from 0 to 2^31 - 1, where 0 stands for `least`. */
static aw_status read_number(int64_t *to, int64_t value, int64_t least, const char *name,
                             int axis) {
    if (value < 0 || value > INT32_MAX)
        return AW_FAIL(AW_INVALID, "%s[%d] is %" PRId64 "; it must be from %" PRId64 " to %d", name,
                       axis, value, least, INT32_MAX);
    *to = aw_max(value, least);
    return AW_OK;
}

static aw_status read_axis(aw_conv_desc *conv, const aw_conv_desc *given, int i) {
    AW_TRY(read_number(&conv->stride[i], given->stride[i], 1, "stride", i));
    AW_TRY(read_number(&conv->dilation[i], given->dilation[i], 1, "dilation", i));
    AW_TRY(read_number(&conv->pad_low[i], given->pad_low[i], 0, "pad_low", i));
    AW_TRY(read_number(&conv->pad_high[i], given->pad_high[i], 0, "pad_high", i));
    AW_TRY(read_number(&conv->output_padding[i], given->output_padding[i], 0, "output_padding", i));
    conv->pad_mode[i] = given->pad_mode[i];
    if ((unsigned)conv->pad_mode[i] > AW_PAD_CIRCULAR)
        return AW_FAIL(AW_INVALID, "pad_mode[%d] is %d, which is no aw_pad_mode", i,
                       conv->pad_mode[i]);
    if (conv->output_padding[i] && !conv->transposed)
        return AW_FAIL(AW_INVALID,
                       "output_padding[%d] is %" PRId64 ", but the convolution is not transposed",
                       i, conv->output_padding[i]);
    if (conv->output_padding[i] >= aw_max(conv->stride[i], conv->dilation[i]))
        return AW_FAIL(AW_INVALID,
                       "output_padding[%d] is %" PRId64 "; it must be below the stride (%" PRId64
                       ") or the dilation (%" PRId64 ")",
                       i, conv->output_padding[i], conv->stride[i], conv->dilation[i]);
    return AW_OK;
}

aw_status aw_conv_read_desc(aw_conv_desc *conv, const aw_conv_desc *theirs, int axes) {
    aw_conv_desc given;
    AW_TRY(aw_desc_read(&given, sizeof given, theirs, "conv"));
    memset(conv, 0, sizeof *conv);
    conv->size = sizeof *conv;
    conv->groups = given.groups ? given.groups : 1;
    conv->activation = given.activation;
    conv->transposed = given.transposed;
    conv->flip_filter = given.flip_filter;
    conv->allow_tf32 = given.allow_tf32;
    conv->alpha = given.scaled ? given.alpha + 0.0 : 1; /* adding 0 turns -0 into 0 */
    conv->beta = given.scaled ? given.beta + 0.0 : 0;
    conv->scaled = conv->alpha != 1 || conv->beta != 0;
    bool leaks = given.activation == AW_LEAKY_RELU || given.input_activation == AW_LEAKY_RELU;
    conv->leaky_slope = leaks ? given.leaky_slope + 0.0 : 0;
    if (conv->groups < 1)
        return AW_FAIL(AW_INVALID, "groups is %" PRId64 "; it must be at least 1", conv->groups);
    if ((unsigned)conv->activation > AW_GELU)
        return AW_FAIL(AW_INVALID, "activation is %d, which is no aw_activation", conv->activation);
    if (!given.scaled && (given.beta != 0 || (given.alpha != 0 && given.alpha != 1)))
        return AW_FAIL(AW_INVALID, "alpha is %g and beta is %g, but they count only with `scaled`",
                       given.alpha, given.beta);
    if (!isfinite(conv->alpha) || !isfinite(conv->beta) || !isfinite(conv->leaky_slope))
        return AW_FAIL(AW_INVALID, "alpha (%g), beta (%g) and leaky_slope (%g) must be finite",
                       conv->alpha, conv->beta, conv->leaky_slope);
    for (int i = 0; i < axes && i < 3; i++)
        AW_TRY(read_axis(conv, &given, i));
    return aw_fusion_read_desc(conv, &given);
}

static aw_status check_extents(const aw_tensor_desc *tensor, const char *name, int first) {
    if (tensor->rank < 3 || tensor->rank > 5)
        return AW_FAIL(AW_INVALID, "%s has shape %s; a convolution takes tensors of rank 3, 4 or 5",
                       name, SHAPE(tensor));
    for (int i = first; i < tensor->rank; i++)
        if (!tensor->shape[i])
            return AW_FAIL(AW_INVALID, "%s has shape %s; only the batch may be empty", name,
                           SHAPE(tensor));
    return AW_OK;
}

static aw_status output_size(const aw_conv_desc *conv, int i, int64_t in, int64_t filter,
                             int64_t *out) {
    int64_t padding = conv->pad_low[i] + conv->pad_high[i], reach = 1;
    bool fits = aw_add_product(&reach, filter - 1, conv->dilation[i]) && reach < INT64_MAX / 2;
    if (fits && conv->transposed) {
        *out = reach + conv->output_padding[i] - padding;
        fits = aw_add_product(out, in - 1, conv->stride[i]);
    } else if (fits) {
        *out = aw_floor_div(in + padding - reach, conv->stride[i]) + 1;
    }
    if (!fits || *out < 1)
        return AW_FAIL(AW_INVALID,
                       "the output size along spatial axis %d would be %s%" PRId64 ", from input "
                       "%" PRId64 ", filter %" PRId64 ", stride %" PRId64 ", dilation %" PRId64
                       " and padding %" PRId64 " + %" PRId64 "%s; it must be at least 1",
                       i, fits ? "" : "beyond ", fits ? *out : INT64_MAX, in, filter,
                       conv->stride[i], conv->dilation[i], conv->pad_low[i], conv->pad_high[i],
                       conv->transposed ? ", transposed" : "");
    int64_t padded_side = conv->transposed ? *out : in;
    int64_t pad = aw_max(conv->pad_low[i], conv->pad_high[i]);
    bool reflect = conv->pad_mode[i] == AW_PAD_REFLECT;
    if ((reflect || conv->pad_mode[i] == AW_PAD_CIRCULAR) && pad > padded_side - reflect)
        return AW_FAIL(AW_INVALID,
                       "%s padding of %" PRId64 " along spatial axis %d needs a size of at least "
                       "%" PRId64 ", got %" PRId64,
                       reflect ? "reflect" : "circular", pad, i, pad + reflect, padded_side);
    return AW_OK;
}

aw_status aw_conv_output_shape(const aw_conv_desc *conv, const aw_tensor_desc *x,
                               const aw_tensor_desc *w, int64_t shape[AW_MAX_RANK]) {
    AW_TRY(check_extents(x, "x", 1));
    if (w->rank != x->rank)
        return AW_FAIL(AW_INVALID, "x has shape %s and w has shape %s; their ranks must be equal",
                       SHAPE(x), SHAPE(w));
    AW_TRY(check_extents(w, "w", 0));
    if (w->shape[0] % conv->groups || x->shape[1] % conv->groups)
        return AW_FAIL(AW_INVALID,
                       "groups is %" PRId64 "; it must divide x's %" PRId64
                       " channels and w's first size, %" PRId64,
                       conv->groups, x->shape[1], w->shape[0]);
    int64_t expected = conv->transposed ? w->shape[0] : w->shape[1] * conv->groups;
    if (x->shape[1] != expected)
        return AW_FAIL(AW_INVALID,
                       "x has %" PRId64 " channels, but w of shape %s with groups = %" PRId64
                       " expects %" PRId64,
                       x->shape[1], SHAPE(w), conv->groups, expected);
    shape[0] = x->shape[0];
    shape[1] = conv->transposed ? w->shape[1] * conv->groups : w->shape[0];
    for (int i = 2; i < x->rank; i++)
        AW_TRY(output_size(conv, i - 2, x->shape[i] << conv->upsample, w->shape[i], &shape[i]));
    return AW_OK;
}

static aw_status check_shape(const aw_tensor_desc *tensor, const char *name, int rank,
                             const int64_t *shape) {
    if (tensor->rank != rank || memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) != 0)
        return AW_FAIL(AW_INVALID, "%s has shape %s; this convolution needs %s", name,
                       SHAPE(tensor), aw_shape(rank, shape).text);
    return AW_OK;
}

static aw_status check_int8(const aw_conv_desc *desc, aw_conv_pass pass) {
    if (pass != AW_CONV_FORWARD)
        return AW_FAIL(AW_INVALID, "int8 has a forward pass only, and no gradients");
    if (desc->activation != AW_IDENTITY && desc->activation != AW_RELU)
        return AW_FAIL(AW_INVALID, "activation is %d; int8 takes only the identity or ReLU",
                       desc->activation);
    if (fabs(desc->alpha) > INT32_MAX || fabs(desc->beta) > INT32_MAX ||
        desc->alpha != (int32_t)desc->alpha || desc->beta != (int32_t)desc->beta)
        return AW_FAIL(AW_INVALID, "alpha is %g and beta is %g; int8 needs 32-bit whole numbers",
                       desc->alpha, desc->beta);
    return AW_OK;
}

static aw_status check_product(const aw_conv_spec *conv) {
    const aw_tensor_desc *x = &conv->base.operands[AW_CONV_X].tensor;
    const aw_tensor_desc *w = &conv->base.operands[AW_CONV_W].tensor;
    const aw_tensor_desc *y = &conv->base.operands[AW_CONV_Y].tensor;
    int64_t shape[AW_MAX_RANK] = {0};
    AW_TRY(aw_conv_output_shape(&conv->given, x, w, shape));
    AW_TRY(check_shape(y, "y", x->rank, shape));
    if (x->dtype >= AW_I32 || w->dtype != x->dtype ||
        y->dtype != (x->dtype == AW_I8 ? AW_I32 : x->dtype))
        return AW_FAIL(AW_INVALID,
                       "x, w and y are %s, %s and %s; they must share a floating-point type, or be "
                       "int8, int8 and int32",
                       aw_dtype_name(x->dtype), aw_dtype_name(w->dtype), aw_dtype_name(y->dtype));
    return x->dtype == AW_I8 ? check_int8(&conv->given, conv->given_pass) : AW_OK;
}

static aw_status check_bias(const aw_tensor_desc *bias, const aw_tensor_desc *channels) {
    AW_TRY(check_shape(bias, "bias", 1, &channels->shape[1]));
    bool half = channels->dtype == AW_F16 || channels->dtype == AW_BF16;
    if (bias->dtype != channels->dtype && !(half && bias->dtype == AW_F32))
        return AW_FAIL(AW_INVALID, "bias is %s; it must be %s%s", aw_dtype_name(bias->dtype),
                       aw_dtype_name(channels->dtype), half ? " or f32" : "");
    return AW_OK;
}

static aw_status check_bias_gradient(const aw_conv_spec *conv) {
    const aw_tensor_desc *y = &conv->base.operands[AW_CONV_Y].tensor;
    AW_TRY(check_extents(y, "y", 1));
    if (y->dtype >= AW_I8)
        return AW_FAIL(AW_INVALID, "y is %s; a bias gradient needs a floating-point type",
                       aw_dtype_name(y->dtype));
    return check_bias(&conv->base.operands[AW_CONV_BIAS].tensor, y);
}

static aw_status check_epilogue(const aw_conv_spec *conv, aw_conv_operand output) {
    const aw_operand *bias = &conv->base.operands[AW_CONV_BIAS];
    const aw_operand *residual = &conv->base.operands[AW_CONV_RESIDUAL];
    const aw_tensor_desc *out = &conv->base.operands[output].tensor;
    if (output == AW_CONV_W || output == AW_CONV_BIAS) {
        if ((bias->read && !bias->written) || residual->read || conv->given.activation)
            return AW_FAIL(AW_INVALID, "a weight or bias gradient takes alpha and beta, but no "
                                       "added bias, residual or activation");
        return AW_OK;
    }
    if (bias->read)
        AW_TRY(check_bias(&bias->tensor, out));
    if (!residual->read)
        return AW_OK;
    if (residual->tensor.dtype != out->dtype)
        return AW_FAIL(AW_INVALID, "residual is %s; it must be %s, like the output",
                       aw_dtype_name(residual->tensor.dtype), aw_dtype_name(out->dtype));
    return check_shape(&residual->tensor, "residual", out->rank, out->shape);
}

/* A bias gradient does not depend on it. */
static void forget_geometry(aw_conv_desc *conv, int axes) {
    aw_conv_desc epilogue = {.size = sizeof epilogue,
                             .activation = conv->activation,
                             .scaled = true,
                             .alpha = conv->alpha,
                             .beta = conv->beta};
    aw_conv_read_desc(conv, &epilogue, axes);
}

aw_status aw_conv_check(aw_conv_spec *conv, aw_conv_pass pass, const aw_conv_desc *desc,
                        const aw_tensor_desc *const *tensors, int32_t tensor_count) {
    static const aw_conv_operand outputs[] = {AW_CONV_Y, AW_CONV_X, AW_CONV_W, AW_CONV_BIAS};
    if ((unsigned)pass >= AW_COUNT(outputs))
        return AW_FAIL(AW_INVALID, "pass is %d, which is no aw_conv_pass", pass);
    if (!tensors)
        return AW_FAIL(AW_INVALID, "tensors is NULL");
    memset(conv, 0, sizeof *conv);
    conv->base.op = &aw_conv_operator;
    conv->given_pass = pass;
    aw_operand *operands = conv->base.operands;
    const char *const *names = aw_conv_operator.operand_names;
    aw_conv_operand output = outputs[pass];
    for (int i = pass == AW_CONV_GRAD_BIAS ? AW_CONV_Y : 0; i < AW_CONV_FUSED_OPERANDS; i++) {
        const aw_tensor_desc *given = i < tensor_count ? tensors[i] : NULL;
        if (given || i <= AW_CONV_Y || i == (int)output)
            AW_TRY(aw_operand_read(&operands[i], given, names[i]));
    }
    int axes = operands[pass == AW_CONV_GRAD_BIAS ? AW_CONV_Y : AW_CONV_X].tensor.rank - 2;
    AW_TRY(aw_conv_read_desc(&conv->given, desc, axes));
    if (pass != AW_CONV_FORWARD && aw_conv_is_fused(conv))
        return AW_FAIL(AW_INVALID, "only a forward pass takes a norm, an input activation, "
                                   "upsampling or statistics");
    if (pass == AW_CONV_GRAD_BIAS)
        forget_geometry(&conv->given, axes);
    operands[output].written = true;
    operands[output].read = conv->given.beta != 0;
    operands[AW_CONV_W].weights = output == AW_CONV_X || output == AW_CONV_Y;
    operands[AW_CONV_RESIDUAL].may_be_output = true;

    AW_TRY(pass == AW_CONV_GRAD_BIAS ? check_bias_gradient(conv) : check_product(conv));
    AW_TRY(check_epilogue(conv, output));
    AW_TRY(aw_tensor_check_writable(&operands[output].tensor, names[output]));
    AW_TRY(aw_fusion_check(conv));
    aw_conv_normalize(conv);
    return AW_OK;
}
