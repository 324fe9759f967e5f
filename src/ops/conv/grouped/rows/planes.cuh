/* What the depthwise products share: each wave takes four channels, one product at a time. */
#ifndef AW_OPS_CONV_GROUPED_ROWS_PLANES_CUH
#define AW_OPS_CONV_GROUPED_ROWS_PLANES_CUH

#include "ops/conv/grouped/rows/rows.cuh"

#define PLANES 4

static_assert(SIDE <= 8 && PLANES * THREADS / AW_WAVE_SIZE == CHANNELS, "a band is 8 by 16");

/* Two staged pixels, as a word of a fragment for each of the wave's channels. */
typedef struct pixel_pair {
    u32 plane[PLANES];
} pixel_pair;

DEVICE int planes_at(int pixel) {
    return rework(staged_at(pixel, wave_id() / 2) + wave_id() % 2 * PLANES * ELEMENT_BYTES);
}

/* The swizzle repeats after eight pixels. */
DEVICE u64 read_pixel(const char *at, int eighths) {
    return *(const u64 *)(at + eighths * 8 * PIXEL_BYTES);
}

DEVICE pixel_pair pair_up(u64 first, u64 second) {
    pixel_pair pair;
    UNROLL for (int i = 0; i < PLANES; i++) {
        pair.plane[i] = pick_halves((u32)(first >> i / 2 * 32), (u32)(second >> i / 2 * 32), i % 2);
    }
    return pair;
}

#endif
