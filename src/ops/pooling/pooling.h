/* Pooling as its solvers see it: with three axes of space, of which the outer ones may be 1. */
#ifndef AW_OPS_POOLING_POOLING_H
#define AW_OPS_POOLING_POOLING_H

#include "ops/common/spec.h"
#include "ops/pooling/shape_args.h"

/* Where a window takes in whole rows that follow one another in memory, they become one row. */
aw_pooling_shape aw_pooling_shape_of(const aw_spec *spec);

aw_expected aw_pooling_reference(const aw_problem *problem, uint64_t seed, int output,
                                 const int64_t *index);

extern const aw_solver aw_pooling_cpu_solver, aw_pooling_gpu_solver;

#endif
