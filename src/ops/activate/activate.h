/* Activations as their solvers see them. */
#ifndef AW_OPS_ACTIVATE_ACTIVATE_H
#define AW_OPS_ACTIVATE_ACTIVATE_H

#include "ops/activate/curve_args.h"
#include "ops/common/loops.h"
#include "ops/common/spec.h"

/* out = the curve at `in`, or its slope there times dy. Strides are indexed by role. */
typedef struct aw_activate_shape {
    aw_curve_args curve;
    int operand[AW_ACTIVATE_ROLES]; /* of each role. The forward pass's dy is absent */
    aw_loops loops;
} aw_activate_shape;

aw_activate_shape aw_activate_shape_of(const aw_spec *spec);

/* The elements that the pass reads and writes. */
double aw_activate_traffic(const aw_spec *spec);

aw_expected aw_activate_reference(const aw_problem *problem, uint64_t seed, const int64_t *index);

extern const aw_solver aw_activate_cpu_solver, aw_activate_gpu_solver;

#endif
