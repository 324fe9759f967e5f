/* The main loop of gather.cu: the waves that fetch, and the warpgroups that multiply. It sets the
 * form of wgmma, so it is the first include. */
#ifndef AW_OPS_CONV_HOPPER_MULTIPLY_CUH
#define AW_OPS_CONV_HOPPER_MULTIPLY_CUH

#include "ops/conv/hopper/gather_args.h"

#define WGMMA_COLUMNS COLUMNS
#if AW_STAGES_PIXELS(STAGING)
#define WGMMA_A_TRANSPOSED 1
#else
#define WGMMA_A_TRANSPOSED 0
#endif
#define WGMMA_B_TRANSPOSED WEIGHTS_TRANSPOSED

/* Bytes between the operands of successive products: along a row, or 16 rows down. */
#define DEPTH_STEP(transposed) ((transposed) ? 16 * 128 : 32)

#include "ops/conv/hopper/stage.cuh"

/* Every role walks the tiles, and the patches of a tile, in this order. */
#define FOR_EACH_TILE(number)                                                                      \
    ROLLED for (u32 number = block_x(); number < args->tiles; number += args->blocks)
#define FOR_EACH_PATCH(t, channel, slab)                                                           \
    ROLLED for (int channel = (t).first_channel; channel < (t).end_channel;                        \
                channel += SLOT_CHANNELS)                                                          \
        ROLLED for (int slab = (t).first_slab; slab < (t).end_slab; slab++)

DEVICE int chunks_of(const tile *t) {
    return (int)CEIL_DIV((u32)(t->end_channel - t->first_channel), SLOT_CHANNELS);
}

DEVICE int bundles_of(const aw_gather_args *args, const tile *t) {
    return args->tables.phases[t->phase].bundles * chunks_of(t);
}

/* A pointwise filter has a stage for every few hundred cycles of products, so these loops and the
 * next keep their chains of dependent instructions short. */
DEVICE void fetch_weights(const aw_gather_args *args) {
    cursor at = cursor_at(0);
    prefetch_tensor_map(&args->weight_map);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        int first_tap = args->tables.phases[t.phase].first_tap, tap = first_tap;
        int channel = t.first_channel, left = bundles_of(args, &t);
        int taps = (int)args->tables.taps[tap].bundled;
        if (number == block_x())
            join_block();
        ROLLED for (; left; left--) {
            int next = (int)args->tables.taps[tap + taps - 1].next;
            stage_weights(args, &t, channel, tap, taps, at);
            advance(&args->memory.weights, &at);
            channel += next == first_tap ? SLOT_CHANNELS : 0;
            taps = (int)args->tables.taps[tap = next].bundled;
        }
        if (args->memory.resident)
            break;
    }
}

DEVICE void fetch_inputs(const aw_gather_args *args) {
    cursor at = cursor_at(0);
    if (STAGING != AW_STAGE_PIXEL_WORDS)
        prefetch_tensor_map(&args->input_map);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        box_place own = place_of_box(args, &t, lane_id());
        if (number == block_x())
            join_block();
        FOR_EACH_PATCH(t, channel, slab) {
            fetch_patch(args, &t, channel, &args->tables.slabs[slab], own, &at);
        }
    }
    if (STAGING == AW_STAGE_PIXEL_WORDS)
        finish_words();
}

/* A consuming warpgroup's place in each ring, and the stages that its products in flight still
 * read. */
typedef struct consumer {
    cursor input, weight;
    int starts[BLOCKS];
    u32 input_in_use, weights_in_use;
} consumer;

DEVICE consumer start_consuming(const aw_gather_args *args, int warpgroup) {
    consumer own = {cursor_at(0)};
    own.weight = own.input;
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        own.starts[block] = args->patch.block_start[warpgroup * BLOCKS + block] * SLOT_BYTES;
    }
    return own;
}

DEVICE void release_stages(consumer *own) {
    release(own->weights_in_use);
    release(own->input_in_use);
    own->weights_in_use = own->input_in_use = 0;
}

/* One tap's products stay in flight while the next are started. It moves `tap` on. */
DEVICE void multiply_bundle(const aw_gather_args *args, consumer *own, float sums[BLOCKS][SUMS],
                            aw_tap *tap) {
    u32 patch = stage_address(&args->memory.inputs, own->input);
    u32 weights = stage_address(&args->memory.weights, own->weight);
    int left = (int)tap->bundled;
    ROLLED do {
        u32 pixels = patch + tap->shift * SLOT_BYTES;
        *tap = args->tables.taps[tap->next];
        wgmma_begin();
        UNROLL for (int step = 0; step < SLOT_BYTES / 32; step++) {
            UNROLL for (int block = 0; block < BLOCKS; block++) {
                wgmma(sums[block],
                      descriptor_at(args->input_form, pixels + own->starts[block],
                                    step * DEPTH_STEP(WGMMA_A_TRANSPOSED)),
                      descriptor_at(args->weight_form, weights,
                                    step * DEPTH_STEP(WGMMA_B_TRANSPOSED)));
            }
        }
        wgmma_commit();
        wgmma_wait(1);
        release_stages(own);
        weights += TAP_BYTES;
    }
    while (--left)
        ;
}

DEVICE void pin_tile(float sums[BLOCKS][SUMS]) {
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        pin_sums(sums[block]);
    }
}

/* No loop here may be empty, or the compiler stops overlapping the products. */
DEVICE void multiply_tile(const aw_gather_args *args, const tile *t, consumer *own,
                          float sums[BLOCKS][SUMS]) {
    int bundles = uniform(bundles_of(args, t));
    aw_tap tap = args->tables.taps[uniform(args->tables.phases[t->phase].first_tap)];
    if (!bundles)
        return;
    own->input.stage = uniform(own->input.stage);
    own->weight.stage = uniform(own->weight.stage);
    own->weight.lap &= !args->memory.resident;
    pin_tile(sums);
    ROLLED do {
        bool ends_patch = tap.ends_patch;
        wait_until_full(&args->memory.weights, own->weight);
        wait_until_full(&args->memory.inputs, own->input);
        if (STAGING == AW_STAGE_PIXEL_WORDS)
            fence_for_async_units();
        multiply_bundle(args, own, sums, &tap);
        own->weights_in_use = empty_barrier(&args->memory.weights, own->weight);
        advance(&args->memory.weights, &own->weight);
        if (ends_patch) {
            own->input_in_use = empty_barrier(&args->memory.inputs, own->input);
            advance(&args->memory.inputs, &own->input);
        }
    }
    while (--bundles)
        ;
    wgmma_wait(0);
    pin_tile(sums);
    release_stages(own);
}

#endif
