/* Batch norm as its solvers see it: a group norm of one sample, whose positions include the batch.
 *
 *     measure      x to moments of its parts, unless statistics are given
 *     prepare      those to each channel's coefficients, and to the saved and running statistics
 *     apply        y = (x - mean) * gain + shift
 *
 * The backward pass has three more steps in place of the last:
 *
 *     sum          dy, and dy * (x - mean), over each part
 *     conclude     those to dweight, dbias, and the remaining coefficients
 *     distribute   dx = dy * gain + (x - mean) * slope + shift
 */
#ifndef AW_OPS_BATCH_NORM_BATCH_NORM_H
#define AW_OPS_BATCH_NORM_BATCH_NORM_H

#include "ops/batch_norm/channel_args.h"
#include "ops/norm/norm.h"

/* Strides are x's, those of y or dx, and dy's. */
aw_norm_shape aw_batch_norm_shape_of(const aw_spec *spec);

/* Whether the pass finds the statistics of x. */
bool aw_batch_norm_measures(const aw_spec *spec);

/* The elements that the pass reads and writes, over all its steps. */
double aw_batch_norm_traffic(const aw_spec *spec);

/* Fills in what does not depend on the solver, and binds the vectors. `args` is in the step's. */
void aw_batch_norm_bind(aw_step *step, aw_channel_args *args, const aw_spec *spec);

aw_expected aw_batch_norm_reference(const aw_problem *problem, uint64_t seed, int output,
                                    const int64_t *index);

extern const aw_solver aw_batch_norm_cpu_solver, aw_batch_norm_gpu_solver;

#endif
