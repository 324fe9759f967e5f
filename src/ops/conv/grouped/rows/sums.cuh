/* A finished row of sums on its way out through shared memory, as [strip][column][channel]. */
#ifndef AW_OPS_CONV_GROUPED_ROWS_SUMS_CUH
#define AW_OPS_CONV_GROUPED_ROWS_SUMS_CUH

#include "ops/conv/grouped/rows/rows.cuh"

#define SUM_PIXEL_BYTES (CHANNELS * 4)

/* Where a chunk of four channels lies. The swizzle parts the banks of four neighbouring columns in
 * two neighbouring strips, and of two neighbouring columns' first halves or even chunks. */
DEVICE int sums_at(u32 pixel, u32 index) {
    u32 swizzle = pixel % 2 * 5 ^ (pixel & 2) ^ pixel / COLUMNS % 2 * 4;
    return pixel * SUM_PIXEL_BYTES + (index ^ swizzle) * CHUNK_BYTES;
}

DEVICE void store_sums(char *to, float a, float b, float c, float d) {
    chunk four = {{float_bits(a), float_bits(b), float_bits(c), float_bits(d)}};
    *(chunk *)to = four;
}

#endif
