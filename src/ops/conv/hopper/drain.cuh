/* Stores a channels-last tile of gather.cu in the background. A processor writes only about 25
 * bytes a cycle, so a short tile would spend a third of its time on that. Instead each warpgroup
 * parks its rounded sums in a stage of its own and goes on, and a spare wave drains the stage. */
#ifndef AW_OPS_CONV_HOPPER_DRAIN_CUH
#define AW_OPS_CONV_HOPPER_DRAIN_CUH

#include "ops/conv/hopper/output.cuh"
#include "ops/conv/hopper/round.cuh"

#if DRAINS

#define PARKED_PITCH AW_PARKED_PITCH(COLUMNS)

DEVICE char *parked_row(const aw_gather_args *args, int warpgroup, int row) {
    const aw_ring_args *ring = &args->memory.parked;
    return shared_memory() + ring->offset + warpgroup * ring->stage_bytes + row * PARKED_PITCH;
}

/* Writes out `count` (a constant) parked rows from `first` on, all in one block. */
DEVICE void drain_rows(const aw_gather_args *args, const tile *t, int warpgroup, int first,
                       int count) {
    int columns = MIN(COLUMNS, args->out_channels - t->column), lane = lane_id();
    i64 located = locate_pixel(args, t, warpgroup * BLOCKS + first / AW_BLOCK_ROWS,
                               first % AW_BLOCK_ROWS + lane % count);
    _Pragma("unroll 2") for (int row = 0; row < count; row += 4) {
        i64 pixel = offset_of_pixel(located, row + lane / 8);
        const char *from = parked_row(args, warpgroup, first + row + lane / 8);
        result *to = (result *)args->epilogue.output + pixel;
        UNROLL for (int c = 0; c < COLUMNS; c += 64) {
            int column = c + lane % 8 * 8;
            chunk run = *(const chunk *)(from + MIN(column, COLUMNS - 8) * ELEMENT_BYTES);
            if (pixel >= 0 && column < columns)
                *(chunk *)(to + column) = run;
        }
    }
}

/* By a spare wave. `at` has the warpgroup as its stage. */
DEVICE void drain_tile(const aw_gather_args *args, const tile *t, cursor at) {
    wait_until_full(&args->memory.parked, at);
    ROLLED for (int first = 0; first < BLOCKS * AW_BLOCK_ROWS; first += AW_WAVE_SIZE) {
        drain_rows(args, t, at.stage, first, AW_WAVE_SIZE);
    }
    wave_barrier();
    release(empty_barrier(&args->memory.parked, at));
}

/* By a warpgroup. After its last tile it has nothing better to do than to drain it. */
DEVICE void park_tile(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                      cursor at, bool last) {
    int first = own_wave() % 4 * 16;
    char *own = parked_row(args, at.stage, first + lane_id() % 16) + lane_id() / 16 * CHUNK_BYTES;
    wait_until_empty(&args->memory.parked, at);
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        UNROLL for (int c = 0; c < COLUMNS; c += 16) {
            u32 words[ROUNDED_WORDS];
            round_sums(words, sums[block], c);
            store_matrices(own + block * AW_BLOCK_ROWS * PARKED_PITCH + c * ELEMENT_BYTES, words);
        }
    }
    wave_barrier();
    release(last ? 0 : full_barrier(&args->memory.parked, at));
    ROLLED for (int block = 0; last && block < BLOCKS; block++) {
        drain_rows(args, t, at.stage, block * AW_BLOCK_ROWS + first, 16);
    }
}

#endif
#endif
