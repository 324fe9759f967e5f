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
        ROLLED for (const aw_slab *slab =                                                          \
                        args->tables.slabs + args->tables.phases[(t).phase].first_slab;            \
                    slab < args->tables.slabs + args->tables.phases[(t).phase].end_slab; slab++)

DEVICE void fetch_weights(const aw_gather_args *args) {
    cursor at = {0, 0};
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        FOR_EACH_PATCH(t, channel, slab) {
            ROLLED for (int tap = slab->first_tap; tap < slab->end_tap;
                        tap += args->memory.bundle) {
                stage_weights(args, &t, channel, tap, MIN(args->memory.bundle, slab->end_tap - tap),
                              at);
                advance(&args->memory.weights, &at);
            }
        }
        if (args->memory.resident)
            break;
    }
}

DEVICE void fetch_inputs(const aw_gather_args *args) {
    cursor at = {0, 0};
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        FOR_EACH_PATCH(t, channel, slab) {
            fetch_patch(args, &t, channel, slab, &at);
        }
    }
    if (STAGING == AW_STAGE_PIXEL_WORDS)
        finish_words();
}

/* A consuming warpgroup's place in each ring, and the stages that its products in flight still
 * read. */
typedef struct consumer {
    int starts[BLOCKS];
    cursor input, weight;
    u32 input_in_use, weights_in_use;
} consumer;

DEVICE void release_stages(consumer *own) {
    release(own->weights_in_use);
    release(own->input_in_use);
    own->weights_in_use = own->input_in_use = 0;
}

/* One tap's products stay in flight while the next are started. */
DEVICE void multiply_bundle(const aw_gather_args *args, consumer *own, float sums[BLOCKS][SUMS],
                            int tap, int end) {
    u32 patch = stage_address(&args->memory.inputs, own->input);
    u32 weights = stage_address(&args->memory.weights, own->weight);
    u32 next_shift = args->tables.taps[tap].shift;
    wait_until_full(&args->memory.weights, own->weight);
    ROLLED do {
        u32 pixels = patch + next_shift * SLOT_BYTES;
        next_shift = args->tables.taps[tap + 1].shift;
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
    while (++tap < end)
        ;
    own->weights_in_use = empty_barrier(&args->memory.weights, own->weight);
    advance(&args->memory.weights, &own->weight);
}

DEVICE void pin_tile(float sums[BLOCKS][SUMS]) {
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        pin_sums(sums[block]);
    }
}

/* No loop here may be empty, or the compiler stops overlapping the products. */
DEVICE void multiply_tile(const aw_gather_args *args, const tile *t, consumer *own,
                          float sums[BLOCKS][SUMS]) {
    int first = uniform(args->tables.phases[t->phase].first_slab), slab = first;
    int end = uniform(args->tables.phases[t->phase].end_slab);
    int patches =
        uniform((end - first) * CEIL_DIV(t->end_channel - t->first_channel, SLOT_CHANNELS));
    if (!patches)
        return;
    own->input.stage = uniform(own->input.stage);
    own->weight.stage = uniform(own->weight.stage);
    own->weight.lap &= !args->memory.resident;
    pin_tile(sums);
    ROLLED do {
        int tap = args->tables.slabs[slab].first_tap, last = args->tables.slabs[slab].end_tap;
        wait_until_full(&args->memory.inputs, own->input);
        if (STAGING == AW_STAGE_PIXEL_WORDS)
            fence_for_async_units();
        ROLLED do {
            multiply_bundle(args, own, sums, tap, MIN(tap + args->memory.bundle, last));
        }
        while ((tap += args->memory.bundle) < last)
            ;
        own->input_in_use = empty_barrier(&args->memory.inputs, own->input);
        advance(&args->memory.inputs, &own->input);
        slab = slab + 1 < end ? slab + 1 : first;
    }
    while (--patches)
        ;
    wgmma_wait(0);
    pin_tile(sums);
    release_stages(own);
}

#endif
