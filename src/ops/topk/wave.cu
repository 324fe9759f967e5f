/* A wave for each row, which keeps the best DEPTH * AW_WAVE_SIZE entries sorted in registers. */
#define TEAM AW_WAVE_SIZE

#include "ops/select/wave.cuh"
#include "ops/topk/tiles.cuh"

#define NO_KEY (~0U)

/* Takes out the thread's best entry. */
DEVICE aw_entry take_best(u32 keys[TILE_DEPTH], u32 first) {
    u32 best = keys[0], at = 0;
    UNROLL for (int i = 1; i < TILE_DEPTH; i++) {
        best = MIN(best, keys[i]);
    }
    UNROLL for (int i = TILE_DEPTH - 1; i >= 0; i--) {
        at = keys[i] == best ? tile_distance(i) : at;
    }
    UNROLL for (int i = 0; i < TILE_DEPTH; i++) {
        keys[i] = at == tile_distance(i) ? NO_KEY : keys[i];
    }
    return best == NO_KEY ? AW_NO_ENTRY : aw_entry_of(best, first + at);
}

KERNEL(AW_PASS_THREADS, 3) topk_wave(const aw_topk_args given) {
    const aw_topk_args *args = arguments_at(given);
    i64 row = block_index() * (AW_PASS_THREADS / AW_WAVE_SIZE) + wave_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (row >= args->row_count)
        return;
    const void *x = row_address(args, row);
    aw_entry best[DEPTH];
    wave_queue queue = wave_queue_start(best, DEPTH, (int)args->k,
                                        (aw_entry *)shared_memory() + wave_id() * WAVE_QUEUE_ROOM);
    u32 cursor = 0;
    ROLLED for (u32 step = 0; step < args->steps; step++) {
        tile mine = load_tile(args, x, tile_of_step(args, step, &cursor));
        u32 hopefuls = tile_hopefuls(&mine, queue.bound, args->largest), keys[TILE_DEPTH];
        if (!ballot(hopefuls != 0))
            continue;
        UNROLL for (int i = 0; i < TILE_DEPTH; i++) {
            keys[i] =
                hopefuls >> i & 1 ? aw_entry_key(tile_entry(&mine, i, args->largest)) : NO_KEY;
        }
        /* Each lane offers its best first, which soon lowers the bound past the others. */
        ROLLED for (int left = count_lanes(hopefuls); ballot(left > 0);) {
            aw_entry entry = take_best(keys, mine.first);
            wave_queue_offer(&queue, best, DEPTH, entry);
            left = entry < queue.bound ? left - 1 : 0;
        }
    }
    wave_queue_flush(&queue, best, DEPTH);
    i64 offsets[3];
    row_offsets(args, row, offsets);
    UNROLL for (int i = 0; i < DEPTH; i++) {
        u32 place = i * AW_WAVE_SIZE + lane_id();
        if (place < args->k)
            write_result(args, offsets, place, best[i]);
    }
}
