/* Zeroes the counts of the grid's passes. */
#define ELEMENT F32

#include "ops/common/walk.cuh"
#include "ops/topk/gpu_args.h"

KERNEL(AW_PASS_THREADS, 4) topk_grid_clear(const aw_topk_args given) {
    const aw_topk_args *args = arguments_at(given);
    i64 at = block_index() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (at < args->row_count * (1 + args->passes * AW_TOPK_BINS))
        args->counts[at] = 0;
}
