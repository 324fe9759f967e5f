/* Fills boxes of 64 channels by 64 pixels as a bulk copy would, by a word of 4 pixels for each
 * lane.
 */
#ifndef AW_OPS_CONV_HOPPER_WORDS_CUH
#define AW_OPS_CONV_HOPPER_WORDS_CUH

#include "ops/conv/hopper/pipeline.cuh"
#include "ops/conv/hopper/words_args.h"
#include "tile/copy.cuh"

#define COPYING_THREADS (AW_COPYING_WAVES * AW_WAVE_SIZE)

/* Where this lane's word lies in each row of a box. */
DEVICE int word_pixel(void) {
    return lane_id() % 16 * AW_WORD_PIXELS;
}

/* By every copying wave. `pixel` is the lane's own. Rows from `channels` on are zeros, and so is
 * whatever lies outside the tensor. */
DEVICE void copy_box_in_words(int box_offset, const aw_word_source *source, int sample, int pixel,
                              int first_channel, int channels) {
    int row = thread_id() % COPYING_THREADS / 16, word = lane_id() % 16;
    int left = sample < source->samples && pixel < source->pixels ? channels - row : 0;
    char *to = shared_memory() + box_offset + row * 128 + (word * 8 ^ row * CHUNK_BYTES);
    const element *from = (const element *)source->base + sample * source->sample_stride +
                          (first_channel + row) * source->channel_stride + pixel;
    UNROLL for (int down = 0; down < 64; down += 8, from += 8 * source->channel_stride) {
        copy_bytes(to + down * 128, from, 8, down < left);
    }
}

/* A lane's last copies still owe their arrival, so it must not leave before them. */
DEVICE void finish_words(void) {
    copies_commit();
    copies_wait(0);
}

#endif
