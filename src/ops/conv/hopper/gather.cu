/* Forward passes and data gradients on Hopper.
 *
 * A tile is 128 * BLOCKS pixels by COLUMNS output channels. Its patch of input is staged once,
 * border included, for a chunk of channels; a filter tap then only moves the address that wgmma
 * reads from. Weights stream past, a tap at a time. Blocks are persistent, and their waves have
 * fixed roles: two warpgroups multiply and store, one wave fetches weights, and the rest fetch
 * input.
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

#define CONSUMING_WAVES 8
#define STAGING_WAVES (STAGING == AW_STAGE_THREADS ? 7 : 1)
#define THREADS AW_GATHER_THREADS(STAGING)

/* Producers hand registers to the consumers, which need them for their sums. */
#if STAGING != AW_STAGE_THREADS
#define PRODUCER_REGISTERS 40
#define CONSUMER_REGISTERS 232
#else
#define PRODUCER_REGISTERS (BLOCKS * COLUMNS > 256 ? 64 : 80)
#define CONSUMER_REGISTERS (256 - PRODUCER_REGISTERS)
#endif

#include "ops/conv/hopper/stage.cuh"
#include "ops/conv/hopper/store.cuh"

#define FOR_EACH_TILE(number)                                                                      \
    ROLLED for (u32 number = block_x(); number < args->tiles; number += args->blocks)
#define FOR_EACH_CHUNK(channel, t)                                                                 \
    ROLLED for (int channel = (t).first_channel; channel < (t).end_channel;                        \
                channel += SLOT_CHANNELS)

DEVICE void fetch_weights(const aw_gather_args *args) {
    cursor at = {0, 0};
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        const aw_phase *phase = &args->tables.phases[t.phase];
        FOR_EACH_CHUNK(channel, t) {
            ROLLED for (int tap = phase->first_tap; tap < phase->end_tap; tap++) {
                stage_weights(args, &t, channel, args->tables.taps[tap].index, at);
                advance(&args->weights, &at);
            }
        }
    }
}

DEVICE void fetch_inputs(const aw_gather_args *args, int turn) {
    cursor at = {0, 0};
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        const aw_phase *phase = &args->tables.phases[t.phase];
        FOR_EACH_CHUNK(channel, t) {
            ROLLED for (int slab = phase->first_slab; slab < phase->end_slab; slab++) {
                stage_patch(args, &t, channel, &args->tables.slabs[slab], at, turn);
                advance(&args->inputs, &at);
                turn = turn + 1 < STAGING_WAVES ? turn + 1 : 0;
            }
        }
    }
}

/* Starts the products of one tap over a chunk of channels. */
DEVICE void multiply_tap(const aw_gather_args *args, float sums[BLOCKS][SUMS],
                         const int starts[BLOCKS], u32 pixels, u32 weights) {
    wgmma_begin();
    UNROLL for (int step = 0; step < SLOT_BYTES / 32; step++) {
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            wgmma(sums[block],
                  descriptor_at(args->input_form, pixels + starts[block],
                                step * DEPTH_STEP(WGMMA_A_TRANSPOSED)),
                  descriptor_at(args->weight_form, weights, step * DEPTH_STEP(WGMMA_B_TRANSPOSED)));
        }
    }
    wgmma_commit();
}

DEVICE void pin_tile(float sums[BLOCKS][SUMS]) {
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        pin_sums(sums[block]);
    }
}

/* Adds every tap of every chunk to the sums. One tap's products stay in flight while the next are
 * started, so its stages are released a step late. */
DEVICE void multiply_tile(const aw_gather_args *args, const tile *t, float sums[BLOCKS][SUMS],
                          const int starts[BLOCKS], cursor *input, cursor *weight) {
    int first = uniform(args->tables.phases[t->phase].first_tap);
    int end = uniform(args->tables.phases[t->phase].end_tap);
    int steps = uniform((end - first) * CEIL_DIV(t->end_channel - t->first_channel, SLOT_CHANNELS));
    if (!steps)
        return;
    u32 input_in_use = 0, weights_in_use = 0;
    int next = first;
    pin_tile(sums);
    ROLLED do {
        aw_tap tap = args->tables.taps[next];
        next = next + 1 < end ? next + 1 : first;
        wait_until_full(&args->inputs, *input);
        wait_until_full(&args->weights, *weight);
        multiply_tap(args, sums, starts,
                     uniform(stage_address(&args->inputs, *input) + tap.shift * SLOT_BYTES),
                     uniform(stage_address(&args->weights, *weight)));
        wgmma_wait(1);
        release(weights_in_use);
        release(input_in_use);
        weights_in_use = empty_barrier(&args->weights, *weight);
        input_in_use = tap.ends_slab ? empty_barrier(&args->inputs, *input) : 0;
        advance(&args->weights, weight);
        if (tap.ends_slab)
            advance(&args->inputs, input);
    }
    while (--steps)
        ;
    wgmma_wait(0);
    pin_tile(sums);
    release(weights_in_use);
    release(input_in_use);
}

DEVICE void consume(const aw_gather_args *args, int warpgroup) {
    cursor input = {0, 0}, weight = {0, 0};
    int starts[BLOCKS];
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        starts[block] = args->patch.block_start[warpgroup * BLOCKS + block] * SLOT_BYTES;
    }
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        float sums[BLOCKS][SUMS];
        start_sums(args, &t, sums);
        multiply_tile(args, &t, sums, starts, &input, &weight);
        store_tile(args, &t, sums);
    }
}

KERNEL(THREADS, 1) hopper_gather(const IN_PLACE aw_gather_args args) {
    int wave = uniform(wave_id());
    if (thread_id() == CONSUMING_WAVES * AW_WAVE_SIZE) {
        prefetch_tensor_map(&args.weight_map);
        if (STAGING != AW_STAGE_THREADS)
            prefetch_tensor_map(&args.input_map);
    }
    ring_init(&args.inputs, STAGING_WAVES, CONSUMING_WAVES);
    ring_init(&args.weights, 1, CONSUMING_WAVES);
    barrier();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (wave < CONSUMING_WAVES) {
        take_registers(CONSUMER_REGISTERS);
        consume(&args, wave / 4);
    } else {
        give_up_registers(PRODUCER_REGISTERS);
        if (thread_id() == CONSUMING_WAVES * AW_WAVE_SIZE)
            fetch_weights(&args);
        else if (wave > CONSUMING_WAVES && wave <= CONSUMING_WAVES + STAGING_WAVES)
            fetch_inputs(&args, wave - CONSUMING_WAVES - 1);
    }
}
