/* The arguments of the element-wise kernel. Arrays are indexed by aw_elementwise_operand. */
#ifndef AW_OPS_ELEMENTWISE_GPU_ARGS_H
#define AW_OPS_ELEMENTWISE_GPU_ARGS_H

#include "ops/common/walk_args.h"

/* The runs that a thread takes. */
#define AW_MAP_RUNS 4

typedef struct aw_map_tensor {
    void *base;
    int dtype;
    int whole;             /* a run is adjacent and aligned */
    long long lane_stride; /* otherwise, between its elements */
    long long run_stride;  /* between a thread's runs */
} aw_map_tensor;

typedef struct aw_map_args {
    aw_map_tensor tensor[AW_WALK_TENSORS];
    aw_walk walk; /* a turn for each thread */

    /* One loop of the walk is a fraction of its true size, and a thread's runs lie that far apart.
     */
    int cut_loop;
    long long cut_size, true_size;

    int activation, limit;
    float alpha, beta, shift, leaky_slope, low, high;
} aw_map_args;

#endif
