/* The arguments of pooling's kernels. A turn is a thread's work, or a team's. */
#ifndef AW_OPS_POOLING_GPU_ARGS_H
#define AW_OPS_POOLING_GPU_ARGS_H

#include "ops/common/walk_args.h"
#include "ops/pooling/shape_args.h"

/* The rows of x in a thread's tile, and its columns where the channels are a run. */
#define AW_POOLING_TILE 2

/* The chunks that a thread has in flight where the windows are planes. */
#define AW_POOLING_PLANE_CHUNKS 4

typedef struct aw_pooling_args {
    void *x, *y, *indices;
    aw_pooling_shape shape;
    long long turns;
    aw_divisor64 channel_turns, axis_turns[3];
    aw_divisor stride[3], volume;
    int channels_inside; /* neighbouring turns are neighbouring channels, and not positions */
    int team_shift;      /* a team is 2 to this power threads */
} aw_pooling_args;

#endif
