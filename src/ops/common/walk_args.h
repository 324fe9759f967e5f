/* aw_loops, as a kernel takes them. */
#ifndef AW_OPS_COMMON_WALK_ARGS_H
#define AW_OPS_COMMON_WALK_ARGS_H

#include "tile/divide_args.h"

#define AW_WALK_LOOPS 8
#define AW_WALK_TENSORS 4

/* The elements in a run: whole chunks in every type. */
#define AW_RUN 8

/* The threads in a block of every memory-bound kernel. */
#define AW_PASS_THREADS 256

/* Blocks in a row of the grid. HIP counts a row's threads in 32 bits. */
#define AW_GRID_WIDTH (1 << 20)

typedef struct aw_walk_loop {
    aw_divisor64 size;
    long long stride[AW_WALK_TENSORS];
} aw_walk_loop;

typedef struct aw_walk {
    long long turns;
    int inner_count;
    aw_walk_loop inner[AW_WALK_LOOPS - 1];
    long long outer_stride[AW_WALK_TENSORS];
} aw_walk;

#endif
