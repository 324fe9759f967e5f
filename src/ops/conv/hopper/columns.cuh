/* Turns channels-first data into channels-last chunks in a thread's registers. */
#ifndef AW_OPS_CONV_HOPPER_COLUMNS_CUH
#define AW_OPS_CONV_HOPPER_COLUMNS_CUH

#include "tile/element.cuh"

typedef struct alignas(8) half_chunk {
    u32 word[2];
} half_chunk;

/* Loads `pixels` (a constant) neighbours from each channel of a chunk, and zeros for the channels
 * from `channels` on. Only the words that the pixels fill are set. */
DEVICE void load_rows(chunk rows[CHUNK_ELEMENTS], const element *from, i64 channel_stride,
                      int pixels, int channels) {
    UNROLL for (int c = 0; c < CHUNK_ELEMENTS; c++) {
        const element *row = from + c * channel_stride;
        rows[c] = zero_chunk();
        if (c >= channels)
            continue;
        if (pixels * ELEMENT_BYTES == 16) {
            rows[c] = *(const chunk *)row;
        } else if (pixels * ELEMENT_BYTES == 8) {
            half_chunk half = *(const half_chunk *)row;
            rows[c].word[0] = half.word[0];
            rows[c].word[1] = half.word[1];
        } else {
            rows[c].word[0] = pixels * ELEMENT_BYTES == 4 ? *(const u32 *)row : *(const u16 *)row;
        }
    }
}

/* The channels of one pixel, which is a constant. */
DEVICE chunk column_of(const chunk rows[CHUNK_ELEMENTS], int pixel) {
    chunk column;
    UNROLL for (int i = 0; i < 4; i++) {
#if ELEMENT_BYTES == 4
        column.word[i] = rows[i].word[pixel];
#else
        u32 low = rows[2 * i].word[pixel / 2], high = rows[2 * i + 1].word[pixel / 2];
        column.word[i] = pixel % 2 ? low >> 16 | (high & 0xffff0000) : (low & 0xffff) | high << 16;
#endif
    }
    return column;
}

#endif
