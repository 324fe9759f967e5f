#include "support/random_fusion.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/problem.h"
#include "support/dice.h"

#include <math.h>

typedef struct layer {
    aw_conv_desc desc;
    aw_tensor_desc tensors[AW_CONV_FUSED_OPERANDS]; /* of size 0 where absent */
} layer;

static aw_tensor_desc dense(aw_dtype dtype, int rank, const int64_t *shape, aw_layout layout) {
    aw_tensor_desc tensor = {0};
    aw_tensor_init(&tensor, sizeof tensor, dtype, rank, shape, layout);
    return tensor;
}

/* With every feature of a plain convolution. */
static bool draw_any(dice *random, aw_dtype dtype, double operations, layer *conv) {
    aw_problem *plain = random_conv((uint64_t)between(random, 0, INT32_MAX), dtype, operations);
    conv->desc = aw_conv_of(plain)->given;
    for (int i = 0; i < AW_CONV_OPERANDS; i++)
        conv->tensors[i] = plain->operands[i].tensor;
    bool forward = aw_conv_of(plain)->given_pass == AW_CONV_FORWARD;
    aw_problem_destroy(plain);
    return forward;
}

/* As in a diffusion model. Its y is still to be described. */
static void draw_typical(dice *random, aw_dtype dtype, double operations, layer *conv) {
    int64_t in = ONE_OF(random, 64, 64, 128, 192), out = ONE_OF(random, 96, 128, 128, 160, 256);
    double pixels = fmax(operations / (double)(in * out), 16) * (0.25 + uniform(random));
    int64_t height = (int64_t)pow(pixels, 0.2 + 0.6 * uniform(random));
    const int64_t shape[] = {odd(random) ? 2 : 1, in, height, (int64_t)pixels / height};
    conv->desc = (aw_conv_desc){sizeof conv->desc, .pad_low = {1, !odd(random)}, .pad_high = {1, 1},
                                .activation = odd(random) ? AW_SILU : AW_IDENTITY};
    conv->tensors[AW_CONV_X] = dense(dtype, 4, shape, AW_CHANNELS_LAST);
    conv->tensors[AW_CONV_W] = dense(dtype, 4, (int64_t[]){out, in, 3, 3}, AW_CHANNELS_LAST);
    conv->tensors[AW_CONV_BIAS] = dense(AW_F32, 1, &out, AW_CHANNELS_FIRST);
    conv->tensors[AW_CONV_RESIDUAL].size = chance(random, 0.5) ? sizeof(aw_tensor_desc) : 0;
}

static aw_tensor_desc statistics_of(dice *random, const aw_tensor_desc *measured, int64_t parts) {
    int64_t groups = aw_min(ONE_OF(random, 1, 2, 3, 8, 32, 32), measured->shape[1]);
    while (measured->shape[1] % groups)
        groups--;
    return dense(AW_F32, 4, (int64_t[]){parts, measured->shape[0], groups, 3}, AW_CHANNELS_FIRST);
}

static void add_norm(dice *random, layer *conv) {
    const aw_tensor_desc *x = &conv->tensors[AW_CONV_X];
    conv->tensors[AW_CONV_X_STATISTICS] = statistics_of(random, x, ONE_OF(random, 1, 1, 3));
    conv->desc.norm_groups = conv->tensors[AW_CONV_X_STATISTICS].shape[2];
    conv->desc.norm_epsilon = chance(random, 0.5) ? 0.25 : 0;
    for (int i = AW_CONV_NORM_WEIGHT; i <= AW_CONV_NORM_BIAS && !odd(random); i++) {
        aw_dtype dtype = chance(random, 0.5) ? AW_F32 : x->dtype;
        conv->tensors[i] = dense(dtype, 1, &x->shape[1], AW_CHANNELS_FIRST);
        conv->tensors[i].strides[0] = odd(random) ? -2 : 1;
    }
}

static aw_problem *draw(dice *random, aw_dtype dtype, double operations) {
    layer conv = {0};
    bool upsamples = chance(random, 0.4);
    operations /= upsamples ? 4 : 1;
    if (chance(random, 0.1))
        draw_typical(random, dtype, operations, &conv);
    else if (!draw_any(random, dtype, operations, &conv))
        return NULL;
    aw_tensor_desc *y = &conv.tensors[AW_CONV_Y], *residual = &conv.tensors[AW_CONV_RESIDUAL];
    conv.desc.upsample = upsamples;
    for (int i = 0; i < 3 && upsamples; i++)
        conv.desc.pad_mode[i] = chance(random, 0.1) ? AW_PAD_CIRCULAR : conv.desc.pad_mode[i];
    if (upsamples || !y->size) {
        y->size = sizeof *y;
        if (aw_conv_output(&conv.desc, &conv.tensors[AW_CONV_X], &conv.tensors[AW_CONV_W], y))
            return NULL;
        *residual = residual->size ? *y : *residual;
    }
    if (chance(random, 0.6))
        add_norm(random, &conv);
    if (chance(random, 0.6))
        conv.desc.input_activation =
            (aw_activation)ONE_OF(random, AW_SILU, AW_SILU, AW_RELU, AW_LEAKY_RELU, AW_GELU);
    conv.desc.leaky_slope = 0.2;
    if (chance(random, 0.6))
        conv.tensors[AW_CONV_Y_STATISTICS] = statistics_of(random, y, 1);
    const aw_tensor_desc *present[AW_CONV_FUSED_OPERANDS];
    for (int i = 0; i < AW_CONV_FUSED_OPERANDS; i++)
        present[i] = conv.tensors[i].size ? &conv.tensors[i] : NULL;
    aw_problem *problem = NULL;
    aw_conv_problem(AW_CONV_FORWARD, &conv.desc, present, AW_CONV_FUSED_OPERANDS, &problem);
    if (!problem || aw_conv_is_fused(aw_conv_of(problem)))
        return problem;
    aw_problem_destroy(problem);
    return NULL;
}

aw_problem *random_fusion(uint64_t seed, int dtype, double operations) {
    if (dtype > AW_BF16) /* which has no fusions */
        return random_conv(seed, dtype, operations);
    dice random = {.seed = aw_scramble(seed, 2), .oddness = 0.2};
    aw_dtype chosen = (aw_dtype)(dtype == ANY_DTYPE ? between(&random, AW_F32, AW_BF16) : dtype);
    aw_problem *problem = NULL;
    while (!problem)
        problem = draw(&random, chosen, operations);
    return problem;
}
