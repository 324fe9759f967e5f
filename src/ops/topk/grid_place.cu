/* Merges a row's sorted runs: an entry's place is the number of lower entries in all of them. A
 * thread takes one entry, and a part is a block's. */
#define ELEMENT F32

#include "ops/topk/row.cuh"

/* The runs that a thread searches together, to have that many loads in flight. */
#define SEARCHES 4

DEVICE u32 count_lower(const aw_entry *list, u32 count, u32 first, aw_entry entry) {
    u32 lower[SEARCHES] = {0}, sum = 0;
    ROLLED for (u32 reach = 1U << (bit_length(AW_TOPK_RUN) - 1); reach; reach /= 2) {
        UNROLL for (int s = 0; s < SEARCHES; s++) {
            u32 at = first + s * AW_TOPK_RUN + lower[s] + reach - 1;
            bool inside = lower[s] + reach <= AW_TOPK_RUN && at < count;
            lower[s] += (list[inside ? at : 0] < entry) & inside ? reach : 0;
        }
    }
    UNROLL for (int s = 0; s < SEARCHES; s++) {
        sum += lower[s];
    }
    return sum;
}

KERNEL(AW_PASS_THREADS, 4) topk_grid_place(const aw_topk_args given) {
    const aw_topk_args *args = arguments_at(given);
    u64 row = block_index();
    u32 own = (u32)take_digit64(&row, args->parts) * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (row >= (u64)args->row_count)
        return;
    const aw_entry *list = args->to + row * args->room;
    u32 count = args->counts[row], place = own < count ? 0 : own;
    aw_entry entry = own < count ? list[own] : AW_NO_ENTRY;
    ROLLED for (u32 first = 0; own < count && first < count; first += SEARCHES * AW_TOPK_RUN) {
        place += count_lower(list, count, first, entry);
    }
    i64 offsets[3];
    row_offsets(args, (i64)row, offsets);
    if (place < args->k)
        write_result(args, offsets, place, entry);
}
