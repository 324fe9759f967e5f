/* The main loop of gather.cu's warpgroups. It sets the form of wgmma, so it is the first include.
 */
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
#define PICKS AW_PICKS(STAGING)
#if PICKS
#define WGMMA_FROM_REGISTERS
#endif

/* Bytes between the operands of successive products: along a row, or 16 rows down. */
#define DEPTH_STEP(transposed) ((transposed) ? 16 * 128 : 32)

#include "ops/conv/hopper/pick.cuh"
#include "ops/conv/hopper/tile.cuh"

/* The barriers of the stages that only products in flight still read, or 0. */
typedef struct spent_stages {
    u32 input, weights;
} spent_stages;

DEVICE void release_spent(spent_stages *spent) {
    release(spent->weights);
    release(spent->input);
    spent->weights = spent->input = 0;
}

/* One group of products stays in flight while the next is started. */
DEVICE void end_products(spent_stages *spent) {
    wgmma_commit();
    wgmma_wait(1);
    release_spent(spent);
}

#if PICKS

typedef struct pixel_operand {
    u32 starts[BLOCKS][2][2]; /* in a patch, of the lane's first word for each of its pixels */
    u32 words[2][BLOCKS][4];  /* for the products in flight, and for the next */
} pixel_operand;

/* Elements into a patch. */
DEVICE int place_in_patch(const aw_gather_args *args, int row, int x, int channel) {
    int width = args->patch.box_width;
    if (PICKS_PLANES)
        return channel * (SLOT_CHANNELS / AW_PLANE_BOXES) * width + AW_PLANE_LEAD(channel) +
               channel * args->tables.phases[0].outputs[2] % 8 + x;
    return (row * SLOT_CHANNELS + channel) * width + x * args->in_step[2];
}

/* In rows, a word's second channel lies the same way from the first in every lane. */
DEVICE void find_pixels(const aw_gather_args *args, int warpgroup, pixel_operand *own) {
    UNROLL for (int i = 0; i < 2 * BLOCKS; i++) {
        u32 row = slot_of_pixel(&args->patch, warpgroup * BLOCKS + i / 2,
                                wave_id() % 4 * 16 + i % 2 * 8 + lane_id() / 4);
        int x = (int)take_digit(&row, args->patch.pitch), channel = lane_id() % 4 * WORD_ELEMENTS;
        u32 *starts = own->starts[i / 2][i % 2];
        row = (int)row < args->patch.height ? row : 0;
        starts[0] = held_address(place_in_patch(args, (int)row, x, channel) * ELEMENT_BYTES);
        starts[1] = PICKS_PLANES
                        ? held_address(place_in_patch(args, 0, x, channel + 1) * ELEMENT_BYTES)
                        : starts[0];
    }
}

DEVICE void pick_step(const aw_gather_args *args, const pixel_operand *own, u32 offset, int step,
                      picked next[BLOCKS]) {
    u32 line = args->patch.box_width * ELEMENT_BYTES, second = PICKS_PLANES ? 0 : line;
    u32 half_step = PICKS_PLANES ? line : PRODUCT_DEPTH / 2 * line;
    u32 near = offset + 2 * step * half_step, far = near + half_step;
    u32 depths[2][2] = {{near, near + second}, {far, far + second}};
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        next[block] = pick(own->starts[block], depths);
    }
}

/* A step is picked while the two before it are multiplied. */
DEVICE void multiply_tap(const aw_gather_args *args, pixel_operand *own, cursor patch, int shift,
                         u32 weights, float sums[BLOCKS][SUMS], spent_stages *spent) {
    u32 offset = stage_offset(&args->memory.inputs, patch) + shift;
    picked next[BLOCKS];
    pick_step(args, own, offset, 0, next);
    UNROLL for (int step = 0; step < SLOT_BYTES / 32; step++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            pack_picked(own->words[step % 2][block], &next[block], false);
        }
        if (step + 1 < SLOT_BYTES / 32)
            pick_step(args, own, offset, step + 1, next);
        wgmma_begin();
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            wgmma_from_registers(
                sums[block], own->words[step % 2][block],
                descriptor_at(args->weight_form, weights, step * DEPTH_STEP(WGMMA_B_TRANSPOSED)));
        }
        end_products(spent);
    }
}

#else

typedef struct pixel_operand {
    int starts[BLOCKS]; /* in a patch */
} pixel_operand;

DEVICE void find_pixels(const aw_gather_args *args, int warpgroup, pixel_operand *own) {
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        own->starts[block] = args->patch.block_start[warpgroup * BLOCKS + block] * SLOT_BYTES;
    }
}

DEVICE void multiply_tap(const aw_gather_args *args, pixel_operand *own, cursor patch, int shift,
                         u32 weights, float sums[BLOCKS][SUMS], spent_stages *spent) {
    u32 pixels = stage_address(&args->memory.inputs, patch) + shift;
    wgmma_begin();
    UNROLL for (int step = 0; step < SLOT_BYTES / 32; step++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            wgmma(sums[block],
                  descriptor_at(args->input_form, pixels + own->starts[block],
                                step * DEPTH_STEP(WGMMA_A_TRANSPOSED)),
                  descriptor_at(args->weight_form, weights, step * DEPTH_STEP(WGMMA_B_TRANSPOSED)));
        }
    }
    end_products(spent);
}

#endif

/* What a consuming warpgroup keeps from tile to tile. */
typedef struct consumer {
    cursor input, weight;
    spent_stages spent;
    pixel_operand pixels;
} consumer;

DEVICE consumer start_consuming(const aw_gather_args *args, int warpgroup) {
    consumer own = {cursor_at(0)};
    own.weight = own.input;
    find_pixels(args, warpgroup, &own.pixels);
    return own;
}

/* Moves `tap` on to the next bundle. */
DEVICE void multiply_bundle(const aw_gather_args *args, consumer *own, float sums[BLOCKS][SUMS],
                            aw_tap *tap) {
    u32 weights = stage_address(&args->memory.weights, own->weight);
    int left = (int)tap->bundled;
    ROLLED do {
        int shift = (int)tap->shift;
        *tap = args->tables.taps[tap->next];
        multiply_tap(args, &own->pixels, own->input, shift, weights, sums, &own->spent);
        weights += TAP_BYTES;
    }
    while (--left)
        ;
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
    pin_blocks(sums, BLOCKS);
    ROLLED do {
        bool ends_patch = tap.ends_patch;
        wait_until_full(&args->memory.weights, own->weight);
        wait_until_full(&args->memory.inputs, own->input);
        if (STAGING == AW_STAGE_PIXEL_WORDS)
            fence_for_async_units();
        multiply_bundle(args, own, sums, &tap);
        own->spent.weights = empty_barrier(&args->memory.weights, own->weight);
        advance(&args->memory.weights, &own->weight);
        if (ends_patch) {
            own->spent.input = empty_barrier(&args->memory.inputs, own->input);
            advance(&args->memory.inputs, &own->input);
        }
    }
    while (--bundles)
        ;
    wgmma_wait(0);
    pin_blocks(sums, BLOCKS);
    release_spent(&own->spent);
}

#endif
