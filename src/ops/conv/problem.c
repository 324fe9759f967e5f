#include "ops/conv/problem.h"

#include "base/tensor.h"

enum { LONGEST_MERGED_AXIS = 1 << 30 };

static aw_conv_view view_of(const aw_conv_spec *conv, aw_conv_operand index) {
    const aw_operand *operand = &conv->base.operands[index];
    const aw_tensor_desc *tensor = &operand->tensor;
    aw_conv_view view = {0};
    if (!operand->read && !operand->written)
        return view;
    view.place.slot = AW_SLOT_OPERAND + index;
    view.dtype = tensor->dtype;
    view.alignment = (int32_t)tensor->alignment;
    int channel = tensor->rank > 1;
    view.outer = channel ? tensor->strides[0] : 0;
    view.channel = tensor->shape[channel] > 1 ? tensor->strides[channel] : 1;
    for (int i = 2; i < tensor->rank; i++)
        view.space[i + 3 - tensor->rank] = tensor->strides[i];
    return view;
}

static void flip_filter(aw_conv_spec *conv) {
    aw_conv_view *w = &conv->w;
    for (int i = 0; i < 3; i++) {
        w->place.offset +=
            (conv->axis[i].filter - 1) * w->space[i] * (int64_t)aw_dtype_size(w->dtype);
        w->space[i] = -w->space[i];
    }
    int64_t bits = w->place.offset | w->alignment;
    w->alignment = (int32_t)(bits & -bits);
}

static const aw_conv_axis trivial_axis = {1, 1, 1, 1, 1, 0, 0, AW_PAD_ZERO};

static bool pointwise(const aw_conv_axis *axis) {
    return axis->filter == 1 && axis->stride == 1 && !axis->pad_low && !axis->pad_high &&
           axis->in == axis->out;
}

/* Moves the axes before `at` one place inwards, over it. */
static void remove_axis(aw_conv_spec *conv, int at) {
    aw_conv_view *views[] = {&conv->x, &conv->w, &conv->y, &conv->residual};
    for (int i = at; i >= 0; i--) {
        conv->axis[i] = i ? conv->axis[i - 1] : trivial_axis;
        for (int v = 0; v < AW_COUNT(views); v++)
            views[v]->space[i] = i ? views[v]->space[i - 1] : 0;
    }
}

/* Whether axis `at` and the next are one pointwise run in every tensor. */
static bool mergeable(const aw_conv_spec *conv, int at) {
    const aw_conv_axis *outer = &conv->axis[at], *inner = outer + 1;
    const aw_conv_view *views[] = {&conv->x, &conv->y, &conv->residual};
    bool merge =
        pointwise(outer) && pointwise(inner) && outer->in * inner->in <= LONGEST_MERGED_AXIS;
    for (int v = 0; v < AW_COUNT(views) && merge; v++)
        merge = views[v]->space[at] == views[v]->space[at + 1] * inner->in;
    return merge;
}

/* Drops axes of size 1 and joins pointwise ones, so that solvers see the longest inner axis. */
static void simplify_axes(aw_conv_spec *conv) {
    for (int at = 1; at < 3; at++) {
        if (pointwise(&conv->axis[at]) && conv->axis[at].in == 1) {
            remove_axis(conv, at);
        } else if (mergeable(conv, at - 1)) {
            conv->axis[at].in = conv->axis[at].out *= conv->axis[at - 1].in;
            remove_axis(conv, at - 1);
        }
    }
}

void aw_conv_normalize(aw_conv_spec *conv) {
    const aw_conv_desc *given = &conv->given;
    bool sums_bias = conv->given_pass == AW_CONV_GRAD_BIAS;
    bool swap = given->transposed && !sums_bias;
    aw_conv_operand x_index = swap ? AW_CONV_Y : AW_CONV_X, y_index = swap ? AW_CONV_X : AW_CONV_Y;
    const aw_tensor_desc *y = &conv->base.operands[y_index].tensor;
    const aw_tensor_desc *x = sums_bias ? y : &conv->base.operands[x_index].tensor;
    const aw_tensor_desc *w = &conv->base.operands[AW_CONV_W].tensor;

    conv->pass = conv->given_pass;
    if (swap && conv->pass != AW_CONV_GRAD_WEIGHT)
        conv->pass = conv->pass == AW_CONV_FORWARD ? AW_CONV_GRAD_INPUT : AW_CONV_FORWARD;
    conv->batch = y->shape[0];
    conv->groups = sums_bias ? 1 : given->groups;
    conv->in_channels = sums_bias ? 1 : x->shape[1] / conv->groups;
    conv->out_channels = y->shape[1] / conv->groups;
    for (int i = 0; i < 3; i++)
        conv->axis[i] = trivial_axis;
    for (int i = 0; i < y->rank - 2; i++) {
        aw_conv_axis *axis = &conv->axis[i + 5 - y->rank];
        axis->in = x->shape[2 + i];
        axis->out = y->shape[2 + i];
        if (sums_bias)
            continue;
        axis->filter = w->shape[2 + i];
        axis->stride = given->stride[i];
        axis->dilation = axis->filter > 1 ? given->dilation[i] : 1;
        axis->pad_low = given->pad_low[i];
        axis->pad_high = given->pad_high[i];
        axis->pad_mode = axis->pad_low || axis->pad_high ? given->pad_mode[i] : AW_PAD_ZERO;
    }
    conv->x = view_of(conv, x_index);
    conv->w = view_of(conv, AW_CONV_W);
    conv->y = view_of(conv, y_index);
    conv->bias = view_of(conv, AW_CONV_BIAS);
    conv->residual = view_of(conv, AW_CONV_RESIDUAL);
    conv->dtype = sums_bias ? y->dtype : w->dtype;
    conv->tf32 = given->allow_tf32 && conv->dtype == AW_F32;
    conv->activation = given->activation;
    conv->alpha = given->alpha;
    conv->beta = given->beta;
    conv->leaky_slope = given->leaky_slope;
    if (given->flip_filter && !sums_bias)
        flip_filter(conv);
    simplify_axes(conv);
}
