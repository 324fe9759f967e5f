/* The arguments of the softmax kernel. Arrays are indexed by aw_softmax_operand. */
#ifndef AW_OPS_SOFTMAX_GPU_ARGS_H
#define AW_OPS_SOFTMAX_GPU_ARGS_H

#include "ops/common/walk_args.h"

/* The runs that a thread has in flight. */
#define AW_SOFTMAX_LOADS 4

typedef struct aw_softmax_args {
    void *base[2];
    int dtype[2];
    long long stride[2];
    aw_walk rows;
    long long columns;
    long long run_columns; /* the first ones, which are whole runs in both tensors */
    int team_shift;        /* a row has 1 << team_shift neighbouring threads */
    float rate;            /* the scale, for powers of 2 */
    float total;
} aw_softmax_args;

#endif
