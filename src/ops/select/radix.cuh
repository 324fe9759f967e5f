/* Selection by radix within a block, of entries in shared memory.
 *
 * Every thread must call each function. `threads` is the block's size, a constant power of two from
 * 64 to 1024, and `depth` is a constant too.
 */
#ifndef AW_OPS_SELECT_RADIX_CUH
#define AW_OPS_SELECT_RADIX_CUH

#include "ops/select/entry.cuh"

#define RADIX_BITS 10
#define RADIX_BINS (1 << RADIX_BITS)

/* The bin that holds the entry of some rank, and the entries in the bins before it and in it. */
typedef struct radix_bin {
    u32 bin, before, inside;
} radix_bin;

/* Shared memory that needs no first value: 4,496 bytes. */
typedef struct alignas(CHUNK_BYTES) radix_scratch {
    u32 histogram[RADIX_BINS];
    u32 wave_sums[32], wave_lows[32], wave_highs[32];
    radix_bin found;
    u32 kept;
} radix_scratch;

/* The sum of `mine` over the threads before this one. A barrier must come between two calls. */
DEVICE u32 block_sum_before(u32 mine, u32 *wave_sums, int threads) {
    u32 through = wave_running_sum(mine);
    if (lane_id() == AW_WAVE_SIZE - 1)
        wave_sums[wave_id()] = through;
    barrier();
    UNROLL for (int wave = 0; wave < threads / AW_WAVE_SIZE - 1; wave++) {
        through += wave < wave_id() ? wave_sums[wave] : 0;
    }
    return through - mine;
}

DEVICE void clear_histogram(radix_scratch *scratch, int threads) {
    UNROLL for (int i = 0; i < RADIX_BINS / threads; i++) {
        scratch->histogram[thread_id() * (RADIX_BINS / threads) + i] = 0;
    }
}

/* Finds the bin of the entry whose rank, from 1, is `rank`, and clears the histogram. */
DEVICE radix_bin find_bin(radix_scratch *scratch, u32 rank, int threads) {
    const int own = RADIX_BINS / threads;
    u32 counts[RADIX_BINS / 64], total = 0;
    barrier();
    UNROLL for (int i = 0; i < own; i++) {
        counts[i] = scratch->histogram[thread_id() * own + i];
        total += counts[i];
    }
    clear_histogram(scratch, threads);
    u32 before = block_sum_before(total, scratch->wave_sums, threads);
    if (before < rank && rank <= before + total) {
        UNROLL for (int i = 0; i < own; i++) {
            radix_bin bin = {(u32)(thread_id() * own + i), before, counts[i]};
            if (before < rank)
                scratch->found = bin;
            before += counts[i];
        }
    }
    barrier();
    return scratch->found;
}

/* Makes `low` and `high` those of the whole block. A barrier must come between two calls. */
DEVICE void block_range(u32 *low, u32 *high, radix_scratch *scratch, int threads) {
    *low = wave_min(*low);
    *high = wave_max(*high);
    if (lane_id() == 0) {
        scratch->wave_lows[wave_id()] = *low;
        scratch->wave_highs[wave_id()] = *high;
    }
    barrier();
    UNROLL for (int wave = 0; wave < threads / AW_WAVE_SIZE; wave++) {
        *low = MIN(*low, scratch->wave_lows[wave]);
        *high = MAX(*high, scratch->wave_highs[wave]);
    }
}

/* An entry's key, or else its index if it has `key`. All ones where it takes no part. */
DEVICE u32 radix_word(aw_entry entry, bool on_keys, u32 key) {
    return on_keys ? aw_entry_key(entry) : aw_entry_key(entry) == key ? aw_entry_index(entry) : ~0U;
}

/* A bound that from `k` to `most` of the entries are below. Each thread has `depth` in registers,
 * AW_NO_ENTRY where it lacks one, and k is at most their number. An entry that occurs more than
 * once can put more than `most` below the bound.
 *
 * Each pass spreads its bins over the range that is left, first of keys and then of the indices of
 * one key, so bits that the entries share cost nothing. */
DEVICE aw_entry block_bound(const aw_entry *entries, int depth, u32 k, u32 most,
                            radix_scratch *scratch, int threads) {
    u32 key = 0, before = 0, last = 0;
    clear_histogram(scratch, threads);
    UNROLL for (int on_keys = 1; on_keys >= 0; on_keys--) {
        u32 low = ~0U, high = 0;
        UNROLL for (int i = 0; i < depth; i++) {
            low = MIN(low, radix_word(entries[i], on_keys, key));
            high = MAX(high, radix_word(entries[i], on_keys, key) + 1);
        }
        block_range(&low, &high, scratch, threads);
        high--;
        u32 span = high - low;
        do {
            int shift = MAX(bit_length(span) - RADIX_BITS, 0);
            UNROLL for (int i = 0; i < depth; i++) {
                u32 above = radix_word(entries[i], on_keys, key) - low;
                if (above <= span)
                    atomic_add(&scratch->histogram[above >> shift], 1);
            }
            radix_bin found = find_bin(scratch, k - before, threads);
            before += found.before;
            low += found.bin << shift;
            span = MIN(high - low, (1U << shift) - 1);
            last = low + span;
            if (before + found.inside <= most)
                return on_keys ? aw_entry_of(last, ~0U) : aw_entry_of(key, last) + 1;
        } while (span);
        key = on_keys ? low : key;
    }
    return aw_entry_of(key, last) + 1;
}

/* Of `*count` entries in `pool`, at most depth * threads, keeps the best, in any order: at least k
 * where there are so many, and at most `most`. Slack between the two saves passes. Sets `*count`,
 * which is each thread's own copy, and returns a bound that a later entry must be below to matter.
 * The caller's barrier must follow the last write to the pool; this ends with one. */
DEVICE aw_entry block_keep_best(aw_entry *pool, u32 *count, int depth, u32 k, u32 most,
                                radix_scratch *scratch, int threads) {
    if (*count <= most)
        return AW_NO_ENTRY;
    aw_entry entries[32];
    UNROLL for (int i = 0; i < depth; i++) {
        u32 at = i * threads + thread_id();
        entries[i] = at < *count ? pool[at] : AW_NO_ENTRY;
    }
    aw_entry bound = block_bound(entries, depth, k, most, scratch, threads);
    u32 below = 0;
    UNROLL for (int i = 0; i < depth; i++) {
        below |= (u32)(entries[i] < bound) << i;
    }
    u32 mine = count_lanes(below), at = block_sum_before(mine, scratch->wave_sums, threads);
    if (thread_id() == threads - 1)
        scratch->kept = at + mine;
    UNROLL for (int i = 0; i < depth; i++) {
        if (below >> i & 1)
            pool[at++] = entries[i];
    }
    barrier();
    *count = scratch->kept;
    return bound;
}

#endif
