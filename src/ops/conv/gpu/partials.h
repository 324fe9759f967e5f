/* Split reductions. Each split stores its accumulators in the workspace; a last step adds them in a
 * fixed order and applies the epilogue. For the three passes with a filter. */
#ifndef AW_OPS_CONV_GPU_PARTIALS_H
#define AW_OPS_CONV_GPU_PARTIALS_H

#include "ops/conv/gpu/epilogue.h"
#include "plan/solver.h"

/* Larger results fill a device without splitting, and would overflow HIP's grid. */
#define AW_PARTIALS_MAX_ELEMENTS (1 << 30)

typedef struct aw_partials {
    aw_conv_view view; /* of split 0: the result's extents, dense, channels last */
    int64_t pitch;     /* elements between splits, a multiple of 8 */
    int64_t splits;
} aw_partials;

/* Every element of every split must be written. */
aw_partials aw_partials_reserve(aw_program *program, const aw_conv_spec *conv, int64_t splits);

aw_status aw_partials_add_sum(aw_program *program, const aw_conv_spec *conv,
                              const aw_device_info *device, const aw_partials *partials);

/* Reserves, then adds `step` and the sum. `sums` and `pitch` are among the step's arguments. */
aw_status aw_partials_add_split(aw_program *program, const aw_conv_spec *conv,
                                const aw_device_info *device, int64_t splits, aw_step *step,
                                float **sums, long long *pitch);

/* What the sum adds to a run. */
double aw_partials_microseconds(const aw_conv_spec *conv, const aw_device_info *device,
                                int64_t splits);

/* The sum's kernel, for a solver's closed list. */
aw_kernel_spec aw_partials_kernel(aw_dtype dtype);

#endif
