/* Adds the partial sums of a split reduction in a fixed order, and finishes them.
 *
 * A thread owns a run of CHUNK_RESULTS sums. Where the result is small and the splits are many, a
 * team of threads shares each run, and its first member adds up the team's totals.
 */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/gpu/partials_args.h"
#include "tile/divide.cuh"

DEVICE void add_run(accumulator sums[CHUNK_RESULTS], const accumulator *run) {
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i += CHUNK_SUMS) {
        chunk_view part = {*(const chunk *)(run + i)};
        UNROLL for (int j = 0; j < CHUNK_SUMS; j++) {
            sums[i + j] += part.sums[j];
        }
    }
}

/* Finds element `index` of the result, and gives its channel. */
DEVICE i64 locate(const aw_partials_args *args, u64 index, i64 *output_at, i64 *residual_at) {
    i64 channel = take_digit64(&index, args->channels);
    i64 x = take_digit64(&index, args->space[2]);
    i64 y = take_digit64(&index, args->space[1]);
    i64 z = take_digit64(&index, args->space[0]);
    *output_at = offset_of(&args->epilogue.output_strides, index, channel, z, y, x);
    *residual_at = offset_of(&args->epilogue.residual_strides, index, channel, z, y, x);
    return channel;
}

DEVICE void finish_run(const aw_partials_args *args, i64 first, accumulator sums[CHUNK_RESULTS]) {
    const aw_epilogue_args *epilogue = &args->epilogue;
    i64 output_at, residual_at;
    if (args->chunked) {
        i64 channel = locate(args, first, &output_at, &residual_at);
        accumulator bias[CHUNK_RESULTS];
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
            bias[i] = epilogue_bias(epilogue, channel + i);
        }
        epilogue_store_chunk(epilogue, sums, bias, output_at, residual_at);
        return;
    }
    ROLLED for (i64 at = first; at < MIN(first + CHUNK_RESULTS, args->elements); at++) {
        i64 channel = locate(args, at, &output_at, &residual_at);
        epilogue_store(epilogue, sums[0], epilogue_bias(epilogue, channel), output_at, residual_at);
        UNROLL for (int i = 1; i < CHUNK_RESULTS; i++) {
            sums[i - 1] = sums[i];
        }
    }
}

KERNEL(AW_PARTIALS_THREADS, 1) sum_partials(const aw_partials_args args) {
    int team = 1 << args.team_shift, runs = AW_PARTIALS_THREADS >> args.team_shift;
    int member = thread_id() / runs;
    i64 first = ((i64)block_x() * runs + thread_id() % runs) * CHUNK_RESULTS;
    accumulator sums[CHUNK_RESULTS] = {0};
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (first < args.elements) {
        _Pragma("unroll 4") for (int split = member; split < args.splits; split += team) {
            add_run(sums, (const accumulator *)args.partials + split * args.pitch + first);
        }
    }
    if (team > 1) {
        accumulator *totals = (accumulator *)shared_memory() + thread_id() * CHUNK_RESULTS;
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
            totals[i] = sums[i];
        }
        barrier();
        for (int other = 1; member == 0 && other < team; other++)
            add_run(sums, totals + other * runs * CHUNK_RESULTS);
    }
    if (member == 0 && first < args.elements)
        finish_run(&args, first, sums);
}
