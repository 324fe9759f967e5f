/* A convolution in the one form that solvers see.
 *
 * There are always three spatial axes, the trivial ones first. Nothing is transposed: x is the side
 * that the filter slides over, so a transposed forward pass arrives as a data gradient with x and y
 * exchanged. Nothing is flipped: a flipped filter is a view with negative strides. For each group,
 *
 *     y[n, k, o] = sum over c and t of x[n, c, o * stride + t * dilation - pad_low] * w[k, c, t]
 */
#ifndef AW_OPS_CONV_PROBLEM_H
#define AW_OPS_CONV_PROBLEM_H

#include "plan/problem.h"

#include <anywave/conv.h>

typedef struct aw_conv_axis {
    /* x's size, y's size and the filter's, each at least 1. Do not derive `out` from the others:
     * output padding can leave it smaller. */
    int64_t in, out, filter;
    int64_t stride, dilation, pad_low, pad_high; /* each below 2^31 */
    int64_t pad_mode;                            /* an aw_pad_mode; zero where nothing is padded */
} aw_conv_axis;

/* Strides in elements. An axis of size 1 has stride 0, but a lone channel has stride 1. */
typedef struct aw_conv_view {
    aw_place place; /* of element 0; AW_SLOT_NONE where the tensor is absent */
    aw_dtype dtype;
    int32_t alignment; /* of element 0, in bytes, at most 16; holds on a GPU only */
    int64_t outer;     /* between samples; in w, between output channels, over all groups */
    int64_t channel;   /* over all groups; in w, within a group */
    int64_t space[3];
} aw_conv_view;

typedef struct aw_conv_spec {
    aw_problem base; /* its operands are the caller's, by aw_conv_operand */

    /* As the caller put it, with defaults filled in: for spelling it and for the reference. */
    aw_conv_desc given;
    aw_conv_pass given_pass;

    /* A bias gradient sums y into bias: it has one group, and neither x nor w. */
    aw_conv_pass pass;
    int64_t batch; /* 0 reaches a solver only in weight and bias gradients, whose sums are then 0 */
    int64_t groups, in_channels, out_channels; /* x's and y's channels in one group */
    aw_conv_axis axis[3];
    aw_conv_view x, w, y;
    aw_dtype dtype; /* of the pass's inputs */
    bool tf32;      /* f32, and TF32 is allowed */

    /* The epilogue. Bias, residual and activation occur in forward passes and data gradients. */
    aw_conv_view bias, residual;
    aw_activation activation; /* int8 has only the identity and ReLU */
    double alpha, beta, leaky_slope;
} aw_conv_spec;

extern const aw_operator aw_conv_operator;

static inline const aw_conv_spec *aw_conv_of(const aw_problem *problem) {
    return (const aw_conv_spec *)problem;
}

static inline bool aw_conv_has(const aw_conv_view *view) {
    return view->place.slot != AW_SLOT_NONE;
}

/* Whether there is more to it than a convolution and its epilogue. Solvers meet only the rest: see
 * fusion/fusion.h. */
static inline bool aw_conv_is_fused(const aw_conv_spec *conv) {
    bool fused = conv->given.norm_groups || conv->given.input_activation || conv->given.upsample;
    for (int i = AW_CONV_OPERANDS; i < AW_CONV_FUSED_OPERANDS; i++)
        fused = fused || conv->base.operands[i].read || conv->base.operands[i].written;
    return fused;
}

static inline int64_t aw_conv_taps(const aw_conv_spec *conv) {
    return conv->axis[0].filter * conv->axis[1].filter * conv->axis[2].filter;
}

/* Positions in one sample of x, and of y. */
static inline int64_t aw_conv_in_pixels(const aw_conv_spec *conv) {
    return conv->axis[0].in * conv->axis[1].in * conv->axis[2].in;
}

static inline int64_t aw_conv_out_pixels(const aw_conv_spec *conv) {
    return conv->axis[0].out * conv->axis[1].out * conv->axis[2].out;
}

static inline bool aw_conv_pads_with_zeros(const aw_conv_spec *conv) {
    return !(conv->axis[0].pad_mode | conv->axis[1].pad_mode | conv->axis[2].pad_mode);
}

/* The multiply-adds of the direct method, in any of the three passes. */
static inline double aw_conv_products(const aw_conv_spec *conv) {
    return (double)(conv->batch * aw_conv_out_pixels(conv) * conv->groups * conv->out_channels) *
           (double)(conv->in_channels * aw_conv_taps(conv));
}

/* Where position `at` of the padded axis lies in x, or -1 for a zero. */
static inline int64_t aw_conv_source(const aw_conv_axis *axis, int64_t at) {
    if (at >= 0 && at < axis->in)
        return at;
    if (axis->pad_mode == AW_PAD_ZERO || at < -axis->pad_low || at >= axis->in + axis->pad_high)
        return -1;
    if (axis->pad_mode == AW_PAD_REFLECT)
        return at < 0 ? -at : 2 * (axis->in - 1) - at;
    if (axis->pad_mode == AW_PAD_REPLICATE)
        return at < 0 ? 0 : axis->in - 1;
    return at < 0 ? at + axis->in : at - axis->in;
}

/* Fills the solvers' form from base, given and given_pass, which have been checked. */
void aw_conv_normalize(aw_conv_spec *conv);

#endif
