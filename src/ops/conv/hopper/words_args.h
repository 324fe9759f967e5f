/* A channels-first tensor whose planes are whole 8-byte words, but not the 16-byte chunks that bulk
 * copies need: 14x14, and half of all even sizes. */
#ifndef AW_OPS_CONV_HOPPER_WORDS_ARGS_H
#define AW_OPS_CONV_HOPPER_WORDS_ARGS_H

#define AW_WORD_PIXELS 4
#define AW_COPYING_WAVES 4

typedef struct aw_word_source {
    const void *base;
    long long sample_stride, channel_stride; /* elements */
    int samples, pixels;
} aw_word_source;

#endif
