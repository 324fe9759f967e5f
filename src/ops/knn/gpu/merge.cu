/* The best k of a stretch of entries. */
#include "ops/knn/gpu/keeper.cuh"

KERNEL(AW_PASS_THREADS, 3) knn_merge(const aw_knn_select_args given) {
    const aw_knn_select_args *args = arguments_at(given);
    task own = own_task(args);
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (own.part >= args->parts)
        return;
    const aw_entry *from = args->from + own.query * args->size + own.member;
    keeper kept = keeper_start(args, &own);
    aw_entry next = own.begin + own.member < own.end ? from[own.begin] : AW_NO_ENTRY;
    ROLLED for (i64 at = own.begin + TASK_THREADS; at < own.end + TASK_THREADS;
                at += TASK_THREADS) {
        aw_entry entry = next;
        next = at + own.member < own.end ? from[at] : AW_NO_ENTRY;
        keeper_offer(&kept, entry, at >= own.end);
    }
    keeper_deliver(&kept, args, &own);
}
