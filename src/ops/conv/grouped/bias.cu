/* The bias gradient: each channel of y, summed over samples and positions.
 *
 * A team of threads takes a channel, or a chunk of neighbouring channels. Where the positions are
 * split among blocks, a second launch of the same kernel sums the blocks' totals.
 */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/grouped/bias_args.h"
#include "ops/conv/grouped/team.cuh"

DEVICE i64 position_offset(const aw_bias_args *args, u64 position) {
    i64 offset = 0;
    UNROLL for (int i = 0; i < AW_BIAS_AXES; i++) {
        if (i == AW_BIAS_AXES - 1 || i == args->rank - 1)
            return offset + (i64)position * args->stride[i];
        offset += (i64)take_digit64(&position, args->size[i]) * args->stride[i];
    }
    return offset;
}

DEVICE chunk load(const aw_bias_args *args, int kind, i64 at) {
    chunk_view loaded = {zero_chunk()};
    if (kind == AW_BIAS_PARTIAL_SUM)
        loaded.sums[0] = ((const accumulator *)args->input)[at];
    else if (kind == AW_BIAS_ELEMENT)
        loaded.elements[0] = ((const element *)args->input)[at];
    else
        loaded.whole = *(const chunk *)((const element *)args->input + at);
    return loaded.whole;
}

/* `kind` is a constant. */
DEVICE void sum_positions(const aw_bias_args *args, int kind, i64 channel, int member,
                          accumulator sums[CHUNK_RESULTS]) {
    i64 members = args->teams.members.value, step = members * args->splits;
    ROLLED for (i64 first = block_y() * members + member; first < args->positions;
                first += AW_BIAS_LOADS * step) {
        chunk_view loaded[AW_BIAS_LOADS];
        UNROLL for (int i = 0; i < AW_BIAS_LOADS; i++) {
            i64 position = first + i * step;
            i64 at = channel * args->channel_stride + position_offset(args, position);
            loaded[i].whole = position < args->positions ? load(args, kind, at) : zero_chunk();
        }
        UNROLL for (int i = 0; i < AW_BIAS_LOADS; i++) {
            if (kind == AW_BIAS_PARTIAL_SUM)
                sums[0] += loaded[i].sums[0];
            else if (kind == AW_BIAS_ELEMENT)
                sums[0] += widen(loaded[i].elements[0]);
            else
                add_stored_run(sums, CHUNK_RESULTS, 1, loaded[i].results, true);
        }
    }
}

DEVICE void store(const aw_bias_args *args, i64 channel, accumulator sum) {
    const aw_epilogue_args *epilogue = &args->epilogue;
    i64 at = channel * epilogue->output_strides.channel;
    if (args->partials) {
        ((accumulator *)args->partials)[block_y() * args->channels + channel] = sum;
        return;
    }
    accumulator beta = scalar_value(epilogue->beta);
    sum *= scalar_value(epilogue->alpha);
    if (epilogue->bias_is_f32) {
        float *output = (float *)epilogue->output + at;
        *output = (float)(beta != 0 ? sum + beta * *output : sum);
    } else {
        result *output = (result *)epilogue->output + at;
        *output = narrow(beta != 0 ? sum + beta * widen(*output) : sum);
    }
}

KERNEL(AW_TEAM_THREADS, 5) bias_gradient(const aw_bias_args given) {
    const aw_bias_args *args = arguments_at(given);
    seat mine = seat_of(&args->teams);
    int width = args->load == AW_BIAS_CHANNEL_CHUNK ? CHUNK_RESULTS : 1;
    i64 channel = ((i64)block_x() * args->teams.teams.value + mine.team) * width;
    bool working = mine.taken && channel < args->channels;
    accumulator sums[CHUNK_RESULTS] = {0};
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (working && args->load == AW_BIAS_PARTIAL_SUM)
        sum_positions(args, AW_BIAS_PARTIAL_SUM, channel, mine.member, sums);
    else if (working && args->load == AW_BIAS_ELEMENT)
        sum_positions(args, AW_BIAS_ELEMENT, channel, mine.member, sums);
    else if (working)
        sum_positions(args, AW_BIAS_CHANNEL_CHUNK, channel, mine.member, sums);

    sum_over_team(&args->teams, mine, sums, CHUNK_RESULTS);
    UNROLL for (int i = 1; i < CHUNK_RESULTS; i++) {
        sums[0] += width == 1 ? sums[i] : 0;
    }
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        if (working && mine.member == 0 && i < width)
            store(args, channel + i, sums[i]);
    }
}
