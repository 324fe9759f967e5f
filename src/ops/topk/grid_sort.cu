/* Sorts each run of AW_TOPK_RUN entries of each row's list. A part is a run. */
#define ELEMENT F32

#include "ops/select/sort.cuh"
#include "ops/topk/row.cuh"

KERNEL(AW_PASS_THREADS, 4) topk_grid_sort(const aw_topk_args given) {
    const aw_topk_args *args = arguments_at(given);
    u64 row = block_index();
    int first = (int)take_digit64(&row, args->parts) * AW_TOPK_RUN;
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (row >= (u64)args->row_count)
        return;
    int count = MIN((int)args->counts[row] - first, AW_TOPK_RUN);
    aw_entry *run = args->to + row * args->room + first, *pool = (aw_entry *)shared_memory();
    for (int i = thread_id(); i < count; i += AW_PASS_THREADS)
        pool[i] = run[i];
    barrier();
    block_sort(pool, count, AW_TOPK_SORT_DEPTH, AW_PASS_THREADS);
    for (int i = thread_id(); i < count; i += AW_PASS_THREADS)
        run[i] = pool[i];
}
