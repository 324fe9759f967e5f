#include "ops/conv/matrix/fold.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/matrix/fold_args.h"
#include "tile/divide.h"

aw_fold aw_fold_of(const aw_conv_axis *axis) {
    int64_t most = axis->pad_mode == AW_PAD_REPLICATE ? INT32_MAX : axis->pad_mode != AW_PAD_ZERO;
    int64_t low = aw_min(axis->pad_low, most), high = aw_min(axis->pad_high, most);
    return (aw_fold){(int)axis->pad_mode, (int)axis->pad_low, (int)axis->pad_high,
                     (unsigned)(1 + low + high), (unsigned)low};
}

aw_conv_axis aw_axis_with_padding_inside(const aw_conv_axis *axis) {
    if (axis->pad_mode == AW_PAD_ZERO)
        return *axis;
    return (aw_conv_axis){axis->pad_low + axis->in + axis->pad_high, axis->out, axis->filter,
                          axis->stride, axis->dilation};
}

bool aw_fold_fits(const aw_conv_spec *conv) {
    double elements = (double)(conv->batch * conv->groups * conv->in_channels);
    for (int i = 0; i < 3; i++)
        elements *= (double)aw_axis_with_padding_inside(&conv->axis[i]).in;
    return elements <= INT32_MAX;
}

/* The accumulators are laid out as x is, so that the fold's loads and stores both coalesce. */
static bool channels_last(const aw_conv_spec *conv) {
    return conv->x.channel == 1;
}

aw_conv_result aw_fold_reserve(aw_program *program, const aw_conv_spec *conv,
                               aw_conv_view *padded) {
    aw_conv_result result = aw_conv_result_of(conv);
    result.view = padded;
    *padded = (aw_conv_view){.dtype = aw_accumulator_of(conv->dtype), .alignment = AW_VECTOR_BYTES};
    int64_t stride = channels_last(conv) ? result.channels : 1;
    for (int i = 2; i >= 0; i--) {
        result.space[i] = aw_axis_with_padding_inside(&conv->axis[i]).in;
        padded->space[i] = stride;
        stride *= result.space[i];
    }
    padded->channel = channels_last(conv) ? 1 : stride;
    padded->outer = channels_last(conv) ? stride : stride * result.channels;
    padded->place = aw_program_workspace(program, aw_conv_result_elements(&result) *
                                                      (int64_t)aw_dtype_size(padded->dtype));
    return result;
}

aw_kernel_spec aw_fold_kernel(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/matrix/fold.cu", "fold_padding"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    return kernel;
}

aw_status aw_fold_add(aw_program *program, const aw_conv_spec *conv, const aw_conv_view *padded) {
    aw_conv_result x = aw_conv_result_of(conv);
    aw_fold_args args = {
        .padded_strides = aw_strides_of(padded),
        .inner_channels = aw_divisor_of(channels_last(conv) ? x.channels : 1),
        .outer_channels = aw_divisor_of(channels_last(conv) ? 1 : x.channels),
        .elements = (unsigned)aw_conv_result_elements(&x),
    };
    aw_place first = padded->place;
    for (int i = 0; i < 3; i++) {
        args.space[i] = aw_divisor_of(x.space[i]);
        args.fold[i] = aw_fold_of(&conv->axis[i]);
        if (conv->axis[i].pad_mode != AW_PAD_ZERO)
            first.offset +=
                conv->axis[i].pad_low * padded->space[i] * (int64_t)aw_dtype_size(padded->dtype);
    }
    aw_step step = {
        .kernel = aw_fold_kernel(conv->dtype),
        .shape = {.grid = {(uint32_t)aw_ceil_div(args.elements, AW_FOLD_THREADS), 1, 1},
                  .threads = AW_FOLD_THREADS,
                  .early_start = true},
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    aw_epilogue_bind(&step, &args.epilogue, conv);
    aw_step_bind(&step, &args.padded, first);
    return aw_program_add(program, &step);
}
