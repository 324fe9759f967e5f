/* Softmax as its solvers see it. */
#ifndef AW_OPS_SOFTMAX_SOFTMAX_H
#define AW_OPS_SOFTMAX_SOFTMAX_H

#include "ops/common/loops.h"
#include "ops/common/spec.h"

/* Strides are indexed by aw_softmax_operand. */
typedef struct aw_softmax_shape {
    aw_loop columns;
    aw_loops rows;
} aw_softmax_shape;

aw_softmax_shape aw_softmax_shape_of(const aw_spec *spec);

extern const aw_solver aw_softmax_cpu_solver, aw_softmax_gpu_solver;

#endif
