/* weights.cuh's product for wide depthwise filters, on the matrix unit.
 *
 * It relies on the fragments of tile/mma.cuh, where lane l holds rows l / 4 and l / 4 + 8 of a and
 * column l / 4 of b. Its four depths are four columns of its own patch. Two rows and two columns go
 * to each team, and the second of each is staggered: the input is read one column on, and the
 * gradient four back. With rows + 8 two more columns on, one product holds a team's eight taps.
 */
#include "ops/conv/grouped/window/window.cuh"
#include "tile/matrix.cuh"

static_assert(COLUMNS == 4 && WIDTH <= 8 && DOWN == 1, "a product is eight taps by four columns");

#define ROW_SUMS (LANES * 4)
#define INPUT_COLUMNS (COLUMNS + 2)
#define SKIPS_ROWS 0
#define COPIES (AW_TEAM_THREADS / AW_WAVE_SIZE)

typedef struct operands {
    u32 lane[LANES][4];
} operands;

typedef struct gradients {
    u32 lane[LANES][2];
} gradients;

DEVICE seat take_seat(const aw_window_args *) {
    seat mine = {lane_id() / 8, wave_id() * 4 + lane_id() % 4, true};
    return mine;
}

DEVICE int stagger(void) {
    return lane_id() / 4 % 2;
}

DEVICE void prepare(const u32 words[DOWN][SPAN * WORDS], operands *input) {
    UNROLL for (int i = 0; i < LANES * 4; i++) {
        int x = 2 * (i % 2 + i / 2 % 2);
        input->lane[i / 4][i % 4] = pair_at(words[0], x, x + 1, i / 4);
    }
}

DEVICE void prepare_gradients(const u32 words[COLUMNS * WORDS], gradients *output) {
    UNROLL for (int i = 0; i < LANES * 2; i++) {
        output->lane[i / 2][i % 2] = pair_at(words, i % 2 * 2, i % 2 * 2 + 1, i / 2);
    }
}

DEVICE void add_row(float sums[ROW_SUMS], const operands *input, int, const gradients *output) {
    UNROLL for (int lane = 0; lane < LANES; lane++) {
        multiply_half(sums + 4 * lane, input->lane[lane], output->lane[lane]);
    }
}

DEVICE void keep_sums(const aw_window_args *, seat mine, float sums[HEIGHT * ROW_SUMS]) {
    float *kept =
        (float *)shared_memory() + (wave_id() * AW_WINDOW_UNIT + mine.team * LANES) * TAPS;
    UNROLL for (int i = 0; i < HEIGHT * ROW_SUMS; i++) {
        int ty = i / ROW_SUMS, lane = i / 4 % LANES,
            tx = stagger() + i / 2 % 2 * 2 + i % 2 * COLUMNS;
        if (sum_column(0) / 2 == mine.team && tx < WIDTH)
            kept[lane * TAPS + ty * WIDTH + tx] = sums[i];
    }
}

#define ENTRY window_weights_band
#include "ops/conv/grouped/window/weights.cuh"
