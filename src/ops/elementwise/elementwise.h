/* The element-wise operator as its solvers see it. */
#ifndef AW_OPS_ELEMENTWISE_ELEMENTWISE_H
#define AW_OPS_ELEMENTWISE_ELEMENTWISE_H

#include "ops/common/loops.h"
#include "ops/common/spec.h"

/* The loops over y, in its order, with strides indexed by aw_elementwise_operand. An upsampled axis
 * is two loops, in the inner of which x stands still. */
aw_loops aw_elementwise_loops(const aw_spec *spec);

extern const aw_solver aw_elementwise_cpu_solver, aw_elementwise_gpu_solver;

#endif
