/* What to bring into the cache while a task multiplies.
 *
 * A thread mostly runs neighbouring tasks in turn, so a task can tell which will come after it.
 */
#ifndef AW_OPS_CONV_CPU_AHEAD_H
#define AW_OPS_CONV_CPU_AHEAD_H

#include "ops/conv/cpu/job.h"
#include "simd/lookahead.h"

/* Whether a piece of a tensor is small enough not to crowd the cache. */
static inline bool aw_sweeps(const aw_cpu_job *job, int64_t bytes) {
    return bytes <= job->cache_room / 3;
}

/* Each sweep ends within `products` multiply-adds. It is empty unless aw_sweeps. */
aw_sweep aw_sweep_output(const aw_cpu_job *job, const aw_region *region, double products);

/* Over what a region of the output reads, of `count` input channels. */
aw_sweep aw_sweep_input(const aw_cpu_job *job, const aw_region *region, int64_t first,
                        int64_t count, double products);

/* The next task's input, and the output of this task; or of the next, if tasks `write_early`. */
aw_lookahead aw_look_past_task(const aw_cpu_job *job, const aw_tiling *tasks, int64_t task,
                               bool write_early, double products_each_output);

#endif
