/* Spreads a compact gradient over the positions that a stride meets, with zeros between them. A
 * thread writes one chunk, as pairs of a value and a zero. */
#include "ops/conv/spread/spread_args.h"
#include "tile/divide.cuh"
#include "tile/element.cuh"

#define PAIRS (CHUNK_ELEMENTS / 2)

DEVICE element value_of_pair(const aw_spread_args *args, u32 pair) {
    u32 x = take_digit(&pair, args->sides[2]);
    u32 y = take_digit(&pair, args->sides[1]);
    u32 z = take_digit(&pair, args->sides[0]);
    u32 layer = pair * args->compact_sides[0] + (z >> args->shifts[0]);
    u32 row = layer * args->compact_sides[1] + (y >> args->shifts[1]);
    bool skipped = (z & args->shifts[0]) | (y & args->shifts[1]);
    const element *compact = (const element *)in_device_memory(args->compact);
    return skipped ? 0 : compact[row * args->sides[2].value + x];
}

KERNEL(AW_SPREAD_THREADS, 4) spread(const aw_spread_args given) {
    const aw_spread_args *args = arguments_at(given);
    u32 own = block_x() * AW_SPREAD_THREADS + thread_id();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (own >= args->chunks)
        return;
    chunk_view pairs = {zero_chunk()};
    UNROLL for (int i = 0; i < PAIRS; i++) {
        pairs.elements[2 * i] = value_of_pair(args, own * PAIRS + i);
    }
    ((chunk *)in_device_memory(args->output))[own] = pairs.whole;
}
