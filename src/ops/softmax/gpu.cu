/* Softmax in two passes over a row: its largest value and its sum together, and then the results.
 */
#define ELEMENT F32

#include "ops/common/walk.cuh"
#include "ops/softmax/gpu_args.h"

enum { X, Y };

/* Finite, so that a masked value, -inf, is infinitely far below it. */
#define LOWEST -3.4028234664e38F

/* The sum of 2^(rate * (value - largest)). */
typedef struct tally {
    float largest, sum;
} tally;

DEVICE float power(float value, float largest, float rate) {
    return fast_exp2((value - largest) * rate);
}

DEVICE tally join(tally a, tally b, float rate) {
    float largest = MAX(a.largest, b.largest);
    tally both = {largest, a.sum * power(a.largest, largest, rate) +
                               b.sum * power(b.largest, largest, rate)};
    return both;
}

/* A thread's runs in a stretch of one row. `width` is a constant. */
typedef struct stretch {
    int width;
    i64 first, step, end; /* columns */
} stretch;

/* Runs past the end repeat the first. */
DEVICE void load(float *values, const aw_softmax_args *args, i64 row, stretch part, i64 first) {
    i64 at[AW_SOFTMAX_LOADS];
    UNROLL for (int r = 0; r < AW_SOFTMAX_LOADS; r++) {
        i64 column = first + r * part.step;
        at[r] = row + (column < part.end ? column : first) * args->stride[X];
    }
    WITH_TYPE(args->dtype[X], type,
              load_runs(values, AW_SOFTMAX_LOADS, part.width, type, args->base[X], at));
}

DEVICE void add_stretch(tally *total, const aw_softmax_args *args, i64 row, stretch part) {
    ROLLED for (i64 first = part.first; first < part.end; first += AW_SOFTMAX_LOADS * part.step) {
        float values[AW_SOFTMAX_LOADS * AW_RUN];
        load(values, args, row, part, first);
        tally fresh = {LOWEST, 0};
        UNROLL for (int i = 0; i < AW_SOFTMAX_LOADS * part.width; i++) {
            fresh.largest = MAX(values[i], fresh.largest);
        }
        UNROLL for (int i = 0; i < AW_SOFTMAX_LOADS * part.width; i++) {
            if (first + i / part.width * part.step < part.end)
                fresh.sum += power(values[i], fresh.largest, args->rate);
        }
        *total = join(*total, fresh, args->rate);
    }
}

DEVICE void store_stretch(tally total, const aw_softmax_args *args, const i64 *row, stretch part) {
    float factor = args->total * fast_reciprocal(total.sum);
    ROLLED for (i64 first = part.first; first < part.end; first += AW_SOFTMAX_LOADS * part.step) {
        float values[AW_SOFTMAX_LOADS * AW_RUN];
        load(values, args, row[X], part, first);
        UNROLL for (int i = 0; i < AW_SOFTMAX_LOADS * part.width; i++) {
            values[i] = factor * power(values[i], total.largest, args->rate);
        }
        UNROLL for (int r = 0; r < AW_SOFTMAX_LOADS; r++) {
            i64 column = first + r * part.step;
            if (column < part.end)
                store_run(values + r * part.width, part.width, args->dtype[Y], args->base[Y],
                          row[Y] + column * args->stride[Y]);
        }
    }
}

/* Gives every member of a team the team's tally. The whole block calls it. */
DEVICE tally join_team(tally own, int members, int member, float rate) {
    tally *slot = (tally *)shared_memory() + thread_id();
    *slot = own;
    barrier();
    ROLLED for (int half = members / 2; half; half /= 2) {
        if (member < half)
            *slot = join(*slot, slot[half], rate);
        barrier();
    }
    return slot[-member];
}

KERNEL(AW_PASS_THREADS, 3) softmax(const aw_softmax_args given) {
    const aw_softmax_args *args = arguments_at(given);
    int members = 1 << args->team_shift, member = thread_id() & (members - 1);
    i64 turn = (block_index() * AW_PASS_THREADS + thread_id()) >> args->team_shift, row[2];
    bool working = turn < args->rows.turns;
    stretch runs = {AW_RUN, member * AW_RUN, members * AW_RUN, working ? args->run_columns : 0};
    stretch rest = {1, args->run_columns + member, members, working ? args->columns : 0};
    walk_to(&args->rows, turn, 2, row, 0);
    let_next_kernel_start();
    wait_for_previous_kernel();
    tally total = {LOWEST, 0};
    add_stretch(&total, args, row[X], runs);
    add_stretch(&total, args, row[X], rest);
    total = join_team(total, members, member, args->rate);
    store_stretch(total, args, row, runs);
    store_stretch(total, args, row, rest);
}
