#include "support/random_conv.h"

#include "base/arithmetic.h"
#include "base/status.h"
#include "support/dice.h"

#include <math.h>

/* A layer, before it has layouts. */
typedef struct layer {
    aw_conv_pass pass;
    aw_conv_desc desc;
    aw_dtype dtype;
    int axes;
    int64_t batch, in_channels, out_channels; /* the channels of one group */
    int64_t in[3], filter[3];
} layer;

static int64_t round_channels(dice *random) {
    return ONE_OF(random, 8, 16, 24, 32, 40, 48, 64, 64, 64, 96, 128, 128, 136, 192, 256, 320);
}

static int64_t any_channels(dice *random) {
    return chance(random, 0.5) ? round_channels(random) : between(random, 1, 70);
}

static void choose_channels(dice *random, layer *conv) {
    enum { ROUND, ANY, FEW_IN, FEW_OUT, DEPTHWISE, SMALL_GROUPS, ANY_GROUPS };
    int64_t kind = ONE_OF(random, ROUND, ROUND, ROUND, ANY, ANY, FEW_IN, FEW_OUT, DEPTHWISE,
                          DEPTHWISE, SMALL_GROUPS, ANY_GROUPS);
    conv->desc.groups = 1;
    conv->in_channels = kind == ROUND ? round_channels(random) : any_channels(random);
    conv->out_channels = kind == ROUND ? round_channels(random) : any_channels(random);
    if (kind == FEW_IN) {
        conv->in_channels = between(random, 1, 4);
    } else if (kind == FEW_OUT) {
        conv->out_channels = between(random, 1, 4);
    } else if (kind == DEPTHWISE) {
        conv->desc.groups = any_channels(random);
        conv->in_channels = 1;
        conv->out_channels = odd(random) ? between(random, 2, 4) : 1;
    } else if (kind == SMALL_GROUPS) {
        conv->desc.groups = ONE_OF(random, 2, 3, 4, 8, 16, 20, 32);
        conv->in_channels = ONE_OF(random, 2, 4, 8, 16, 32);
        conv->out_channels = odd(random) ? ONE_OF(random, 1, 2, 4, 8, 16) : conv->in_channels;
    } else if (kind == ANY_GROUPS) {
        conv->desc.groups = between(random, 2, 5);
    }
}

static void choose_window(dice *random, layer *conv) {
    aw_conv_desc *desc = &conv->desc;
    int64_t filter =
        conv->axes == 3 ? ONE_OF(random, 1, 2, 3, 3) : ONE_OF(random, 1, 3, 3, 3, 5, 7);
    int64_t stride = ONE_OF(random, 1, 1, 1, 2);
    bool padded = chance(random, 0.75), other_modes = odd(random);
    desc->transposed = chance(random, 0.2);
    desc->flip_filter = odd(random);
    for (int i = 0; i < conv->axes; i++) {
        conv->filter[i] = odd(random) ? between(random, 1, conv->axes == 1 ? 17 : 6) : filter;
        desc->stride[i] = odd(random) ? ONE_OF(random, 1, 2, 3, 4, 8) : stride;
        desc->dilation[i] = odd(random) ? between(random, 1, 4) : 1;
        int64_t half = padded ? (conv->filter[i] - 1) * desc->dilation[i] / 2 : 0;
        desc->pad_low[i] = odd(random) ? between(random, 0, 4) : half;
        desc->pad_high[i] = odd(random) ? between(random, 0, 4) : desc->pad_low[i];
        desc->pad_mode[i] = other_modes ? (aw_pad_mode)between(random, 0, 3) : AW_PAD_ZERO;
        if (desc->transposed)
            desc->output_padding[i] =
                between(random, 0, aw_max(desc->stride[i], desc->dilation[i]) - 1);
    }
}

/* Often a whole number of chunks or of tiles, or one more or less than that. */
static int64_t near_an_edge(dice *random, int64_t size) {
    int64_t unit = ONE_OF(random, 8, 8, 16, 64, 256, 256);
    while (unit > size)
        unit /= 2;
    if (unit < 8 || chance(random, 0.4))
        return size;
    return size - size % unit + ONE_OF(random, 0, 0, 0, 0, 1, -1);
}

/* Shares the positions that the budget allows among the batch and the axes. */
static bool choose_image(dice *random, layer *conv, double operations) {
    const aw_conv_desc *desc = &conv->desc;
    double products = (double)(desc->groups * conv->in_channels * conv->out_channels), steps = 1;
    for (int i = 0; i < conv->axes; i++) {
        products *= (double)conv->filter[i];
        steps *= (double)desc->stride[i];
    }
    /* Filling and checking an element costs about as much as 32 operations. */
    double elements = (double)(desc->groups * (conv->in_channels + conv->out_channels)) * steps;
    double most = operations / (2 * products + 32 * elements);
    double positions = pow(most, odd(random) ? uniform(random) : 1 - 0.3 * uniform(random));
    conv->batch = aw_min(ONE_OF(random, 1, 1, 2, 3, 5), (int64_t)positions);
    if (chance(random, 0.04))
        conv->batch = chance(random, 0.3) ? 0 : (int64_t)positions;
    positions /= (double)aw_max(conv->batch, 1);
    for (int i = 0; i < conv->axes; i++) {
        int left = conv->axes - i;
        double share = left == 1 ? 1 : (0.5 + uniform(random)) / left;
        int64_t out = near_an_edge(random, aw_max((int64_t)pow(positions, share), 1));
        positions /= (double)out;
        int64_t reach = (conv->filter[i] - 1) * desc->dilation[i] + 1;
        int64_t in = (out - 1) * desc->stride[i] + reach - desc->pad_low[i] - desc->pad_high[i];
        conv->in[i] =
            desc->transposed ? out : aw_max(in + between(random, 0, desc->stride[i] - 1), 1);
    }
    return most >= 1;
}

static void choose_scaling(dice *random, layer *conv) {
    aw_conv_desc *desc = &conv->desc;
    bool whole = conv->dtype == AW_I8;
    desc->allow_tf32 = conv->dtype == AW_F32 && chance(random, 0.35);
    desc->scaled = odd(random);
    if (desc->scaled) {
        desc->alpha = (double)ONE_OF(random, 4, 4, -4, 12, whole ? 8 : 3) / 4;
        desc->beta = (double)ONE_OF(random, 0, 4, 4, -8, whole ? 12 : 1) / 4;
    }
    if (conv->pass <= AW_CONV_GRAD_INPUT && chance(random, 0.35))
        desc->activation = whole ? AW_RELU : (aw_activation)between(random, AW_RELU, AW_GELU);
    desc->leaky_slope = (double)ONE_OF(random, 1, 20, -50) / 100;
}

/* Any order of the axes, with gaps between some of them. */
static void scatter(dice *random, aw_tensor_desc *tensor, aw_layout layout) {
    int order[AW_MAX_RANK]; /* innermost first */
    for (int i = 0; i < tensor->rank; i++)
        order[i] = tensor->rank - 1 - i;
    bool shuffled = chance(random, 0.25);
    for (int i = tensor->rank - (shuffled ? 1 : 2); i > 0; i--) {
        int other = shuffled ? (int)between(random, 0, i) : i - (layout == AW_CHANNELS_LAST);
        int axis = order[i];
        order[i] = order[other];
        order[other] = axis;
    }
    int64_t stride = chance(random, 0.15) ? 2 : 1;
    bool round = chance(random, 0.5); /* a slice that keeps its vectors aligned */
    for (int i = 0; i < tensor->rank; i++) {
        tensor->strides[order[i]] = stride;
        stride *= aw_max(tensor->shape[order[i]], 1);
        if (chance(random, 0.4))
            stride += round ? 16 : between(random, 1, 5);
    }
}

/* Gives a tensor with a type and a shape its strides and its alignment. */
static bool lay_out(dice *random, aw_tensor_desc *tensor, aw_layout layout, bool is_output) {
    if (odd(random))
        layout = (aw_layout)between(random, 0, 1);
    if (aw_tensor_init(tensor, sizeof *tensor, tensor->dtype, tensor->rank, tensor->shape, layout))
        return false;
    if (chance(random, random->oddness / 2))
        scatter(random, tensor, layout);
    if (!is_output && chance(random, random->oddness / 3)) {
        int64_t axis = between(random, 0, tensor->rank - 1);
        /* A sum of many equal terms would not have zero mean, as the accuracy bound assumes. */
        tensor->strides[axis] *= tensor->shape[axis] <= 4 && chance(random, 0.5) ? 0 : -1;
    }
    if (chance(random, random->oddness / 2))
        tensor->alignment = aw_dtype_size(tensor->dtype) << between(random, 0, 2);
    return true;
}

static bool describe_tensors(dice *random, const layer *conv, aw_tensor_desc *tensors) {
    static const aw_conv_operand outputs[] = {AW_CONV_Y, AW_CONV_X, AW_CONV_W, AW_CONV_BIAS};
    aw_tensor_desc *x = &tensors[AW_CONV_X], *w = &tensors[AW_CONV_W], *y = &tensors[AW_CONV_Y];
    int64_t groups = conv->desc.groups, in = conv->in_channels, out = conv->out_channels;
    *x = *w = *y = (aw_tensor_desc){sizeof *x, conv->dtype, conv->axes + 2};
    x->shape[0] = conv->batch;
    x->shape[1] = groups * in;
    w->shape[0] = groups * (conv->desc.transposed ? in : out);
    w->shape[1] = conv->desc.transposed ? out : in;
    for (int i = 0; i < conv->axes; i++) {
        x->shape[2 + i] = conv->in[i];
        w->shape[2 + i] = conv->filter[i];
    }
    if (aw_conv_output(&conv->desc, x, w, y) != AW_OK)
        return false;
    const aw_tensor_desc *side = conv->pass == AW_CONV_GRAD_INPUT ? x : y;
    bool half = conv->dtype == AW_F16 || conv->dtype == AW_BF16;
    aw_dtype bias_dtype = half && chance(random, 0.3) ? AW_F32 : side->dtype;
    tensors[AW_CONV_BIAS] = (aw_tensor_desc){sizeof *x, bias_dtype, 1, {side->shape[1]}};
    tensors[AW_CONV_RESIDUAL] = *side;
    aw_layout layout = chance(random, 0.6) ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST;
    bool valid = true;
    for (aw_conv_operand i = AW_CONV_X; i < AW_CONV_OPERANDS; i++)
        valid = valid && lay_out(random, &tensors[i], layout, i == outputs[conv->pass]);
    return valid;
}

static aw_problem *draw(dice *random, int dtype, double operations) {
    layer conv = {.desc = {.size = sizeof conv.desc}};
    conv.dtype = (aw_dtype)(dtype != ANY_DTYPE ? dtype
                                               : ONE_OF(random, AW_F32, AW_F32, AW_F32, AW_F16,
                                                        AW_F16, AW_F16, AW_BF16, AW_F64, AW_I8));
    conv.pass = (aw_conv_pass)(conv.dtype == AW_I8 ? 0 : ONE_OF(random, 0, 0, 0, 1, 1, 2, 2, 3));
    conv.axes = (int)ONE_OF(random, 1, 2, 2, 2, 2, 3);
    choose_channels(random, &conv);
    choose_window(random, &conv);
    choose_scaling(random, &conv);
    aw_tensor_desc tensors[AW_CONV_OPERANDS];
    if (!choose_image(random, &conv, operations) || !describe_tensors(random, &conv, tensors))
        return NULL;
    bool has_epilogue = conv.pass <= AW_CONV_GRAD_INPUT;
    const aw_tensor_desc *present[AW_CONV_OPERANDS] = {&tensors[0], &tensors[1], &tensors[2]};
    if (has_epilogue ? chance(random, 0.4) : conv.pass == AW_CONV_GRAD_BIAS)
        present[AW_CONV_BIAS] = &tensors[AW_CONV_BIAS];
    if (has_epilogue && chance(random, 0.25))
        present[AW_CONV_RESIDUAL] = &tensors[AW_CONV_RESIDUAL];
    aw_problem *problem = NULL;
    aw_conv_problem(conv.pass, &conv.desc, present, AW_CONV_OPERANDS, &problem);
    return problem;
}

aw_problem *random_conv(uint64_t seed, int dtype, double operations) {
    dice random = {.seed = aw_scramble(seed, 1)};
    random.oddness = (double)ONE_OF(&random, 2, 10, 25, 50) / 100;
    aw_problem *problem = NULL;
    while (!problem) /* some draws have no output, or more padding than their mode allows */
        problem = draw(&random, dtype, operations);
    return problem;
}
