/* One pass of a radix selection by many blocks. Each narrows the range of the row's k-th entry by
 * what the pass before counted, and counts the next digit within it. A pass does nothing once the
 * entries up to the range's end fit the row's list, and the last one gathers those. */
#define TEAM AW_PASS_THREADS
#define CHUNKS AW_TOPK_CHUNKS

#include "ops/select/radix.cuh"
#include "ops/topk/tiles.cuh"
#include "tile/reread.cuh"

static_assert(AW_TOPK_BINS == RADIX_BINS && sizeof(radix_scratch) <= AW_TOPK_SCRATCH_BYTES, "");

DEVICE u32 *histogram_of(const aw_topk_args *args, int pass, i64 row) {
    return args->counts + args->row_count + (pass * args->row_count + row) * RADIX_BINS;
}

/* Leaves the scratch's histogram clear, unless the row is settled. */
DEVICE aw_topk_progress narrow_range(const aw_topk_args *args, i64 row, radix_scratch *scratch) {
    aw_topk_progress known = {0, AW_NO_ENTRY, 0, args->passes == 0};
    if (args->pass == 0) {
        clear_histogram(scratch, TEAM);
        barrier();
        return known;
    }
    known = args->progress[(args->pass - 1) * args->row_count + row];
    if (known.settled)
        return known;
    UNROLL for (int bin = thread_id(); bin < RADIX_BINS; bin += TEAM) {
        scratch->histogram[bin] = histogram_of(args, args->pass - 1, row)[bin];
    }
    radix_bin found = find_bin(scratch, args->k - known.before, TEAM);
    known.before += found.before;
    known.low += (u64)found.bin << args->last_shift;
    known.last = known.low + ((1ULL << args->last_shift) - 1);
    known.settled = known.before + found.inside <= args->room;
    return known;
}

KERNEL(TEAM, 3) topk_grid_pass(const aw_topk_args given) {
    const aw_topk_args *args = arguments_at(given);
    radix_scratch *scratch = (radix_scratch *)shared_memory();
    u64 row = block_index();
    u32 part = (u32)take_digit64(&row, args->parts);
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (row >= (u64)args->row_count)
        return;
    aw_topk_progress known = narrow_range(args, (i64)row, scratch);
    bool gathers = args->pass == args->passes;
    if (!gathers && part == 0 && thread_id() == 0)
        args->progress[args->pass * args->row_count + row] = known;
    if (!gathers && known.settled)
        return;
    const void *x = row_address(args, (i64)row);
    aw_entry bound = known.last + (known.last != AW_NO_ENTRY);
    ROLLED for (u32 step = 0; step < args->steps; step++) {
        tile mine = load_tile(args, x, (i64)step * (i64)args->parts.value + part);
        if (!ballot(tile_hopefuls(&mine, bound, args->largest) != 0))
            continue;
        u32 below = rework(tile_below(&mine, bound, args->largest));
        UNROLL for (int i = 0; i < 4 * CHUNKS; i++) { /* or AMD's compiler keeps each comparison */
            mine.chunks[i / 4].whole.word[i % 4] = rework(mine.chunks[i / 4].whole.word[i % 4]);
        }
        if (gathers) {
            append_entries(&mine, below, args->largest, args->to + row * args->room, 0,
                           args->counts + row, args->room);
            continue;
        }
        UNROLL for (int i = 0; i < TILE_DEPTH; i++) {
            aw_entry entry = tile_entry(&mine, i, args->largest);
            if ((below >> i & 1) && entry >= known.low)
                atomic_add(&scratch->histogram[(entry - known.low) >> args->shift], 1);
        }
    }
    barrier();
    ROLLED for (int bin = thread_id(); bin < RADIX_BINS && !gathers; bin += TEAM) {
        if (scratch->histogram[bin])
            atomic_add(histogram_of(args, args->pass, (i64)row) + bin, scratch->histogram[bin]);
    }
}
