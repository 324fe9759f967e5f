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
#define PICKS (STAGING == AW_STAGE_PICKED_ROWS)
#if PICKS
#define WGMMA_FROM_REGISTERS
#endif

/* Bytes between the operands of successive products: along a row, or 16 rows down. */
#define DEPTH_STEP(transposed) ((transposed) ? 16 * 128 : 32)

#include "ops/conv/hopper/pick.cuh"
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
    u32 input_in_use, weights_in_use;
#if PICKS
    u32 pixels[BLOCKS][2];   /* where the lane's first channel of each lies in a patch */
    u32 words[2][BLOCKS][4]; /* for the products in flight, and for the next */
#else
    int starts[BLOCKS];
#endif
} consumer;

DEVICE consumer start_consuming(const aw_gather_args *args, int warpgroup) {
    const aw_patch_args *patch = &args->patch;
    consumer own = {cursor_at(0)};
    own.weight = own.input;
#if PICKS
    UNROLL for (int i = 0; i < 2 * BLOCKS; i++) {
        u32 row = slot_of_pixel(patch, warpgroup * BLOCKS + i / 2,
                                wave_id() % 4 * 16 + i % 2 * 8 + lane_id() / 4);
        int x = (int)take_digit(&row, patch->pitch);
        int line = ((int)row < patch->height ? (int)row : 0) * SLOT_CHANNELS +
                   lane_id() % 4 * WORD_ELEMENTS;
        own.pixels[i / 2][i % 2] =
            held_address((line * patch->box_width + x * args->in_step[2]) * ELEMENT_BYTES);
    }
#else
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        own.starts[block] = patch->block_start[warpgroup * BLOCKS + block] * SLOT_BYTES;
    }
#endif
    return own;
}

DEVICE void release_stages(consumer *own) {
    release(own->weights_in_use);
    release(own->input_in_use);
    own->weights_in_use = own->input_in_use = 0;
}

#if PICKS

DEVICE void pick_step(const aw_gather_args *args, const consumer *own, int shift, int step,
                      picked next[BLOCKS]) {
    u32 channel = args->patch.box_width * ELEMENT_BYTES;
    u32 near =
        stage_offset(&args->memory.inputs, own->input) + shift + step * PRODUCT_DEPTH * channel;
    u32 far = near + PRODUCT_DEPTH / 2 * channel;
    u32 depths[2][2] = {{near, near + channel}, {far, far + channel}};
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        const u32 *pixels = own->pixels[block];
        u32 rows[2][2] = {{pixels[0], pixels[0]}, {pixels[1], pixels[1]}};
        next[block] = pick(rows, depths);
    }
}

/* A step is picked while the two before it are multiplied. */
DEVICE void multiply_tap(const aw_gather_args *args, consumer *own, float sums[BLOCKS][SUMS],
                         int shift, u32 weights) {
    picked next[BLOCKS];
    pick_step(args, own, shift, 0, next);
    UNROLL for (int step = 0; step < SLOT_BYTES / 32; step++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            pack_picked(own->words[step % 2][block], &next[block], false);
        }
        if (step + 1 < SLOT_BYTES / 32)
            pick_step(args, own, shift, step + 1, next);
        wgmma_begin();
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            wgmma_from_registers(
                sums[block], own->words[step % 2][block],
                descriptor_at(args->weight_form, weights, step * DEPTH_STEP(WGMMA_B_TRANSPOSED)));
        }
        wgmma_commit();
        wgmma_wait(1);
        release_stages(own);
    }
}

#else

/* One tap's products stay in flight while the next are started. */
DEVICE void multiply_tap(const aw_gather_args *args, consumer *own, float sums[BLOCKS][SUMS],
                         int shift, u32 weights) {
    u32 pixels = stage_address(&args->memory.inputs, own->input) + shift;
    wgmma_begin();
    UNROLL for (int step = 0; step < SLOT_BYTES / 32; step++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            wgmma(sums[block],
                  descriptor_at(args->input_form, pixels + own->starts[block],
                                step * DEPTH_STEP(WGMMA_A_TRANSPOSED)),
                  descriptor_at(args->weight_form, weights, step * DEPTH_STEP(WGMMA_B_TRANSPOSED)));
        }
    }
    wgmma_commit();
    wgmma_wait(1);
    release_stages(own);
}

#endif

/* Moves `tap` on to the next bundle. */
DEVICE void multiply_bundle(const aw_gather_args *args, consumer *own, float sums[BLOCKS][SUMS],
                            aw_tap *tap) {
    u32 weights = stage_address(&args->memory.weights, own->weight);
    int left = (int)tap->bundled;
    ROLLED do {
        int shift = (int)tap->shift;
        *tap = args->tables.taps[tap->next];
        multiply_tap(args, own, sums, shift, weights);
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
