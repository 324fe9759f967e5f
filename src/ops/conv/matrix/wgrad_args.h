/* The arguments of the weight gradient. */
#ifndef AW_OPS_CONV_MATRIX_WGRAD_ARGS_H
#define AW_OPS_CONV_MATRIX_WGRAD_ARGS_H

#include "ops/conv/matrix/product_args.h"

typedef struct aw_wgrad_axis_args {
    aw_divisor64 outputs, taps;
    long long in_size;
    int stride, dilation, pad_low, pad_mode;
} aw_wgrad_axis_args;

typedef struct aw_wgrad_args {
    aw_product_args product;
    aw_factor_args x, y;
    aw_wgrad_axis_args axis[3];
    aw_divisor64 tap_rows; /* x's channels, rounded up to whole chunks */
    long long channels, pixels;
} aw_wgrad_args;

#endif
