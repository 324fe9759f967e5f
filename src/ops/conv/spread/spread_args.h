/* The arguments of spread.cu. Both tensors are dense and channels first. */
#ifndef AW_OPS_CONV_SPREAD_SPREAD_ARGS_H
#define AW_OPS_CONV_SPREAD_SPREAD_ARGS_H

#include "tile/divide_args.h"

#define AW_SPREAD_THREADS 256

typedef struct aw_spread_args {
    const void *compact;
    void *output;
    unsigned chunks;     /* of the output */
    aw_divisor sides[3]; /* the output's depth and height, and half of its width */
    unsigned compact_sides[2];
    int shifts[2]; /* of the strides along the depth and the height */
} aw_spread_args;

#endif
