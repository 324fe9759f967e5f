/* weights.cuh's product for small groups: a matrix over a unit's channels for each tap.
 *
 * It relies on the fragments of tile/mma.cuh. Lane l holds rows l / 4 and l / 4 + 8 of both
 * operands, which here are the two channels of its word. Its four depths are four columns of its
 * own patch.
 */
#include "ops/conv/grouped/window/window.cuh"
#include "tile/matrix.cuh"

#define ROW_SUMS (WIDTH * SUM_ELEMENTS)
#define INPUT_COLUMNS SPAN
#define SKIPS_ROWS 0
#define COPIES (AW_TEAM_THREADS / AW_WAVE_SIZE)
#define FOURS (COLUMNS / 4)

typedef struct operands {
    b_fragment tap[DOWN][FOURS][WIDTH];
} operands;

typedef struct gradients {
    a_fragment four[FOURS];
} gradients;

DEVICE seat take_seat(const aw_window_args *) {
    seat mine = {lane_id() / 4, wave_id() * 4 + lane_id() % 4, true};
    return mine;
}

DEVICE int stagger(void) {
    return 0;
}

DEVICE void prepare(const u32 words[DOWN][SPAN * WORDS], operands *input) {
    UNROLL for (int y = 0; y < DOWN; y++) {
        UNROLL for (int i = 0; i < FOURS * WIDTH * 4; i++) {
            int four = i / 4 / WIDTH, tx = i / 4 % WIDTH, x = (4 * four + i % 2 * 2) * DOWN + tx;
            input->tap[y][four][tx].words[i % 4] = pair_at(words[y], x, x + DOWN, i / 2 % 2);
        }
    }
}

DEVICE void prepare_gradients(const u32 words[COLUMNS * WORDS], gradients *output) {
    UNROLL for (int i = 0; i < COLUMNS; i++) {
        output->four[i / 4].words[i % 4] = pair_at(words, i / 2 * 2, i / 2 * 2 + 1, i % 2);
    }
}

DEVICE void add_row(float sums[ROW_SUMS], const operands *input, int y, const gradients *output) {
    UNROLL for (int i = 0; i < FOURS * WIDTH; i++) {
        multiply_words(sums + i % WIDTH * SUM_ELEMENTS, output->four[i / WIDTH].words,
                       input->tap[y][i / WIDTH][i % WIDTH].words);
    }
}

DEVICE int channel_of(int row) {
    return row % 8 * 2 + row / 8;
}

DEVICE void keep_sums(const aw_window_args *args, seat, float sums[HEIGHT * ROW_SUMS]) {
    int width = args->group.value; /* a power of two */
    UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
        int output = channel_of(sum_row(e)), input = channel_of(sum_column(e));
        float *kept =
            (float *)shared_memory() + (wave_id() * AW_WINDOW_UNIT + output) * TAPS * width;
        UNROLL for (int tap = 0; tap < TAPS; tap++) {
            if ((output ^ input) < width)
                kept[tap * width + (input & (width - 1))] = sums[tap * SUM_ELEMENTS + e];
        }
    }
}

#define ENTRY window_weights_mix
#include "ops/conv/grouped/window/weights.cuh"
