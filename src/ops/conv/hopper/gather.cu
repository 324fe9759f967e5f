/* Forward passes and data gradients on Hopper.
 *
 * A tile is 128 * BLOCKS pixels by COLUMNS output channels. Its patch of input is staged once,
 * border included, for a chunk of channels; a filter tap then only moves the address that wgmma
 * reads from. Weights stream past in bundles of a few taps. Blocks are persistent, and their waves
 * have fixed roles: two warpgroups multiply and store, one wave fetches weights, one fetches input,
 * and the rest turn channels-first input round, or drain channels-last output.
 */
#include "ops/conv/hopper/gather_args.h"

#define WGMMA_COLUMNS COLUMNS
#if STAGING == AW_STAGE_PIXEL_BOXES
#define WGMMA_A_TRANSPOSED 1
#else
#define WGMMA_A_TRANSPOSED 0
#endif
#define WGMMA_B_TRANSPOSED WEIGHTS_TRANSPOSED

/* Bytes between the operands of successive products: along a row, or 16 rows down. */
#define DEPTH_STEP(transposed) ((transposed) ? 16 * 128 : 32)

#define TURNS (STAGING == AW_STAGE_TURNED_BOXES)
#define DRAINS (STAGING == AW_STAGE_CHANNEL_BOXES && ELEMENT_BYTES == 2 && COLUMNS >= 32)
#define WEIGHT_WAVE AW_CONSUMING_WAVES
#define INPUT_WAVE (AW_CONSUMING_WAVES + 1)

/* Producers hand registers to the consumers, which need them for their sums. */
#define MANY_SUMS (BLOCKS * COLUMNS > 256)
#define CONSUMER_REGISTERS (!MANY_SUMS ? 200 : TURNS ? 216 : 224)
#define PRODUCER_REGISTERS (TURNS ? 256 - CONSUMER_REGISTERS : 504 - 2 * CONSUMER_REGISTERS)

#include "ops/conv/hopper/store.cuh"
#include "ops/conv/hopper/turn.cuh"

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
}

DEVICE void turn_inputs(const aw_gather_args *args, int wave) {
    cursor from = {0, 0}, to = {0, 0};
    share shares[SHARES];
    choose_shares(&args->patch, wave, shares);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        FOR_EACH_PATCH(t, channel, slab) {
            turn_patch(args, wave, shares, left_edge(args, &t, slab) & 7, &from, to);
            advance(&args->memory.inputs, &to);
        }
    }
}

DEVICE bool is_last(const aw_gather_args *args, u32 number) {
    return number + args->blocks >= args->tiles;
}

DEVICE void drain_outputs(const aw_gather_args *args, int warpgroup) {
#if DRAINS
    cursor at = {warpgroup, 0};
    ROLLED for (u32 number = block_x(); !is_last(args, number); number += args->blocks) {
        tile t = tile_at(args, number);
        drain_tile(args, &t, at);
        at.lap ^= 1;
    }
#endif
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
    pin_tile(sums);
    ROLLED do {
        int tap = args->tables.slabs[slab].first_tap, last = args->tables.slabs[slab].end_tap;
        wait_until_full(&args->memory.inputs, own->input);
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

DEVICE void consume(const aw_gather_args *args, int warpgroup) {
    consumer own = {};
    cursor parked = {warpgroup, 0};
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        own.starts[block] = args->patch.block_start[warpgroup * BLOCKS + block] * SLOT_BYTES;
    }
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        float sums[BLOCKS][SUMS];
        t.wave =
            uniform(wave_id()); /* anew, or what follows from it takes registers from the sums */
        start_sums(args, &t, sums);
        multiply_tile(args, &t, &own, sums);
        store_tile(args, &t, sums, parked, is_last(args, number));
        parked.lap ^= 1;
    }
}

KERNEL(AW_GATHER_THREADS(STAGING), 1) hopper_gather(const IN_PLACE aw_gather_args args) {
    int wave = uniform(wave_id());
    if (thread_id() == WEIGHT_WAVE * AW_WAVE_SIZE) {
        prefetch_tensor_map(&args.weight_map);
        prefetch_tensor_map(&args.input_map);
    }

    ring_init(&args.memory.inputs, wave, TURNS ? AW_TURNING_WAVES : 1, AW_CONSUMING_WAVES);
    ring_init(&args.memory.weights, wave, 1, AW_CONSUMING_WAVES);
    if (TURNS)
        ring_init(&args.memory.landing, wave, 1, AW_TURNING_WAVES);
    if (DRAINS)
        ring_init(&args.memory.parked, wave, AW_CONSUMING_WAVES / 2, 1);
    fence_mbarrier_inits();
    barrier();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (wave >= AW_CONSUMING_WAVES) {
        give_up_registers(PRODUCER_REGISTERS);
        if (wave == INPUT_WAVE)
            fetch_inputs(&args);
        else if (wave == WEIGHT_WAVE)
            fetch_weights(&args);
        else if (TURNS)
            turn_inputs(&args, wave - INPUT_WAVE - 1);
        else if (args.memory.parked.stages)
            drain_outputs(&args, wave - INPUT_WAVE - 1);
    } else {
        take_registers(CONSUMER_REGISTERS);
        consume(&args, wave / 4);
    }
}
