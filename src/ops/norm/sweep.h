/* The host's side of sweep.cuh, for group norm and batch norm. */
#ifndef AW_OPS_NORM_SWEEP_H
#define AW_OPS_NORM_SWEEP_H

#include "ops/norm/gpu_args.h"
#include "ops/norm/norm.h"

enum { AW_TRIPLE_BYTES = 3 * sizeof(float) };

/* The shape, with `positions` and `tracks` counted in runs. */
typedef struct aw_norm_sweep {
    aw_norm_shape shape;
    aw_loop tracks;
    int width;
    bool across_channels;
    aw_dtype dtype;
} aw_norm_sweep;

/* With single elements where runs are not possible. Absent tensors are NULL. */
aw_norm_sweep aw_norm_sweep_of(aw_norm_shape shape,
                               const aw_tensor_desc *const tensors[AW_SWEEP_TENSORS], int width);

/* For about so many blocks. */
aw_norm_sweep_args aw_norm_share_out(const aw_norm_sweep *plan, int64_t blocks);

typedef struct aw_sweep_kernel {
    const char *file, *entry;
    int shared_floats; /* for each element of each thread's run */
} aw_sweep_kernel;

extern const aw_sweep_kernel aw_norm_measure, aw_norm_apply;

typedef struct aw_sweep_places {
    aw_place x, y, dy, moments, coefficients;
} aw_sweep_places;

aw_status aw_norm_add_sweep(aw_program *program, aw_sweep_kernel kernel, const aw_norm_sweep *plan,
                            aw_norm_sweep_args args, const aw_sweep_places *places);

/* Visits each variant. */
aw_status aw_norm_visit_sweeps(aw_sweep_kernel kernel, aw_kernel_visitor visit, void *context);

#endif
