/* A block's merge sort of entries in shared memory. */
#ifndef AW_OPS_SELECT_SORT_CUH
#define AW_OPS_SELECT_SORT_CUH

#include "ops/select/entry.cuh"

/* For a count of at most the block's size: each thread counts the entries before its own. */
DEVICE void sort_by_counting(aw_entry *pool, int count) {
    int own = thread_id(), place = 0;
    aw_entry mine = own < count ? pool[own] : 0;
    if (own < count) {
        _Pragma("unroll 4") for (int i = 0; i < count; i++) {
            place += pool[i] < mine + (i < own);
        }
    }
    barrier();
    if (own < count)
        pool[place] = mine;
    barrier();
}

/* Entries `first` and on of the merge of the sorted runs [begin, middle) and [middle, end). */
DEVICE void merge_part(const aw_entry *pool, int begin, int middle, int end, int first,
                       aw_entry *merged, int depth) {
    int across = middle + first; /* the sum of the two places that are reached */
    int left = MAX(begin, across - end), most = MIN(middle, first);
    while (left < most) {
        int half = (left + most) / 2;
        bool taken = pool[half] <= pool[across - 1 - half];
        left = taken ? half + 1 : left;
        most = taken ? most : half;
    }
    int right = across - left;
    aw_entry a = left < middle ? pool[left] : AW_NO_ENTRY;
    aw_entry b = right < end ? pool[right] : AW_NO_ENTRY;
    UNROLL for (int i = 0; i < depth; i++) {
        bool from_left = a <= b;
        merged[i] = from_left ? a : b;
        int next = from_left ? ++left : ++right;
        aw_entry fresh = next < (from_left ? middle : end) ? pool[next] : AW_NO_ENTRY;
        a = from_left ? fresh : a;
        b = from_left ? b : fresh;
    }
}

/* Sorts `count` entries, none of them AW_NO_ENTRY, best first. `threads` is the block's size, and
 * count is at most depth * threads. `depth` is a constant up to 17, and an odd one avoids bank
 * conflicts. The caller's barrier must follow the last write to the pool; this ends with one. */
DEVICE void block_sort(aw_entry *pool, int count, int depth, int threads) {
    if (count <= threads || depth == 1) {
        sort_by_counting(pool, count);
        return;
    }
    aw_entry mine[17];
    int first = thread_id() * depth;
    UNROLL for (int i = 0; i < depth; i++) {
        mine[i] = first + i < count ? pool[first + i] : AW_NO_ENTRY;
    }
    UNROLL for (int round = 0; round < depth; round++) {
        UNROLL for (int i = round % 2; i + 1 < depth; i += 2) {
            order_pair(&mine[i], &mine[i + 1]);
        }
    }
    ROLLED for (int team = 1;; team *= 2) {
        UNROLL for (int i = 0; i < depth; i++) {
            if (first + i < count)
                pool[first + i] = mine[i];
        }
        barrier();
        int run = team * depth, begin = (thread_id() & -2 * team) * depth;
        if (run >= count)
            return;
        if (first < count)
            merge_part(pool, begin, MIN(begin + run, count), MIN(begin + 2 * run, count), first,
                       mine, depth);
        barrier();
    }
}

#endif
