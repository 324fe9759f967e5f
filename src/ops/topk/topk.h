/* Top-k as its solvers see it. */
#ifndef AW_OPS_TOPK_TOPK_H
#define AW_OPS_TOPK_TOPK_H

#include "ops/common/loops.h"
#include "ops/common/spec.h"

/* Strides are indexed by aw_topk_operand. */
typedef struct aw_topk_shape {
    aw_loop columns; /* x's */
    aw_loops rows;
    int64_t k;
} aw_topk_shape;

aw_topk_shape aw_topk_shape_of(const aw_spec *spec);

aw_expected aw_topk_reference(const aw_problem *problem, uint64_t seed, int output,
                              const int64_t *index);

extern const aw_solver aw_topk_cpu_solver, aw_topk_wave_solver, aw_topk_block_solver,
    aw_topk_grid_solver;

#endif
