/* The filters of the groups within a unit of 16 channels, as a block-diagonal matrix for each tap.
 */
#ifndef AW_OPS_CONV_GROUPED_UNIT_FILTER_CUH
#define AW_OPS_CONV_GROUPED_UNIT_FILTER_CUH

#include "ops/conv/grouped/slide_args.h"
#include "tile/divide.cuh"
#include "tile/masked.cuh"

#define UNIT_SIDE 16
#define UNIT_WORDS (UNIT_SIDE * UNIT_SIDE / 2)
#define MOST_UNIT_TAPS 9

/* Leaves [tap][output channel][input channel] in `staged`, with zeros up to height x width, which
 * are constants. UNIT_WORDS neighbouring threads call it, and each writes a word of each tap. */
DEVICE void stage_unit_filter(const aw_slide_args *slide, aw_divisor group_size, int channels,
                              int first_channel, int height, int width, u32 *staged) {
    const aw_slide_filter *weights = &slide->filter;
    u32 word = (u32)thread_id() % UNIT_WORDS, group = first_channel + word / (UNIT_SIDE / 2);
    u32 inputs = group < channels ? group_size.value : 0;
    int output = take_digit(&group, group_size);
    int input = first_channel + word % (UNIT_SIDE / 2) * 2 - group * group_size.value;
    const element *first = (const element *)weights->weights + group * weights->group +
                           output * weights->out + input * weights->in;
    u32 low[MOST_UNIT_TAPS], high[MOST_UNIT_TAPS];
    UNROLL for (int tap = 0; tap < height * width; tap++) {
        int y = tap / width, x = tap % width;
        bool exists = y < slide->axis[1].filter && x < slide->axis[2].filter;
        const element *from = first + y * weights->tap[1] + x * weights->tap[2];
        low[tap] = load_half_if(from, exists & ((u32)input < inputs));
        high[tap] = load_half_if(from + weights->in, exists & ((u32)input + 1 < inputs));
    }
    UNROLL for (int tap = 0; tap < height * width; tap++) {
        staged[tap * UNIT_WORDS + word] = low[tap] | high[tap] << 16;
    }
}

#endif
