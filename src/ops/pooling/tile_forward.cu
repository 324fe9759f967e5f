/* Pooling by a square window. A thread reads the positions under its tile's windows once. */
#include "ops/pooling/tile.cuh"

#define AFTER (WINDOW - STRIDE - PAD)
#define X_ROWS (PAD + ROWS + AFTER)
#define X_COLUMNS (PAD + COLUMNS + AFTER)
#define ROW_RESULTS (Y_COLUMNS * LANES)
#define LOWEST_FIELD (ELEMENT == F32 ? 0xff800000 : ELEMENT == F16 ? 0xfc00 : 0xff80)

typedef struct tile {
    float results[Y_ROWS][ROW_RESULTS];
    int places[Y_ROWS][ROW_RESULTS];
} tile;

/* `maximum` is a constant. Padding is a value that changes nothing. */
DEVICE void take_plane(tile *all, bool maximum, const aw_pooling_args *args, const seat *mine,
                       int plane) {
    const reach columns = {PAD, COLUMNS, AFTER};
    u32 fields[X_ROWS][X_COLUMNS * LANES];
    UNROLL for (int r = 0; r < X_ROWS; r++) {
        load_row(fields[r], columns, ELEMENT_BYTES, args, mine, X, plane,
                 mine->at[1] * ROWS - PAD + r, mine->at[2] * COLUMNS, maximum ? LOWEST_FIELD : 0);
    }
    int first_place = (plane - window_start(args, 0, mine->at[0])) * (WINDOW * WINDOW);
    UNROLL for (int n = 0; n < X_ROWS * ROW_RESULTS; n++) {
        int r = n / ROW_RESULTS, i = n % ROW_RESULTS;
        float taps[WINDOW], sum = 0;
        UNROLL for (int tap = 0; tap < WINDOW; tap++) {
            taps[tap] = value_of(fields[r][(i / LANES * STRIDE + tap) * LANES + i % LANES]);
            sum = tap ? sum + taps[tap] : taps[tap];
        }
        UNROLL for (int h = 0; h < Y_ROWS; h++) {
            int down = r - h * STRIDE;
            if (down < 0 || down >= WINDOW)
                continue;
            if (!maximum)
                all->results[h][i] += sum;
            UNROLL for (int tap = 0; tap < (maximum ? WINDOW : 0); tap++) {
                take_maximum(&all->results[h][i], &all->places[h][i], taps[tap],
                             first_place + down * WINDOW + tap);
            }
        }
    }
}

DEVICE void pool_tile(bool maximum, const aw_pooling_args *args, const seat *mine) {
    int d = mine->at[0], top = mine->at[1] * Y_ROWS, left = mine->at[2] * Y_COLUMNS;
    range planes = window_of(args, 0, d);
    tile all;
    UNROLL for (int n = 0; n < Y_ROWS * ROW_RESULTS; n++) {
        int h = n / ROW_RESULTS, i = n % ROW_RESULTS;
        all.results[h][i] = maximum ? LOWEST : 0;
        all.places[h][i] = (planes.begin - window_start(args, 0, d)) * (WINDOW * WINDOW) +
                           (PAD && top + h == 0) * WINDOW + (PAD && left + i / LANES == 0);
    }
    ROLLED for (int plane = planes.begin; plane < planes.end; plane++) {
        take_plane(&all, maximum, args, mine, plane);
    }
    UNROLL for (int n = 0; n < Y_ROWS * ROW_RESULTS; n += GROUP) {
        int h = top + n / ROW_RESULTS, w = left + n % ROW_RESULTS / LANES;
        float *results = &all.results[n / ROW_RESULTS][n % ROW_RESULTS];
        word_group places;
        UNROLL for (int i = 0; i < GROUP; i++) {
            places.at[i] = all.places[n / ROW_RESULTS][n % ROW_RESULTS + i];
            if (!maximum)
                results[i] *= plane_share(args, d) * axis_share(args, 1, h) *
                              axis_share(args, 2, w + i / LANES);
        }
        if (!is_inside(args, Y, 1, h) || !is_inside(args, Y, 2, w))
            continue;
        store_group(args->y, offset_of(args, mine, Y, d, h, w), results);
        if (maximum)
            store_places(args, offset_of(args, mine, INDICES, d, h, w), &places);
    }
}

KERNEL(AW_PASS_THREADS, STRIDE == 1 ? RESIDENT_BLOCKS : 4)
pooling_tile_forward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = block_index() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    if (turn >= args->turns)
        return;
    seat mine = seat_of(args, turn, LANES);
    wait_for_previous_kernel();
    if (SELECTS)
        pool_tile(true, args, &mine);
    else
        pool_tile(false, args, &mine);
}
