/* The host's side of gather.cuh. */
#include "ops/conv/gather.h"

#include "base/arithmetic.h"
#include "ops/conv/matrix/fold.h"
#include "ops/conv/matrix/gather_args.h"
#include "ops/conv/matrix/scheme.h"
#include "tile/divide.h"

enum { RANGE_WORD_BITS = 31 };

/* An axis of one phase, whose outputs meet every tap in order. */
static aw_gather_axis_args plain_axis(const aw_conv_axis *axis, int64_t in_size, int64_t out_size) {
    aw_divisor64 one = aw_divisor64_of(1);
    return (aw_gather_axis_args){
        .outputs = aw_divisor64_of(out_size),
        .taps = {aw_divisor64_of(axis->filter)},
        .phases = one,
        .period = one,
        .tap_step = aw_divisor64_of(axis->dilation),
        .spacing = one,
        .in_size = in_size,
        .out_size = out_size,
        .in_step = 1,
        .w_step = 1,
        .fold = {.images = 1},
    };
}

static aw_gather_axis_args forward_axis(const aw_conv_axis *axis) {
    aw_gather_axis_args args = plain_axis(axis, axis->in, axis->out);
    args.in_start = -axis->pad_low;
    args.in_step = (int)axis->stride;
    args.source_mode = (int)axis->pad_mode;
    return args;
}

/* Each element of x tries every tap, last first, and keeps those that land on an element of y. */
static aw_gather_axis_args unphased_axis(const aw_conv_axis *axis) {
    aw_gather_axis_args args = plain_axis(axis, axis->out, axis->in);
    args.in_start = axis->pad_low - (axis->filter - 1) * axis->dilation;
    args.spacing = aw_divisor64_of(axis->stride);
    args.w_step = -1;
    args.fold = aw_fold_of(axis);
    return args;
}

/* The phase whose first tap is t holds the elements q * stride + t * dilation - pad_low of x, for
 * whole q; its tap t + u * period meets element q - u * tap_step of y. Taps go last first. */
static aw_gather_axis_args phased_axis(const aw_conv_axis *axis) {
    int64_t common = aw_gcd(axis->stride, axis->dilation), period = axis->stride / common;
    int64_t taps = aw_ceil_div(axis->filter, period), tap_step = axis->dilation / common;
    int64_t first_q = aw_ceil_div(axis->pad_low, axis->stride);
    aw_gather_axis_args args = plain_axis(axis, axis->out, axis->in);
    args.outputs = aw_divisor64_of(aw_ceil_div(axis->in, axis->stride));
    args.taps[0] = aw_divisor64_of(taps);
    args.taps[1] = aw_divisor64_of(aw_max(taps - 1, 1));
    args.long_phases = (int)(axis->filter - (taps - 1) * period);
    args.phases = aw_divisor64_of(axis->stride);
    args.period = aw_divisor64_of(period);
    args.tap_step = aw_divisor64_of(tap_step);
    args.dilation = (int)axis->dilation;
    args.origin = (int)(first_q * axis->stride - axis->pad_low);
    args.in_start = first_q - (taps - 1) * tap_step;
    args.w_step = -period;
    return args;
}

/* w_step counts taps here. Phases do not suit folding, whose images of one element lie in different
 * ones, nor a stride so long that most would be empty. */
static aw_gather_axis_args axis_args(const aw_scheme *scheme, int index) {
    aw_conv_axis axis = scheme->conv->axis[index];
    bool forward = scheme->conv->pass == AW_CONV_FORWARD;
    if (forward ? scheme->repack_a : scheme->folds_after)
        axis = aw_axis_with_padding_inside(&axis);
    if (forward)
        return forward_axis(&axis);
    bool phased = axis.pad_mode == AW_PAD_ZERO && axis.stride <= 8 * axis.in;
    return phased ? phased_axis(&axis) : unphased_axis(&axis);
}

static int range_bits(const aw_gather_axis_args *axis) {
    return (int)axis->taps[0].shift + 1;
}

/* A chunk lies within one tap, and so does a whole step of the element kernel. */
static int64_t tap_depth(const aw_scheme *scheme) {
    return aw_round_up(scheme->a.channels,
                       scheme->variant.chunks ? aw_scheme_chunk(scheme) : aw_scheme_step(scheme));
}

bool aw_gather_prepare(aw_scheme *scheme) {
    const aw_conv_spec *conv = scheme->conv;
    bool forward = conv->pass == AW_CONV_FORWARD, chunks = scheme->variant.chunks;
    scheme->a = forward ? aw_factor_x(conv) : aw_factor_y(conv);
    scheme->b = aw_factor_w(conv);
    if (scheme->variant.planar && !aw_scheme_reads_planes(scheme, &scheme->a))
        return false;
    scheme->repack_a = chunks && !scheme->variant.planar && !aw_factor_in_chunks(&scheme->a);
    scheme->repack_b = (chunks || scheme->repack_b) && !aw_factor_in_chunks(&scheme->b);
    scheme->folds_after = chunks && !forward && !aw_conv_pads_with_zeros(conv);

    aw_product *product = &scheme->product;
    int64_t channels = tap_depth(scheme);
    *product = (aw_product){conv->batch, scheme->b.axis[AW_FACTOR_OUTER].size,          1,
                            channels,    (double)channels * (double)aw_conv_taps(conv), 1};
    bool chunks_serve = !scheme->folds_after || aw_fold_fits(conv);
    int bits = 0;
    for (int i = 0; i < 3; i++) {
        if (chunks && !aw_axis_is_short(&conv->axis[i]))
            return false;
        aw_gather_axis_args axis = axis_args(scheme, i);
        product->rows *= (int64_t)axis.outputs.value;
        product->phases *= (int64_t)axis.phases.value;
        product->depth *= (int64_t)axis.taps[0].value;
        product->mean_depth /= (double)axis.phases.value;
        product->images *= axis.fold.images;
        bits += 2 * range_bits(&axis);
        chunks_serve &= axis.spacing.value == 1;
    }
    return !chunks || (chunks_serve && bits <= RANGE_WORD_BITS);
}

aw_status aw_gather_add(aw_program *program, const aw_scheme *scheme) {
    int64_t chunk = aw_scheme_chunk(scheme), unit = scheme->variant.chunks ? chunk : 1;
    aw_gather_args args = {
        .tap_chunks = aw_divisor64_of(tap_depth(scheme) / chunk),
        .channels = scheme->a.channels,
        .weights_chunked = aw_factor_in_chunks(&scheme->b),
    };
    aw_factor weights = scheme->b;
    for (int i = 0, shift = 0; i < 3; i++) {
        aw_gather_axis_args *axis = &args.axis[i];
        *axis = axis_args(scheme, i);
        int64_t tap_stride = weights.axis[AW_FACTOR_SPACE + i].stride;
        if (axis->w_step < 0)
            weights.place.offset -= ((int64_t)axis->taps[0].value - 1) * axis->w_step * tap_stride *
                                    (int64_t)aw_dtype_size(weights.dtype);
        axis->w_phase_step = tap_stride / unit;
        axis->w_step *= axis->w_phase_step;
        axis->range_shift = shift;
        axis->range_bits = range_bits(axis);
        shift += 2 * axis->range_bits;
    }
    aw_step step = {.arguments = &args, .argument_bytes = sizeof args};
    aw_scheme_bind(scheme, &step, &args.input, &scheme->a);
    aw_factor_bind(&step, &args.weights, &weights, unit);
    return aw_product_add(program, scheme, &step, &args.product);
}
