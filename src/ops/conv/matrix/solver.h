/* The matrix solver, for solvers that are built on its products. */
#ifndef AW_OPS_CONV_MATRIX_SOLVER_H
#define AW_OPS_CONV_MATRIX_SOLVER_H

#include "ops/conv/problem.h"
#include "plan/solver.h"

#define AW_MATRIX_PARAMETERS                                                                       \
    { "chunks", "rows", "columns", "splits", "pack" }

/* The first two read only the solvers' form of a problem. */
void aw_matrix_offer(const aw_conv_spec *conv, const aw_device_info *device, bool only_chunks,
                     aw_offers *offers);
aw_status aw_matrix_build(const aw_conv_spec *conv, const aw_device_info *device,
                          const aw_config *config, aw_program *program);
aw_status aw_matrix_kernels(const aw_device_info *device, aw_dtype dtype, bool tf32,
                            aw_kernel_visitor visit, void *context);

#endif
