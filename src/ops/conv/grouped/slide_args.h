/* What the sliding kernels are told. Along each axis, tap t of output o meets
 *
 *     input[(o * down + t * dilation - pad) / up]
 *
 * where that division is exact and the place exists, and zero elsewhere. A forward pass has its
 * stride in `down`. A data gradient has it in `up`, and takes the taps in reverse.
 */
#ifndef AW_OPS_CONV_GROUPED_SLIDE_ARGS_H
#define AW_OPS_CONV_GROUPED_SLIDE_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"

typedef struct aw_slide_axis {
    int in, out, filter;
    int down, up, dilation, pad;
} aw_slide_axis;

/* The filter, with its taps in that order. Strides are in elements. */
typedef struct aw_slide_filter {
    const void *weights;
    long long group, in, out, tap[3];
} aw_slide_filter;

typedef struct aw_slide_args {
    aw_slide_axis axis[3];
    const void *input;
    aw_strides input_strides;
    aw_slide_filter filter;
    aw_epilogue_args epilogue; /* a weight gradient only reads its `output` */

    /* A weight gradient's sums go to [block_y()][output channel][tap][input channel]. */
    float *partials;
    long long partial_pitch;
    int splits;
} aw_slide_args;

#endif
