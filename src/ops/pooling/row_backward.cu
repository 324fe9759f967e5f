/* The gradient of row_forward.cu. A thread takes a run of dx, and gathers from the group of
 * positions whose windows begin there, and from the neighbour on each side that reaches in. */
#define WIDTH AW_RUN
#define GROUP (WIDTH / STRIDE)

#include "ops/pooling/group.cuh"

#define BEFORE (WINDOW - PAD > STRIDE)
#define AFTER (PAD > 0)
#define SOURCES (BEFORE + GROUP + AFTER)

DEVICE int load_place(const aw_pooling_args *args, offset at) {
    return args->shape.index_bytes == 4 ? ((const i32 *)args->indices)[at]
                                        : ((const u8 *)args->indices)[at];
}

/* The step from the group to source i, or 0 where that is past an end of the row. */
DEVICE int step_to(const aw_pooling_args *args, int w, int i) {
    return (u32)(w + i - BEFORE) < (u32)args->shape.axis[2].size[Y] ? i - BEFORE : 0;
}

DEVICE bool is_neighbour(int i) {
    return i < BEFORE || i >= BEFORE + GROUP;
}

DEVICE void gather_row(const aw_pooling_args *args, const seat *mine, int d, int h, float *sums) {
    int w = mine->at[2] * GROUP, first = row_place(args, mine->at[0], mine->at[1], d, h) * WINDOW;
    offset y = offset_of(args, mine, Y, d, h, w), indices = offset_of(args, mine, INDICES, d, h, w);
    group middle = load_group(args->y, y);
    float dy[SOURCES];
    UNROLL for (int i = 0; i < SOURCES; i++) {
        if (is_neighbour(i)) {
            float value = load_value(ELEMENT, args->y, y + step_to(args, w, i));
            dy[i] = step_to(args, w, i) ? value : 0;
        } else {
            dy[i] = widen(middle.at[i - BEFORE]);
        }
    }
    bool maximum = args->shape.mode == MAXIMUM;
    int taps[SOURCES];
    if (maximum) {
        word_group places = load_places(args, indices);
        UNROLL for (int i = 0; i < SOURCES; i++) {
            taps[i] = is_neighbour(i) ? load_place(args, indices + step_to(args, w, i)) - first
                                      : places.at[i - BEFORE] - first;
        }
    } else {
        UNROLL for (int i = 0; i < SOURCES; i++) {
            taps[i] = 0;
            dy[i] *= share_of(args, d, h, w + (is_neighbour(i) ? step_to(args, w, i) : i - BEFORE));
        }
    }
    UNROLL for (int i = 0; i < SOURCES * WINDOW; i++) {
        int source = i / WINDOW, tap = i % WINDOW, own = (source - BEFORE) * STRIDE - PAD + tap;
        if (own >= 0 && own < WIDTH && (!maximum || taps[source] == tap))
            sums[own] += dy[source];
    }
}

KERNEL(AW_PASS_THREADS, 6) pooling_row_backward(const aw_pooling_args given) {
    const aw_pooling_args *args = arguments_at(given);
    i64 turn = block_index() * AW_PASS_THREADS + thread_id();
    let_next_kernel_start();
    if (turn >= args->turns)
        return;
    seat mine = seat_of(args, turn, 1);
    range planes = windows_over(args, 0, mine.at[0]), rows = windows_over(args, 1, mine.at[1]);
    float sums[WIDTH] = {0};
    wait_for_previous_kernel();
    ROLLED for (int d = planes.begin; d < planes.end; d++) {
        ROLLED for (int h = rows.begin; h < rows.end; h++) {
            gather_row(args, &mine, d, h, sums);
        }
    }
    store_run(sums, WIDTH, ELEMENT, args->x,
              offset_of(args, &mine, X, mine.at[0], mine.at[1], mine.at[2] * WIDTH));
}
