/* The gradient of tile_forward.cu. A thread gathers its tile of dx from the windows that begin
 * there, and from the neighbours on each side that reach in. */
#include "ops/pooling/tile.cuh"

#define BEFORE (WINDOW - PAD > STRIDE)
#define AFTER (PAD > 0)
#define DY_ROWS (BEFORE + Y_ROWS + AFTER)
#define DY_COLUMNS (BEFORE + Y_COLUMNS + AFTER)

/* Adds a row of dy, the r-th that is read. `index_bytes` is a constant, and 0 for a mean. */
DEVICE void gather_row(float sums[ROWS][COLUMNS * LANES], int index_bytes,
                       const aw_pooling_args *args, const seat *mine, int d, int r) {
    const reach columns = {BEFORE, Y_COLUMNS, AFTER};
    int h = mine->at[1] * Y_ROWS - BEFORE + r, left = mine->at[2] * Y_COLUMNS;
    u32 dy[DY_COLUMNS * LANES], places[DY_COLUMNS * LANES];
    load_row(dy, columns, ELEMENT_BYTES, args, mine, Y, d, h, left, 0);
    if (index_bytes)
        load_row(places, columns, index_bytes, args, mine, INDICES, d, h, left, 0);
    u32 first_place = (mine->at[0] - window_start(args, 0, d)) * (WINDOW * WINDOW);
    UNROLL for (int i = 0; i < DY_COLUMNS * LANES; i++) {
        int w = i / LANES - BEFORE;
        float value = value_of(dy[i]);
        if (!index_bytes)
            value *= plane_share(args, d) * axis_share(args, 1, h) * axis_share(args, 2, left + w);
        UNROLL for (int tap = 0; tap < WINDOW * WINDOW; tap++) {
            int row = (r - BEFORE) * STRIDE - PAD + tap / WINDOW;
            int column = w * STRIDE - PAD + tap % WINDOW;
            if (row < 0 || row >= ROWS || column < 0 || column >= COLUMNS)
                continue;
            if (!index_bytes || places[i] == first_place + tap)
                sums[row][column * LANES + i % LANES] += value;
        }
    }
}

DEVICE void gather_tile(float sums[ROWS][COLUMNS * LANES], int index_bytes,
                        const aw_pooling_args *args, const seat *mine) {
    range planes = windows_over(args, 0, mine->at[0]);
    ROLLED for (int d = planes.begin; d < planes.end; d++) {
        UNROLL for (int r = 0; r < DY_ROWS; r++) {
            gather_row(sums, index_bytes, args, mine, d, r);
        }
    }
}

KERNEL(AW_PASS_THREADS, RESIDENT_BLOCKS)
pooling_tile_backward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = block_index() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    if (turn >= args->turns)
        return;
    seat mine = seat_of(args, turn, LANES);
    float sums[ROWS][COLUMNS * LANES] = {{0}};
    wait_for_previous_kernel();
    if (!SELECTS)
        gather_tile(sums, 0, args, &mine);
    else if (args->shape.index_bytes == 4)
        gather_tile(sums, 4, args, &mine);
    else
        gather_tile(sums, 1, args, &mine);
    const int run = LANES > 1 ? LANES : COLUMNS;
    UNROLL for (int n = 0; n < ROWS * COLUMNS * LANES; n += run) {
        int r = n / (COLUMNS * LANES), i = n % (COLUMNS * LANES);
        int row = mine.at[1] * ROWS + r, column = mine.at[2] * COLUMNS + i / LANES;
        if (!is_inside(args, X, 1, row) || !is_inside(args, X, 2, column))
            continue;
        offset at = offset_of(args, &mine, X, mine.at[0], row, column);
        if (LANES > 1)
            store_group(args->x, at, &sums[r][i]);
        else
            store_run(sums[r], COLUMNS, ELEMENT, args->x, at);
    }
}
