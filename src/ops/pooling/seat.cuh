/* Where a thread of a pooling kernel works, and the windows there. WIDTH is the length of a run.
 * Kernels with runs have 32-bit offsets, and the host sees that they fit. */
#ifndef AW_OPS_POOLING_SEAT_CUH
#define AW_OPS_POOLING_SEAT_CUH

#include "ops/common/walk.cuh"
#include "ops/pooling/gpu_args.h"

enum { X, Y, INDICES };              /* as aw_pooling_operand */
enum { MAXIMUM, MEAN, PADDED_MEAN }; /* as aw_pooling_mode */

#define LOWEST float_from_bits(0xff800000)

#if WIDTH == 1
typedef i64 offset;

DEVICE offset next_digit(u64 *turn, aw_divisor64 radix) {
    return (offset)take_digit64(turn, radix);
}
#else
typedef i32 offset;

DEVICE offset next_digit(u64 *turn, aw_divisor64 radix) {
    u32 narrow = (u32)*turn, digit = take_digit(&narrow, narrow_divisor(radix));
    *turn = narrow;
    return (offset)digit;
}
#endif

typedef struct seat {
    int at[3];        /* along each axis of space, in turns */
    offset origin[3]; /* of its sample and its first channel, in each tensor */
} seat;

/* `channels` is how many a turn takes. */
DEVICE seat seat_of(const aw_pooling_args *args, u64 turn, int channels) {
    seat mine;
    bool inside = WIDTH == 1 ? args->channels_inside : channels > 1;
    offset channel = inside ? next_digit(&turn, args->channel_turns) : 0;
    UNROLL for (int i = 2; i >= 0; i--) {
        mine.at[i] = (int)next_digit(&turn, args->axis_turns[i]);
    }
    channel = inside ? channel : next_digit(&turn, args->channel_turns);
    UNROLL for (int t = X; t <= INDICES; t++) {
        mine.origin[t] = (offset)turn * (offset)args->shape.sample_step[t] +
                         channel * channels * (offset)args->shape.channel_step[t];
    }
    return mine;
}

DEVICE offset offset_of(const aw_pooling_args *args, const seat *mine, int t, int d, int h, int w) {
    const aw_pooling_axis *axis = args->shape.axis;
    return mine->origin[t] + d * (offset)axis[0].step[t] + h * (offset)axis[1].step[t] +
           w * (offset)axis[2].step[t];
}

typedef struct range {
    int begin, end;
} range;

DEVICE int window_start(const aw_pooling_args *args, int i, int y) {
    return y * args->shape.axis[i].stride - args->shape.axis[i].pad;
}

/* The positions of x in the window of y, along axis i. */
DEVICE range window_of(const aw_pooling_args *args, int i, int y) {
    const aw_pooling_axis *axis = &args->shape.axis[i];
    int start = window_start(args, i, y);
    range inside = {MAX(start, 0), MIN(start + axis->window, axis->size[X])};
    return inside;
}

/* The positions of y whose windows hold x. */
DEVICE range windows_over(const aw_pooling_args *args, int i, int x) {
    const aw_pooling_axis *axis = &args->shape.axis[i];
    int first = (int)divide(MAX(x + axis->pad - axis->window + axis->stride, 0), args->stride[i]);
    int last = (int)divide(x + axis->pad, args->stride[i]);
    range over = {first, MIN(last + 1, axis->size[Y])};
    return over;
}

/* The place of a row of x in the window of a row of y, as a count of the window's rows. */
DEVICE int row_place(const aw_pooling_args *args, int x_d, int x_h, int y_d, int y_h) {
    return (x_d - window_start(args, 0, y_d)) * args->shape.axis[1].window + x_h -
           window_start(args, 1, y_h);
}

/* Of each element in the mean at a position of y. */
DEVICE float share_of(const aw_pooling_args *args, int d, int h, int w) {
    if (args->shape.mode == PADDED_MEAN)
        return fast_reciprocal((float)args->shape.volume);
    range planes = window_of(args, 0, d), rows = window_of(args, 1, h);
    range along = window_of(args, 2, w);
    return fast_reciprocal(
        (float)((planes.end - planes.begin) * (rows.end - rows.begin) * (along.end - along.begin)));
}

/* The first of the largest wins, or the first NaN. */
DEVICE void take_maximum(float *best, int *best_place, float value, int place) {
    bool wins = !(value <= *best) && *best == *best;
    *best = wins ? value : *best;
    *best_place = wins ? place : *best_place;
}

/* Gives each thread of a team its `count` sums or maxima. The whole wave must call it. */
DEVICE void join_team(const aw_pooling_args *args, float *results, int *places, int count) {
    ROLLED for (int distance = 1; distance < 1 << args->team_shift; distance *= 2) {
        UNROLL for (int i = 0; i < count; i++) {
            float theirs = shuffle_float(results[i], lane_id() ^ distance);
            if (args->shape.mode != MAXIMUM) {
                results[i] += theirs;
                continue;
            }
            int place = (int)shuffle(places[i], lane_id() ^ distance);
            bool earlier = place < places[i];
            float later = earlier ? results[i] : theirs;
            int later_place = MAX(place, places[i]);
            results[i] = earlier ? theirs : results[i];
            places[i] = MIN(place, places[i]);
            take_maximum(&results[i], &places[i], later, later_place);
        }
    }
}

#endif
