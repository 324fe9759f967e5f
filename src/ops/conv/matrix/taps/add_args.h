/* The arguments of add.cu. */
#ifndef AW_OPS_CONV_MATRIX_TAPS_ADD_ARGS_H
#define AW_OPS_CONV_MATRIX_TAPS_ADD_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/divide_args.h"

#define AW_TAPS_THREADS 256

/* With q and r the quotient and remainder of o * down + start by `up`, output o meets the taps
 * r + j * up, at the positions q + j * step. */
typedef struct aw_taps_axis {
    aw_divisor outputs, up;
    int down, start, step, inputs, taps;
    int position_stride, tap_stride; /* in the products */
} aw_taps_axis;

typedef struct aw_taps_args {
    aw_epilogue_args epilogue;
    const void *products;
    aw_taps_axis axis[3];
    aw_divisor channels;
    int sample_stride, channel_stride;
    unsigned pixels; /* of the output, over all samples */
} aw_taps_args;

#endif
