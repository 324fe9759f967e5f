/* Group norm as its solvers see it. They work in up to three steps:
 *
 *     measure   x to moments of its parts, as triples of f32: count, mean, variance
 *     merge     those, or the caller's, to statistics or to each channel's coefficients
 *     apply     y = activation((x - mean) * scale + shift)
 *
 * Coefficients are f32 of shape [3, samples, channels]: the means, the scales and the shifts.
 */
#ifndef AW_OPS_NORM_NORM_H
#define AW_OPS_NORM_NORM_H

#include "ops/common/loops.h"
#include "ops/common/spec.h"

/* Strides are indexed by AW_GROUP_NORM_X and AW_GROUP_NORM_Y. */
typedef struct aw_norm_shape {
    aw_loop samples, channels;
    aw_loops positions;
    int64_t groups, group_channels;
} aw_norm_shape;

aw_norm_shape aw_norm_shape_of(const aw_spec *spec);

/* The elements that the pass reads and writes, over all its steps. */
double aw_norm_traffic(const aw_spec *spec);

typedef struct aw_norm_moments {
    double count, mean, variance;
} aw_norm_moments;

/* In fp64, of the random parts in an operand of any problem. */
aw_norm_moments aw_norm_reference_merge(const aw_problem *problem, uint64_t seed, int operand,
                                        int64_t sample, int64_t group);

aw_expected aw_norm_reference(const aw_problem *problem, uint64_t seed, const int64_t *index);
double aw_norm_reference_operations(const aw_problem *problem);

extern const aw_solver aw_norm_cpu_solver, aw_norm_gpu_solver;

#endif
