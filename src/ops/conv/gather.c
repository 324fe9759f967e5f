#include "ops/conv/gather.h"

#include "base/arithmetic.h"

aw_gather aw_gather_of(const aw_conv_spec *conv) {
    bool forward = conv->pass == AW_CONV_FORWARD;
    aw_gather gather = {
        .input = forward ? &conv->x : &conv->y,
        .output = forward ? &conv->y : &conv->x,
        .in_channels = forward ? conv->in_channels : conv->out_channels,
        .out_channels = forward ? conv->out_channels : conv->in_channels,
        .w_group = conv->out_channels * conv->w.outer,
        .w_in = forward ? conv->w.channel : conv->w.outer,
        .w_out = forward ? conv->w.outer : conv->w.channel,
    };
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        gather.in_size[i] = forward ? axis->in : axis->out;
        gather.out_size[i] = forward ? axis->out : axis->in;
        gather.phases[i] = forward ? 1 : aw_min(axis->stride, axis->in);
    }
    return gather;
}

aw_gather_axis aw_gather_phase(const aw_conv_spec *conv, int index, int64_t phase) {
    const aw_conv_axis *axis = &conv->axis[index];
    if (conv->pass == AW_CONV_FORWARD)
        return (aw_gather_axis){.outputs = axis->out,
                                .out_step = 1,
                                .taps = axis->filter,
                                .tap_step = 1,
                                .in_start = -axis->pad_low,
                                .in_step = axis->stride,
                                .in_tap_step = axis->dilation};

    /* x[phase] meets tap t where the stride divides phase + pad_low - t * dilation. Such taps recur
     * with a period; they are taken last first, so that the input position rises. */
    int64_t common = aw_gcd(axis->stride, axis->dilation), period = axis->stride / common;
    aw_gather_axis gather = {.outputs = aw_ceil_div(axis->in - phase, axis->stride),
                             .out_start = phase,
                             .out_step = axis->stride,
                             .tap_step = -period,
                             .in_step = 1,
                             .in_tap_step = axis->dilation / common};
    for (int64_t last = axis->filter - 1; last >= aw_max(axis->filter - period, 0); last--) {
        int64_t position = phase + axis->pad_low - last * axis->dilation;
        if (position % axis->stride == 0) {
            gather.taps = last / period + 1;
            gather.tap_start = last;
            gather.in_start = position / axis->stride;
            break;
        }
    }
    return gather;
}
