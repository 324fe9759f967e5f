/* Rounds a wave's sums to 16 bits and writes them in whole lines, by way of shared memory. */
#ifndef AW_OPS_CONV_HOPPER_ROUND_CUH
#define AW_OPS_CONV_HOPPER_ROUND_CUH

#include "ops/conv/hopper/pipeline.cuh"

#if ELEMENT_BYTES == 2

/* A buffer's rows hold 64 elements, and a chunk more to spread them over the banks. */
#define BUFFER_PITCH (AW_STORE_BUFFER_BYTES / 16)

/* Sums leave in pieces of the wave's 16 rows by up to 64 columns. Word i holds two neighbours of
 * row lane / 4 + 8 * (i % 2), from column 8 * (i / 2) + 2 * (lane % 4) on. */
#define ROUNDED_COLUMNS MIN(64, CEIL_DIV(WGMMA_COLUMNS, 16) * 16)
#define ROUNDED_WORDS (ROUNDED_COLUMNS / 4)

/* `column` is a constant. */
DEVICE void round_sums(u32 words[ROUNDED_WORDS], const float sums[WGMMA_COLUMNS / 2], int column) {
    UNROLL for (int i = 0; i < ROUNDED_WORDS; i++) {
        int at = column / 2 + 2 * i;
        words[i] = at < WGMMA_COLUMNS / 2 ? pack_pair(sums[at], sums[at + 1]) : 0;
    }
}

/* Puts a piece in the wave's buffer. */
DEVICE void gather_rows(char *buffer, const u32 words[ROUNDED_WORDS]) {
    int lane = lane_id();
    wave_barrier();
    UNROLL for (int i = 0; i < ROUNDED_WORDS; i += 4) {
        store_matrices(buffer + lane % 16 * BUFFER_PITCH + (i / 2 + lane / 16) * CHUNK_BYTES,
                       words + i);
    }
    wave_barrier();
}

/* Then gives chunk lane % 8 of its row 4 * i + lane / 8. */
DEVICE chunk gathered_run(const char *buffer, int i) {
    return ((const chunk *)(buffer + (4 * i + lane_id() / 8) * BUFFER_PITCH))[lane_id() % 8];
}

/* By the whole warpgroup, whose four buffers together get a row for each column. */
DEVICE void gather_columns(char *buffer, int wave, const u32 words[ROUNDED_WORDS]) {
    int lane = lane_id();
    char *own = buffer + (lane / 16 * 8 + lane % 8) * BUFFER_PITCH +
                (wave * 2 + lane / 8 % 2) * CHUNK_BYTES;
    warpgroup_barrier();
    UNROLL for (int i = 0; i < ROUNDED_WORDS; i += 4) {
        store_matrices_transposed(own + 4 * i * BUFFER_PITCH, words + i);
    }
    warpgroup_barrier();
}

#endif
#endif
