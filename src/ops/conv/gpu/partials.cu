/* Adds the partial sums of a split reduction in a fixed order, and finishes them.
 *
 * A block takes a tile of pixels and channels, and a thread a run of CHUNK_RESULTS channels. Where
 * the result is small and the splits are many, a team of threads shares each run, and its first
 * member adds up the team's totals. A result that is not in chunks leaves through shared memory, in
 * its own order, since stores of less than a sector are slow.
 */
#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/gpu/partials_args.h"
#include "tile/divide.cuh"

typedef struct place {
    i64 output, residual;
} place;

typedef struct tile_memory {
    accumulator totals[AW_PARTIALS_THREADS][CHUNK_RESULTS + 1]; /* padded, to spread the banks */
    place pixels[AW_PARTIALS_THREADS];
} tile_memory;

static_assert(sizeof(tile_memory) <= AW_PARTIALS_SHARED_BYTES, "too little shared memory");

DEVICE tile_memory *tile(void) {
    return (tile_memory *)shared_memory();
}

DEVICE void add_splits(const aw_partials_args *args, accumulator sums[CHUNK_RESULTS],
                       int first_split, u32 pixel, u32 channel) {
    int team = 1 << args->team_shift;
    const accumulator *run =
        (const accumulator *)args->partials + (pixel * args->channels + channel);
    if (args->channels % CHUNK_RESULTS) {
        _Pragma("unroll 4") for (int split = first_split; split < args->splits; split += team) {
            UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
                sums[i] += channel + i < args->channels ? run[split * args->pitch + i] : 0;
            }
        }
        return;
    }
    _Pragma("unroll 4") for (int split = first_split; split < args->splits; split += team) {
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i += CHUNK_SUMS) {
            chunk_view part = {*(const chunk *)(run + split * args->pitch + i)};
            UNROLL for (int j = 0; j < CHUNK_SUMS; j++) {
                sums[i + j] += part.sums[j];
            }
        }
    }
}

DEVICE void share_total(const accumulator sums[CHUNK_RESULTS]) {
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        tile()->totals[thread_id()][i] = sums[i];
    }
}

DEVICE void add_team(accumulator sums[CHUNK_RESULTS], int tile_size) {
    share_total(sums);
    barrier();
    if (thread_id() >= tile_size)
        return;
    ROLLED for (int other = thread_id() + tile_size; other < AW_PARTIALS_THREADS;
                other += tile_size) {
        UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
            sums[i] += tile()->totals[other][i];
        }
    }
}

DEVICE place locate(const aw_partials_args *args, u32 pixel, u32 channel) {
    u32 x = take_digit(&pixel, args->space[2]);
    u32 y = take_digit(&pixel, args->space[1]);
    u32 z = take_digit(&pixel, args->space[0]);
    place found = {offset_of(&args->epilogue.output_strides, pixel, channel, z, y, x),
                   offset_of(&args->epilogue.residual_strides, pixel, channel, z, y, x)};
    return found;
}

DEVICE void store_run(const aw_partials_args *args, accumulator sums[CHUNK_RESULTS], u32 pixel,
                      u32 channel) {
    place to = locate(args, pixel, channel);
    accumulator bias[CHUNK_RESULTS];
    UNROLL for (int i = 0; i < CHUNK_RESULTS; i++) {
        bias[i] = epilogue_bias(&args->epilogue, channel + i);
    }
    epilogue_store_chunk(&args->epilogue, sums, bias, to.output, to.residual);
}

DEVICE void store_tile(const aw_partials_args *args, u32 first_pixel, u32 first_channel) {
    const aw_epilogue_args *epilogue = &args->epilogue;
    if ((u32)thread_id() < args->tile_pixels.value)
        tile()->pixels[thread_id()] = locate(args, first_pixel + thread_id(), first_channel);
    barrier();
    u32 count = args->tile_pixels.value * args->tile_channels.value;
    ROLLED for (u32 item = thread_id(); item < count; item += AW_PARTIALS_THREADS) {
        u32 slow = item,
            fast = take_digit(&slow, args->along_pixels ? args->tile_pixels : args->tile_channels);
        u32 pixel = args->along_pixels ? fast : slow, channel = args->along_pixels ? slow : fast;
        if (first_pixel + pixel >= args->pixels || first_channel + channel >= args->channels)
            continue;
        const accumulator *run =
            tile()->totals[pixel * args->tile_runs.value + channel / CHUNK_RESULTS];
        place to = tile()->pixels[pixel];
        epilogue_store(epilogue, run[channel % CHUNK_RESULTS],
                       epilogue_bias(epilogue, first_channel + channel),
                       to.output + channel * epilogue->output_strides.channel,
                       to.residual + channel * epilogue->residual_strides.channel);
    }
}

KERNEL(AW_PARTIALS_THREADS, 1) sum_partials(const aw_partials_args given) {
    const aw_partials_args *args = arguments_at(given);
    int tile_size = AW_PARTIALS_THREADS >> args->team_shift;
    int member = thread_id() * (1 << args->team_shift) / AW_PARTIALS_THREADS;
    u32 tile_row = block_x(),
        first_channel = take_digit(&tile_row, args->tiles_across) * args->tile_channels.value;
    u32 first_pixel = tile_row * args->tile_pixels.value, down = thread_id() & (tile_size - 1);
    u32 channel = first_channel + take_digit(&down, args->tile_runs) * CHUNK_RESULTS,
        pixel = first_pixel + down;
    bool exists =
        down < args->tile_pixels.value && pixel < args->pixels && channel < args->channels;
    accumulator sums[CHUNK_RESULTS] = {0};
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (exists)
        add_splits(args, sums, member, pixel, channel);
    if (args->team_shift)
        add_team(sums, tile_size);
    if (args->chunked) {
        if (exists && member == 0)
            store_run(args, sums, pixel, channel);
        return;
    }
    if (member == 0)
        share_total(sums);
    store_tile(args, first_pixel, first_channel);
}
