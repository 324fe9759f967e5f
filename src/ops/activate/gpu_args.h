/* The arguments of the activations' kernel. */
#ifndef AW_OPS_ACTIVATE_GPU_ARGS_H
#define AW_OPS_ACTIVATE_GPU_ARGS_H

#include "ops/activate/curve_args.h"
#include "ops/common/walk_args.h"

/* The runs that a thread takes. */
#define AW_ACTIVATE_RUNS 2

typedef struct aw_activate_args {
    void *tensor[AW_ACTIVATE_ROLES];
    aw_walk walk; /* a turn for each run */
    aw_curve_args curve;
    int dtype;
} aw_activate_args;

#endif
