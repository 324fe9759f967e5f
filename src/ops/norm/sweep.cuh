/* A thread's way through x. WIDTH is the length of a run. */
#ifndef AW_OPS_NORM_SWEEP_CUH
#define AW_OPS_NORM_SWEEP_CUH

#include "ops/common/walk.cuh"
#include "ops/norm/gpu_args.h"

enum { X, Y, DY };

typedef struct seat {
    i64 sample, part, track;
    int member;
    bool working;
    i64 first, step; /* of its positions. All the blocks move through memory side by side */
    i64 offset[AW_SWEEP_TENSORS];
} seat;

DEVICE seat seat_of(const aw_norm_sweep_args *args) {
    seat mine;
    u64 block = block_index();
    u32 member = thread_id(), team = take_digit(&member, args->teams);
    mine.track = (i64)take_digit64(&block, args->slabs) * args->teams.value + team;
    mine.part = (i64)take_digit64(&block, args->parts);
    mine.sample = (i64)block;
    mine.member = (int)member;
    mine.working =
        mine.sample < args->samples && mine.track < args->tracks && mine.member < args->members;
    mine.first = mine.part * args->members + mine.member;
    mine.step = (i64)args->parts.value * args->members;
    UNROLL for (int t = X; t <= DY; t++) {
        mine.offset[t] = mine.sample * args->sample_stride[t] + mine.track * args->track_stride[t];
    }
    return mine;
}

DEVICE void offsets_at(i64 offsets[AW_SWEEP_TENSORS], const aw_norm_sweep_args *args,
                       const seat *mine, i64 position) {
    walk_to(&args->positions, position, AW_SWEEP_TENSORS, offsets, 0);
    UNROLL for (int t = X; t <= DY; t++) {
        offsets[t] += mine->offset[t];
    }
}

DEVICE i64 offset_at(const aw_norm_sweep_args *args, const seat *mine, int tensor, i64 position) {
    i64 offsets[AW_SWEEP_TENSORS];
    offsets_at(offsets, args, mine, position);
    return offsets[tensor];
}

DEVICE void load_coefficients(float *values, const aw_norm_sweep_args *args, const seat *mine,
                              int plane) {
    const float *from =
        args->coefficients + (plane * args->samples + mine->sample) * args->channels;
    if (args->across_channels) {
        load_run(values, WIDTH, F32, from, mine->track * WIDTH);
        return;
    }
    UNROLL for (int i = 0; i < WIDTH; i++) {
        values[i] = from[mine->track];
    }
}

#endif
