/* weights.cuh's product by fused multiply-adds. */
#include "ops/conv/grouped/window/window.cuh"

#define ROW_SUMS (WIDTH * LANES)
#define INPUT_COLUMNS SPAN
#define SKIPS_ROWS 1
#define COPIES 1

typedef struct operands {
    float value[DOWN][SPAN][LANES];
} operands;

typedef struct gradients {
    float value[ROW];
} gradients;

DEVICE seat take_seat(const aw_window_args *args) {
    return seat_of(&args->teams);
}

DEVICE int stagger(void) {
    return 0;
}

DEVICE void prepare(const u32 words[DOWN][SPAN * WORDS], operands *input) {
    UNROLL for (int y = 0; y < DOWN; y++) {
        UNROLL for (int i = 0; i < SPAN * LANES; i++) {
            input->value[y][i / LANES][i % LANES] = value_at(words[y], i / LANES, i % LANES);
        }
    }
}

DEVICE void prepare_gradients(const u32 words[COLUMNS * WORDS], gradients *output) {
    UNROLL for (int i = 0; i < ROW; i++) {
        output->value[i] = value_at(words, i / LANES, i % LANES);
    }
}

DEVICE void add_row(float sums[ROW_SUMS], const operands *input, int y, const gradients *output) {
    UNROLL for (int i = 0; i < ROW; i++) {
        UNROLL for (int tx = 0; tx < WIDTH; tx++) {
            int lane = i % LANES;
            sums[tx * LANES + lane] +=
                input->value[y][i / LANES * DOWN + tx][lane] * output->value[i];
        }
    }
}

DEVICE void keep_sums(const aw_window_args *args, seat mine, float sums[HEIGHT * ROW_SUMS]) {
    sum_over_team(&args->teams, mine, sums, HEIGHT * ROW_SUMS);
    float *kept = (float *)shared_memory() + mine.team * LANES * TAPS;
    UNROLL for (int i = 0; i < HEIGHT * ROW_SUMS; i++) {
        if (mine.taken && mine.member == 0)
            kept[i % LANES * TAPS + i / LANES] = sums[i];
    }
}

#define ENTRY window_weights_fma
#include "ops/conv/grouped/window/weights.cuh"
