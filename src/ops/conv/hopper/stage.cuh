/* The producers of gather.cu: they fill one stage with a tap's weights, or with a patch of input.
 */
#ifndef AW_OPS_CONV_HOPPER_STAGE_CUH
#define AW_OPS_CONV_HOPPER_STAGE_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/hopper/columns.cuh"
#include "ops/conv/hopper/pipeline.cuh"
#include "ops/conv/hopper/tile.cuh"

/* By one thread. Transposed weights come in panels of 64 columns. */
DEVICE void stage_weights(const aw_gather_args *args, const tile *t, int channel, int tap,
                          cursor at) {
    u32 to = stage_address(&args->weights, at), full = full_barrier(&args->weights, at);
    wait_until_empty(&args->weights, at);
    mbarrier_arrive_expecting(full, COLUMNS * SLOT_BYTES);
#if WGMMA_B_TRANSPOSED
    UNROLL for (int column = 0; column < COLUMNS; column += 64) {
        load_box_3d(to + column * SLOT_BYTES, &args->weight_map, full, t->column + column, tap,
                    t->group * args->in_channels + channel);
    }
#else
    load_box_3d(to, &args->weight_map, full, channel, tap,
                t->group * args->out_channels + t->column);
#endif
}

/* The same row in positions of the input. */
DEVICE row_place source_of_row(const aw_gather_args *args, const tile *t, const aw_slab *slab,
                               int row) {
    row_place place = place_of_row(&args->patch, t, row);
    place.z = slab->origin[0] + place.z * args->in_step[0];
    place.y = slab->origin[1] + place.y * args->in_step[1];
    return place;
}

#if STAGING != AW_STAGE_THREADS

/* By one wave, a box to a lane. */
DEVICE void stage_patch(const aw_gather_args *args, const tile *t, int channel, const aw_slab *slab,
                        cursor at, int turn) {
    const aw_patch_args *patch = &args->patch;
    int box_bytes = patch->box_width * patch->box_rows * SLOT_BYTES;
    u32 full = open_stage(&args->inputs, at, patch->boxes * box_bytes);
    channel += t->group * args->in_channels;
    (void)turn;
    ROLLED for (int box = lane_id(); box < patch->boxes; box += AW_WAVE_SIZE) {
        u32 row = box;
        int across = (int)take_digit(&row, patch->boxes_across);
        int x = slab->origin[2] + (t->x + across * patch->box_width) * args->in_step[2];
        row_place from = source_of_row(args, t, slab, (int)row * patch->box_rows);
        bool channels_inner = STAGING == AW_STAGE_CHANNEL_BOXES;
        load_box_5d(stage_address(&args->inputs, at) + box * box_bytes, &args->input_map, full,
                    channels_inner ? channel : x, channels_inner ? x : channel, from.y, from.z,
                    from.sample);
    }
}

#else

/* Where a bulk copy would have put a chunk: 128-byte lines have their chunks permuted. */
DEVICE chunk *swizzled_chunk(u32 address) {
    address ^= (address >> 3) & (SLOT_BYTES - CHUNK_BYTES);
    return (chunk *)(shared_memory() + (address - ptx_shared_address(shared_memory())));
}

/* Stages run `run` of the patch: `pixels` (a constant) neighbours in a row. `sharers` lanes divide
 * its chunks between them, which spreads their stores over all banks. */
DEVICE void stage_run(const aw_gather_args *args, const tile *t, int channel, const aw_slab *slab,
                      cursor at, int pixels, u32 run, int first_chunk, int sharers) {
    const aw_patch_args *patch = &args->patch;
    const int batch = MIN(8 / pixels, 32 / CHUNK_ELEMENTS); /* chunks in flight: 32 registers */
    int left = slab->origin[2] + t->x * args->in_step[2];
    int x = (left & -pixels) + (int)take_digit(&run, patch->runs) * pixels;
    row_place from = source_of_row(args, t, slab, (int)run);
    bool inside = from.sample < args->batch && (u32)from.z < (u32)args->in_size[0] &&
                  (u32)from.y < (u32)args->in_size[1] && (u32)x < (u32)args->in_size[2];
    const element *source = (const element *)args->input +
                            offset_of(&args->input_strides, from.sample,
                                      t->group * args->in_channels + channel, from.z, from.y, x);
    int channels = inside ? MIN(t->end_channel - channel, SLOT_CHANNELS) : 0;
    int chunks = SLOT_BYTES / CHUNK_BYTES;
    u32 row = stage_address(&args->inputs, at) + run * patch->pitch.value * SLOT_BYTES;

    ROLLED for (int first = first_chunk; first < chunks; first += batch * sharers) {
        chunk rows[32 / CHUNK_ELEMENTS][CHUNK_ELEMENTS];
        UNROLL for (int i = 0; i < batch; i++) {
            int c = (first + i * sharers) * CHUNK_ELEMENTS;
            load_rows(rows[i], source + c * args->input_strides.channel,
                      args->input_strides.channel, pixels, channels - c);
        }
        wait_until_empty(&args->inputs, at);
        UNROLL for (int pixel = 0; pixel < pixels; pixel++) {
            u32 slot = x + pixel - left;
            if (x + pixel < left || take_digit(&slot, args->column_step) ||
                slot >= patch->pitch.value)
                continue;
            UNROLL for (int i = 0; i < batch; i++) {
                int index = first + i * sharers;
                if (i == 0 || index < chunks)
                    *swizzled_chunk(row + slot * SLOT_BYTES + index * CHUNK_BYTES) =
                        column_of(rows[i], pixel);
            }
        }
    }
}

/* By all staging waves. They take turns to go first, so that an odd round falls on each alike. */
DEVICE void stage_patch(const aw_gather_args *args, const tile *t, int channel, const aw_slab *slab,
                        cursor at, int turn) {
    const aw_patch_args *patch = &args->patch;
    u32 sharers = MIN(patch->vector, SLOT_BYTES / CHUNK_BYTES);
    u32 shift = sharers == 8 ? 3 : sharers / 2;
    int first_chunk = lane_id() & (int)(sharers - 1);
    ROLLED for (u32 run = (u32)(turn * AW_WAVE_SIZE + lane_id()) >> shift;
                run < patch->rows * patch->runs.value;
                run += STAGING_WAVES * AW_WAVE_SIZE >> shift) {
        if (patch->vector == 1)
            stage_run(args, t, channel, slab, at, 1, run, 0, 1);
        else if (patch->vector == 2)
            stage_run(args, t, channel, slab, at, 2, run, first_chunk, 2);
        else if (patch->vector == 4)
            stage_run(args, t, channel, slab, at, 4, run, first_chunk, (int)sharers);
        else
            stage_run(args, t, channel, slab, at, CHUNK_ELEMENTS, run, first_chunk, (int)sharers);
    }
    wait_until_empty(&args->inputs, at);
    fence_for_async_units();
    wave_barrier();
    release(full_barrier(&args->inputs, at));
}

#endif
#endif
