#include "ops/conv/gpu/epilogue.h"

#include "base/tensor.h"

aw_conv_result aw_conv_result_of(const aw_conv_spec *conv) {
    const aw_conv_axis *axis = conv->axis;
    int64_t x_channels = conv->groups * conv->in_channels;
    int64_t y_channels = conv->groups * conv->out_channels;
    switch (conv->pass) {
    case AW_CONV_FORWARD:
        return (aw_conv_result){
            &conv->y, conv->batch, y_channels, {axis[0].out, axis[1].out, axis[2].out}};
    case AW_CONV_GRAD_INPUT:
        return (aw_conv_result){
            &conv->x, conv->batch, x_channels, {axis[0].in, axis[1].in, axis[2].in}};
    case AW_CONV_GRAD_WEIGHT:
        return (aw_conv_result){&conv->w,
                                y_channels,
                                conv->in_channels,
                                {axis[0].filter, axis[1].filter, axis[2].filter}};
    default:
        return (aw_conv_result){&conv->bias, 1, y_channels, {1, 1, 1}};
    }
}

aw_strides aw_strides_of(const aw_conv_view *view) {
    return (aw_strides){
        view->outer, view->channel, {view->space[0], view->space[1], view->space[2]}};
}

bool aw_view_has_channel_chunks(const aw_conv_view *view, int64_t channels) {
    int64_t steps = channels | view->outer | view->space[0] | view->space[1] | view->space[2];
    return view->channel == 1 && view->alignment >= AW_VECTOR_BYTES &&
           steps % (int64_t)(AW_VECTOR_BYTES / aw_dtype_size(view->dtype)) == 0;
}

bool aw_epilogue_has_channel_chunks(const aw_conv_spec *conv, int64_t channels) {
    return aw_view_has_channel_chunks(aw_conv_result_of(conv).view, channels) &&
           (!aw_conv_has(&conv->residual) || aw_view_has_channel_chunks(&conv->residual, channels));
}

static aw_scalar scalar_of(aw_dtype dtype, double value) {
    aw_scalar scalar = {.wide = 0};
    if (dtype == AW_F64)
        scalar.wide = value;
    else if (dtype == AW_I8)
        scalar.whole = (int)value;
    else
        scalar.single = (float)value;
    return scalar;
}

void aw_epilogue_bind(aw_step *step, aw_epilogue_args *epilogue, const aw_conv_spec *conv) {
    const aw_conv_view *output = aw_conv_result_of(conv).view;
    bool adds_bias = aw_conv_has(&conv->bias) && output != &conv->bias;
    *epilogue = (aw_epilogue_args){
        .output_strides = aw_strides_of(output),
        .residual_strides = aw_strides_of(&conv->residual),
        .bias_stride = conv->bias.channel,
        .alpha = scalar_of(conv->dtype, conv->alpha),
        .beta = scalar_of(conv->dtype, conv->beta),
        .leaky_slope = scalar_of(conv->dtype, conv->leaky_slope),
        .activation = conv->activation,
        .bias_is_f32 = conv->bias.dtype == AW_F32,
        .plain = !adds_bias && !aw_conv_has(&conv->residual) && conv->alpha == 1 &&
                 conv->beta == 0 && conv->activation == AW_IDENTITY,
    };
    aw_step_bind(step, &epilogue->output, output->place);
    if (adds_bias)
        aw_step_bind(step, &epilogue->bias, conv->bias.place);
    aw_step_bind(step, &epilogue->residual, conv->residual.place);
}
