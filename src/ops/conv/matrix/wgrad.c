/* The host's side of wgrad.cuh. */
#include "base/arithmetic.h"
#include "ops/conv/matrix/fold.h"
#include "ops/conv/matrix/scheme.h"
#include "ops/conv/matrix/wgrad_args.h"
#include "tile/divide.h"

static int64_t tap_rows(const aw_scheme *scheme) {
    return aw_round_up(scheme->conv->in_channels, aw_scheme_chunk(scheme));
}

bool aw_wgrad_prepare(aw_scheme *scheme) {
    const aw_conv_spec *conv = scheme->conv;
    bool chunks = scheme->variant.chunks;
    int64_t pixels = conv->batch * aw_conv_out_pixels(conv), pixel_stride = 0;
    scheme->a = aw_factor_x(conv);
    scheme->b = aw_factor_y(conv);
    bool planar = scheme->variant.planar;
    if (planar &&
        !(aw_scheme_reads_planes(scheme, &scheme->a) && aw_scheme_reads_planes(scheme, &scheme->b)))
        return false;
    scheme->repack_a = chunks && !planar && !aw_factor_in_chunks(&scheme->a);
    scheme->repack_b =
        chunks && !planar &&
        !(aw_factor_in_chunks(&scheme->b) && aw_factor_pixel_stride(&scheme->b, &pixel_stride));
    scheme->product = (aw_product){
        tap_rows(scheme) * aw_conv_taps(conv), conv->out_channels, 1, pixels, (double)pixels, 1};
    bool chunks_serve = pixels > 0;
    for (int i = 0; i < 3; i++)
        chunks_serve &= aw_axis_is_short(&conv->axis[i]);
    return !chunks || chunks_serve;
}

aw_status aw_wgrad_add(aw_program *program, const aw_scheme *scheme) {
    const aw_conv_spec *conv = scheme->conv;
    aw_wgrad_args args = {
        .tap_rows = aw_divisor64_of(tap_rows(scheme)),
        .channels = conv->in_channels,
        .pixels = scheme->product.depth,
    };
    for (int i = 0; i < 3; i++) {
        aw_conv_axis axis =
            scheme->repack_a ? aw_axis_with_padding_inside(&conv->axis[i]) : conv->axis[i];
        args.axis[i] = (aw_wgrad_axis_args){
            aw_divisor64_of(axis.out), aw_divisor64_of(axis.filter), axis.in,
            (int)axis.stride,          (int)axis.dilation,           (int)axis.pad_low,
            (int)axis.pad_mode};
    }
    aw_factor y = scheme->b;
    /* wgrad_chunks.cu steps through y by the inner stride alone. */
    if (scheme->variant.chunks && !scheme->variant.planar)
        aw_factor_pixel_stride(&scheme->b, &y.axis[AW_FACTOR_AXES - 1].stride);
    aw_step step = {.arguments = &args, .argument_bytes = sizeof args};
    aw_scheme_bind(scheme, &step, &args.x, &scheme->a);
    aw_scheme_bind(scheme, &step, &args.y, &y);
    return aw_product_add(program, scheme, &step, &args.product);
}
