/* The gradient of pooling by any window. A thread takes a few positions of a row of dx, for a run
 * of channels, and gathers from the windows over each, so that nothing is added by two threads. */
#define GROUP WIDTH

#include "ops/pooling/group.cuh"

DEVICE void gather_position(const aw_pooling_args *args, const seat *mine, range planes, range rows,
                            int column) {
    range along = windows_over(args, 2, column);
    float sums[WIDTH] = {0};
    ROLLED for (int d = planes.begin; d < planes.end; d++) {
        ROLLED for (int h = rows.begin; h < rows.end; h++) {
            int row = row_place(args, mine->at[0], mine->at[1], d, h) * args->shape.axis[2].window;
            ROLLED for (int w = along.begin; w < along.end; w++) {
                group dy = load_group(args->y, offset_of(args, mine, Y, d, h, w));
                if (args->shape.mode == MAXIMUM) {
                    word_group places = load_places(args, offset_of(args, mine, INDICES, d, h, w));
                    int place = row + column - window_start(args, 2, w);
                    UNROLL for (int i = 0; i < WIDTH; i++) {
                        sums[i] = places.at[i] == place ? sums[i] + widen(dy.at[i]) : sums[i];
                    }
                } else {
                    float share = share_of(args, d, h, w);
                    UNROLL for (int i = 0; i < WIDTH; i++) {
                        sums[i] += widen(dy.at[i]) * share;
                    }
                }
            }
        }
    }
    store_group(args->x, offset_of(args, mine, X, mine->at[0], mine->at[1], column), sums);
}

KERNEL(AW_PASS_THREADS, 4) pooling_backward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = block_index() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    if (turn >= args->turns)
        return;
    seat mine = seat_of(args, turn, WIDTH);
    range planes = windows_over(args, 0, mine.at[0]), rows = windows_over(args, 1, mine.at[1]);
    wait_for_previous_kernel();
    ROLLED for (int column = mine.at[2]; column < args->shape.axis[2].size[X];
                column += (int)args->axis_turns[2].value) {
        gather_position(args, &mine, planes, rows, column);
    }
}
