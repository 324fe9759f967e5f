/* The way from a block of sums to the tensor: the epilogue, then one converting copy. */
#ifndef AW_OPS_CONV_CPU_FINISH_H
#define AW_OPS_CONV_CPU_FINISH_H

#include "ops/conv/cpu/job.h"

/* Equal regions of the tensor that is written and of the epilogue's two. */
typedef struct aw_target {
    aw_block output, bias, residual;
} aw_target;

aw_target aw_target_of(const aw_cpu_job *job, const aw_block *tensor, const aw_region *region);
void aw_target_narrow(aw_target *target, int dim, int64_t begin, int64_t count, int64_t step);

/* Whether sums along `lanes` may be kept in the output itself. */
bool aw_sums_fit_output(const aw_conv_spec *conv, const aw_cpu_job *job, int lanes);

/* The scratch memory that aw_finish needs beside sums of this many bytes. */
int64_t aw_finish_bytes(const aw_conv_spec *conv, int64_t sum_bytes);

/* Whether there is room for the sums, and beside them for what makes them and then finishes them.
 */
static inline bool aw_fits_with_sums(const aw_conv_spec *conv, int64_t sum_bytes,
                                     int64_t other_bytes) {
    return sum_bytes + aw_max(other_bytes, aw_finish_bytes(conv, sum_bytes)) <=
           AW_CPU_SCRATCH_BYTES;
}

/* `sums` are adjacent along `lanes`, and are overwritten. They may be the target's output. */
void aw_finish(const aw_cpu_job *job, const aw_block *sums, int lanes, const aw_target *target,
               char *scratch);

#endif
