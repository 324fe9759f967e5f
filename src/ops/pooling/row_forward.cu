/* Pooling of adjacent rows, along which the window has the constants WINDOW, STRIDE and PAD. A
 * thread takes the GROUP positions of y whose windows begin in one run of x. */
#define WIDTH AW_RUN
#define GROUP (WIDTH / STRIDE)

#include "ops/pooling/group.cuh"

/* The elements under those windows: PAD before the run, and some after it. */
#define REACH ((GROUP - 1) * STRIDE + WINDOW)

/* Padding is `absent`. */
DEVICE void load_reach(float *values, const aw_pooling_args *args, offset run, int first,
                       float absent) {
    load_run(values + PAD, WIDTH, ELEMENT, args->x, run);
    UNROLL for (int i = 0; i < REACH; i++) {
        if (i >= PAD && i < PAD + WIDTH)
            continue;
        bool inside = (u32)(first + i - PAD) < (u32)args->shape.axis[2].size[X];
        float value = load_value(ELEMENT, args->x, inside ? run + i - PAD : run);
        values[i] = inside ? value : absent;
    }
}

KERNEL(AW_PASS_THREADS, 5) pooling_row_forward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = block_index() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    if (turn >= args->turns)
        return;
    seat mine = seat_of(args, turn, 1);
    int d = mine.at[0], h = mine.at[1], w = mine.at[2] * GROUP;
    range planes = window_of(args, 0, d), rows = window_of(args, 1, h);
    bool maximum = args->shape.mode == MAXIMUM;
    float results[GROUP], absent = maximum ? LOWEST : 0;
    word_group places;
    UNROLL for (int i = 0; i < GROUP; i++) {
        results[i] = absent;
        places.at[i] = row_place(args, planes.begin, rows.begin, d, h) * WINDOW +
                       MAX(PAD - (w + i) * STRIDE, 0);
    }
    wait_for_previous_kernel();
    ROLLED for (int plane = planes.begin; plane < planes.end; plane++) {
        ROLLED for (int row = rows.begin; row < rows.end; row += WINDOW) {
            float values[WINDOW][REACH]; /* the rows of a square window are in flight together */
            UNROLL for (int r = 0; r < WINDOW; r++) {
                int inside = row + r < rows.end ? row + r : row;
                load_reach(values[r], args, offset_of(args, &mine, X, plane, inside, w * STRIDE),
                           w * STRIDE, absent);
            }
            int first_place = row_place(args, plane, row, d, h) * WINDOW;
            if (maximum) { /* a row that came again cannot win */
                UNROLL for (int i = 0; i < WINDOW * WINDOW * GROUP; i++) {
                    int own = i % GROUP, tap = i / GROUP;
                    take_maximum(&results[own], &places.at[own],
                                 values[tap / WINDOW][own * STRIDE + tap % WINDOW],
                                 first_place + tap);
                }
            } else {
                UNROLL for (int i = 0; i < WINDOW * WINDOW * GROUP; i++) {
                    int own = i % GROUP, tap = i / GROUP;
                    if (row + tap / WINDOW < rows.end)
                        results[own] += values[tap / WINDOW][own * STRIDE + tap % WINDOW];
                }
            }
        }
    }
    if (!maximum) {
        UNROLL for (int i = 0; i < GROUP; i++) {
            results[i] *= share_of(args, d, h, w + i);
        }
    }
    store_group(args->y, offset_of(args, &mine, Y, d, h, w), results);
    store_places(args, offset_of(args, &mine, INDICES, d, h, w), &places);
}
