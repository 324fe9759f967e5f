/* Normalises and activates each patch of fused.cu where it has landed. A thread keeps to one chunk
 * of channels, whose coefficients it holds, and takes that chunk of every so many slots. */
#ifndef AW_OPS_CONV_HOPPER_FUSED_PREPARE_CUH
#define AW_OPS_CONV_HOPPER_FUSED_PREPARE_CUH

#include "ops/common/walk.cuh"
#include "ops/conv/hopper/fused/fused_args.h"
#include "ops/conv/hopper/multiply.cuh"
#include "ops/conv/hopper/stage.cuh"
#include "tile/activation.cuh"

#define SLOT_CHUNKS (SLOT_BYTES / CHUNK_BYTES)
#define SLOT_STEP (AW_PREPARING_WAVES * AW_WAVE_SIZE / SLOT_CHUNKS)
#define SLOTS_AHEAD 3

typedef struct affine {
    float scale[CHUNK_ELEMENTS], shift[CHUNK_ELEMENTS];
} affine;

/* For SiLU it gives half of each value. The mean can join the shift, since x has only 16 bits. */
DEVICE affine affine_of(const aw_fused_conv_args *fused, int channel) {
    affine map;
    float mean[CHUNK_ELEMENTS], factor = fused->input_activation == SILU ? 0.5F : 1;
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        map.scale[i] = 1;
        map.shift[i] = mean[i] = 0;
    }
    if (fused->coefficients) {
        load_run(mean, AW_RUN, F32, fused->coefficients, channel);
        load_run(map.scale, AW_RUN, F32, fused->coefficients, fused->coefficient_plane + channel);
        load_run(map.shift, AW_RUN, F32, fused->coefficients,
                 2 * fused->coefficient_plane + channel);
    }
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        map.shift[i] = factor * (map.shift[i] - mean[i] * map.scale[i]);
        map.scale[i] *= factor;
    }
    return map;
}

/* SiLU(2h) = h + h tanh(h), which takes one special function where the sigmoid takes two. */
DEVICE chunk prepared(const aw_fused_conv_args *fused, const affine *map, chunk given, bool silu) {
    float values[CHUNK_ELEMENTS];
    widen_chunk(given, values);
    UNROLL for (int i = 0; i < CHUNK_ELEMENTS; i++) {
        values[i] = values[i] * map->scale[i] + map->shift[i];
        if (silu)
            values[i] += values[i] * fast_tanh(values[i]);
    }
    if (!silu)
        activate(values, CHUNK_ELEMENTS, fused->input_activation,
                 fused->gather.epilogue.leaky_slope.single);
    return narrow_chunk(values);
}

DEVICE chunk *chunk_of_slot(char *patch, int slot, int thread) {
    return (chunk *)(patch + slot * SLOT_BYTES) + ((thread ^ slot) & (SLOT_CHUNKS - 1));
}

/* wgmma keeps shared memory so busy that a load must be started several slots before its use.
 * Slots outside the image keep the zeros that the copy gave them: padding comes after the norm.
 * `silu` is a constant. */
DEVICE void prepare_patch(const aw_fused_conv_args *fused, const affine *map, char *patch,
                          int thread, int top, int left, bool silu) {
    const aw_patch_args *shape = &fused->gather.patch;
    int slots = shape->rows * (int)shape->pitch.value, own = thread / SLOT_CHUNKS;
    chunk ahead[SLOTS_AHEAD];
    UNROLL for (int i = 0; i < SLOTS_AHEAD; i++) {
        int slot = own + i * SLOT_STEP;
        ahead[i] = slot < slots ? *chunk_of_slot(patch, slot, thread) : zero_chunk();
    }
    ROLLED for (int done = 0; done < slots; done += SLOTS_AHEAD * SLOT_STEP) {
        UNROLL for (int i = 0; i < SLOTS_AHEAD; i++) {
            int slot = done + own + i * SLOT_STEP, later = slot + SLOTS_AHEAD * SLOT_STEP;
            chunk result = prepared(fused, map, ahead[i], silu);
            if (later < slots)
                ahead[i] = *chunk_of_slot(patch, later, thread);
            u32 y = slot, x = left + take_digit(&y, shape->pitch);
            if ((slot < slots) & (x < (u32)fused->in_width) & (top + y < (u32)fused->in_height))
                *chunk_of_slot(patch, slot, thread) = result;
        }
    }
}

/* As fetch_patch, but the copies report to the landing ring. */
DEVICE void land_patch(const aw_gather_args *args, const tile *t, int channel, const aw_slab *slab,
                       cursor at) {
    u32 landed = full_barrier(&args->memory.landing, at);
    wait_until_empty(&args->memory.inputs, at);
    wave_barrier();
    if (lane_id() == 0)
        mbarrier_arrive_expecting(landed, args->patch.boxes * patch_box_bytes(&args->patch));
    wave_barrier();
    load_patch_boxes(args, t, channel, slab, place_of_box(args, t, lane_id()),
                     stage_address(&args->memory.inputs, at), landed);
}

/* The first of these waves also fetches, which with two stages it could not do any sooner. */
DEVICE void prepare_inputs(const aw_fused_conv_args *fused, int wave) {
    const aw_gather_args *args = &fused->gather;
    const aw_ring_args *inputs = &args->memory.inputs;
    int thread = wave * AW_WAVE_SIZE + lane_id();
    cursor at = cursor_at(0);
    prefetch_tensor_map(&args->input_map);
    join_block();
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        FOR_EACH_PATCH(t, channel, index) {
            const aw_slab *slab = &args->tables.slabs[index];
            if (wave == 0)
                land_patch(args, &t, channel, slab, at);
            affine map = affine_of(fused, channel + thread % SLOT_CHUNKS * CHUNK_ELEMENTS);
            wait_until_full(&args->memory.landing, at);
            char *patch = shared_memory() + inputs->offset + at.stage * inputs->stage_bytes;
            int top = slab->origin[1] + t.row, left = left_edge(args, &t, slab);
            if (fused->input_activation == SILU)
                prepare_patch(fused, &map, patch, thread, top, left, true);
            else
                prepare_patch(fused, &map, patch, thread, top, left, false);
            fence_for_async_units();
            wave_barrier();
            release(full_barrier(inputs, at));
            advance(inputs, &at);
        }
    }
}

#endif
