/* Attention as its solvers see it. */
#ifndef AW_OPS_ATTENTION_ATTENTION_H
#define AW_OPS_ATTENTION_ATTENTION_H

#include "ops/common/loops.h"
#include "ops/common/spec.h"

typedef struct aw_attention_shape {
    aw_loops heads; /* over all the batch axes, with strides indexed by aw_attention_operand */
    int64_t queries, keys, width, value_width;
    aw_dtype dtype;
} aw_attention_shape;

aw_attention_shape aw_attention_shape_of(const aw_spec *spec);

extern const aw_solver aw_attention_cpu_blocks_solver, aw_attention_gpu_blocks_solver,
    aw_attention_fused_solver, aw_attention_hopper_solver;

#endif
