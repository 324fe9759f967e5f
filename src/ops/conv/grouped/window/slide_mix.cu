/* slide.cuh's product for small groups: each tap is a block-diagonal matrix over a unit's channels.
 *
 * It relies on the fragments of tile/mma.cuh, where four neighbouring lanes hold a row of a and the
 * same row of the sums. Here that row is a pixel, and channels are renumbered so that each lane has
 * four neighbours. So what a lane reads is already its part of a fragment, and likewise what it
 * writes. The second half of a fragment's rows is the second half of the strip.
 */
#include "ops/conv/grouped/unit_filter.cuh"
#include "ops/conv/grouped/window/pairs.cuh"
#include "ops/conv/grouped/window/window.cuh"

#define HALF (COLUMNS / 2)
#define HALF_SPAN (HALF * DOWN / UP)

typedef struct filter {
    u32 tap[TAPS][WORDS][2]; /* a fragment for each word of output channels */
} filter;

typedef struct operands {
    u32 column[DOWN][SPAN - HALF_SPAN][4];
} operands;

DEVICE void stage_filters(const aw_window_args *args, int first_channel) {
    stage_unit_filter(&args->slide, args->group, args->channels, first_channel, HEIGHT, WIDTH,
                      (u32 *)shared_memory());
}

DEVICE void load_filter(const aw_window_args *, seat mine, int, filter *weights) {
    int column = b_column(0);
    UNROLL for (int i = 0; i < TAPS * WORDS; i++) {
        int tap = i / WORDS, word = i % WORDS, output = column / 2 * LANES + word * 2 + column % 2;
        int line = tap * AW_WINDOW_UNIT + output;
        u64 inputs = ((const u64 *)shared_memory())[line * (AW_WINDOW_UNIT / LANES) + mine.team];
        weights->tap[tap][word][0] = (u32)inputs;
        weights->tap[tap][word][1] = (u32)(inputs >> 32);
    }
}

DEVICE void prepare(const u32 words[DOWN][SPAN * WORDS], operands *input) {
    UNROLL for (int y = 0; y < DOWN; y++) {
        UNROLL for (int i = 0; i < (SPAN - HALF_SPAN) * 4; i++) {
            int x = i / 4, half = i % 2, word = i / 2 % 2;
            input->column[y][x][i % 4] = words[y][(x + half * HALF_SPAN) * WORDS + word];
        }
    }
}

DEVICE void add_row(float sums[ROW], const operands *input, const filter *weights, int y, int ty) {
    UNROLL for (int x = 0; x < SPAN - HALF_SPAN; x++) {
        UNROLL for (int i = 0; i < HALF * WORDS; i++) {
            int column = i / WORDS, word = i % WORDS, tx = COLUMN_TAP(x, column);
            float *first = sums + column * LANES + word * 2, *second = first + HALF * LANES;
            if (tx >= 0 && tx < WIDTH)
                multiply_pairs(first, second, 1, input->column[y][x],
                               weights->tap[ty * WIDTH + tx][word]);
        }
    }
}

#define ENTRY window_slide_mix
#include "ops/conv/grouped/window/slide.cuh"
