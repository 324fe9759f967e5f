/* The arguments of pooling's kernels. A turn is a run of the tensor that is written. */
#ifndef AW_OPS_POOLING_GPU_ARGS_H
#define AW_OPS_POOLING_GPU_ARGS_H

#include "ops/common/walk_args.h"
#include "ops/pooling/shape_args.h"

typedef struct aw_pooling_args {
    void *x, *y, *indices;
    aw_pooling_shape shape;
    long long turns;
    aw_divisor64 channel_turns, axis_turns[3];
    aw_divisor stride[3];
    int channels_inside; /* neighbouring turns are neighbouring channels, and not positions */
    int team_shift;      /* forward.cu: 2 to this power threads share each row of a window */
} aw_pooling_args;

#endif
