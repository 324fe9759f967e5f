/* Stores a channels-last tile of gather.cu in the background. A processor writes only about 25
 * bytes a cycle, so a short tile would spend a third of its time on that. Instead each warpgroup
 * parks its rounded sums in a stage of its own and goes on, and a spare wave drains the stage. */
#ifndef AW_OPS_CONV_HOPPER_DRAIN_CUH
#define AW_OPS_CONV_HOPPER_DRAIN_CUH

#include "ops/conv/hopper/output.cuh"
#include "ops/conv/hopper/round.cuh"

#if DRAINS

#define DRAINED_ROWS (MANY_SUMS ? 16 : 32) /* at a time: as many as the registers hold */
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
    i64 pixels[AW_WAVE_SIZE / 4];
    UNROLL for (int i = 0; i < count / 4; i++) {
        pixels[i] = offset_of_pixel(located, 4 * i + lane / 8);
    }
    /* wgmma keeps shared memory busy, so each wait for it must bring many chunks. */
    ROLLED for (int c = 0; c < columns; c += 64) {
        int column = c + lane % 8 * 8;
        chunk runs[AW_WAVE_SIZE / 4];
        UNROLL for (int i = 0; i < count / 4; i++) {
            runs[i] = *(const chunk *)(parked_row(args, warpgroup, first + 4 * i + lane / 8) +
                                       MIN(column, COLUMNS - 8) * ELEMENT_BYTES);
        }
        UNROLL for (int i = 0; i < count / 4; i++) {
            if (pixels[i] >= 0 && column < columns)
                *(chunk *)((result *)args->epilogue.output + pixels[i] + column) = runs[i];
        }
    }
}

/* By a spare wave. `at` has the warpgroup as its stage. */
DEVICE void drain_tile(const aw_gather_args *args, const tile *t, cursor at) {
    wait_until_full(&args->memory.parked, at);
    ROLLED for (int first = 0; first < BLOCKS * AW_BLOCK_ROWS; first += DRAINED_ROWS) {
        drain_rows(args, t, at.stage, first, DRAINED_ROWS);
    }
    wave_barrier();
    release(empty_barrier(&args->memory.parked, at));
}

/* By a warpgroup. After its last tile it has nothing better to do than to drain it. */
DEVICE void park_tile(const aw_gather_args *args, const tile *t, const float sums[BLOCKS][SUMS],
                      cursor at, bool last) {
    int first = t->wave % 4 * 16;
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
