/* Pooling by any window. A team of threads takes one position of y, for a run of channels. */
#define GROUP WIDTH

#include "ops/pooling/group.cuh"

/* The loads that a thread has in flight. */
#define TAPS (WIDTH == 1 ? 4 : 3)

DEVICE void take_row(const aw_pooling_args *args, offset row, range along, int first_place,
                     float *results, int *places) {
    int team = 1 << args->team_shift;
    ROLLED for (int w = along.begin + (thread_id() & (team - 1)); w < along.end; w += TAPS * team) {
        group taps[TAPS];
        UNROLL for (int t = 0; t < TAPS; t++) {
            int inside = w + t * team < along.end ? w + t * team : w;
            taps[t] = load_group(args->x, row + inside * (offset)args->shape.axis[2].step[X]);
        }
        if (args->shape.mode == MAXIMUM) { /* a tap that came again cannot win */
            UNROLL for (int i = 0; i < TAPS * WIDTH; i++) {
                take_maximum(&results[i % WIDTH], &places[i % WIDTH],
                             widen(taps[i / WIDTH].at[i % WIDTH]),
                             first_place + w + i / WIDTH * team);
            }
        } else {
            UNROLL for (int i = 0; i < TAPS * WIDTH; i++) {
                if (w + i / WIDTH * team < along.end)
                    results[i % WIDTH] += widen(taps[i / WIDTH].at[i % WIDTH]);
            }
        }
    }
}

KERNEL(AW_PASS_THREADS, 4) pooling_forward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = (block_index() * AW_PASS_THREADS + thread_id()) >> args->team_shift;
    seat mine = seat_of(args, MIN(turn, args->turns - 1), WIDTH);
    int d = mine.at[0], h = mine.at[1], w = mine.at[2], width = args->shape.axis[2].window;
    range planes = window_of(args, 0, d), rows = window_of(args, 1, h);
    range along = window_of(args, 2, w);
    int start = window_start(args, 2, w);
    float results[WIDTH];
    word_group places;
    UNROLL for (int i = 0; i < WIDTH; i++) {
        results[i] = args->shape.mode == MAXIMUM ? LOWEST : 0;
        places.at[i] =
            row_place(args, planes.begin, rows.begin, d, h) * width + along.begin - start;
    }
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (int plane = planes.begin; plane < planes.end; plane++) {
        ROLLED for (int row = rows.begin; row < rows.end; row++) {
            take_row(args, offset_of(args, &mine, X, plane, row, 0), along,
                     row_place(args, plane, row, d, h) * width - start, results, places.at);
        }
    }
    join_team(args, results, places.at, WIDTH);
    if (turn >= args->turns || thread_id() & ((1 << args->team_shift) - 1))
        return;
    if (args->shape.mode != MAXIMUM) {
        float share = share_of(args, d, h, w);
        UNROLL for (int i = 0; i < WIDTH; i++) {
            results[i] *= share;
        }
    }
    store_group(args->y, offset_of(args, &mine, Y, d, h, w), results);
    store_places(args, offset_of(args, &mine, INDICES, d, h, w), &places);
}
