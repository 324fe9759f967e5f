/* Prepare and conclude. A team of neighbouring threads takes a channel. */
#define ELEMENT F32

#include "ops/batch_norm/channel_args.h"
#include "ops/norm/moments.cuh"

DEVICE float read_vector(const aw_channel_vector *vector, i64 channel) {
    return load_value(vector->dtype, vector->base, channel * vector->stride);
}

DEVICE void write_vector(const aw_channel_vector *vector, i64 channel, float value) {
    store_run(&value, 1, vector->dtype, vector->base, channel * vector->stride);
}

#include "ops/batch_norm/channel.cuh"
#include "ops/batch_norm/team_sum.cuh"

#define LOADS 4

/* Item `index` of a channel's partials, which have so many floats each. */
DEVICE const float *partial_of(const aw_channel_args *args, i64 channel, u64 index, int floats) {
    u64 within = take_digit64(&index, args->each);
    return args->partials +
           floats * ((index * args->channels + channel) * args->each.value + within);
}

DEVICE moments merge_moments(const aw_channel_args *args, i64 channel, i64 items, int member) {
    moments total = {0, 0, 0};
    ROLLED for (i64 first = member; first < items; first += LOADS * args->members) {
        moments parts[LOADS];
        UNROLL for (int i = 0; i < LOADS; i++) {
            i64 index = first + i * args->members;
            const float *from = partial_of(args, channel, index < items ? index : first, 3);
            moments loaded = {index < items ? from[0] : 0, from[1], from[0] * from[2]};
            parts[i] = loaded;
        }
        UNROLL for (int i = 0; i < LOADS; i++) {
            merge(&total, parts[i]);
        }
    }
    merge_team(&total, 1, 1, args->members, member);
    return total;
}

DEVICE void add_sums(float sums[2], const aw_channel_args *args, i64 channel, i64 items,
                     int member) {
    _Pragma("unroll 4") for (i64 index = member; index < items; index += args->members) {
        const float *from = partial_of(args, channel, index, 2);
        sums[0] += from[0];
        sums[1] += from[1];
    }
    sum_team(sums, 2, 1, args->members, member);
}

KERNEL(AW_PASS_THREADS, 2) batch_norm_channel(const aw_channel_args given) {
    const aw_channel_args *args = arguments_at(given);
    int member = thread_id() & (args->members - 1), team = thread_id() / args->members;
    i64 channel = block_index() * (AW_PASS_THREADS / args->members) + team;
    bool working = channel < args->channels, gathers = args->measured || args->concludes;
    i64 items = working && gathers ? args->parts * (i64)args->each.value : 0;
    let_next_kernel_start();
    wait_for_previous_kernel();
    coefficients found = {{0}}, *shared = (coefficients *)shared_memory() + team;
    if (args->concludes) {
        float sums[2] = {0, 0};
        add_sums(sums, args, channel, items, member);
        if (working && member == 0)
            found = conclude_channel(args, channel, sums[0], sums[1]);
    } else {
        moments total = merge_moments(args, channel, items, member);
        if (working && member == 0)
            found = prepare_channel(args, channel, total.mean, total.squares * args->inverse_count);
    }
    barrier();
    if (member == 0)
        *shared = found;
    barrier();
    ROLLED for (i64 copy = member; working && copy < args->copies; copy += args->members) {
        UNROLL for (int i = 0; i < AW_COEFFICIENTS; i++) {
            args->coefficients[(i * args->channels + channel) * args->copies + copy] =
                shared->plane[i];
        }
    }
}
