/* Forward passes and data gradients on Hopper.
 *
 * A tile is 128 * BLOCKS pixels by COLUMNS output channels. Its patch of input is staged once,
 * border included, for a chunk of channels; a filter tap then only moves the address that wgmma
 * reads from. Weights stream past in bundles of a few taps. Blocks are persistent, and their waves
 * have fixed roles: two warpgroups multiply and store, one wave fetches weights, one fetches input,
 * and the rest turn channels-first input round, or send parked output. Input that only words can
 * fetch takes a further warpgroup. Input that the warpgroups pick from needs no turning.
 */
#include "ops/conv/hopper/multiply.cuh"

#define TURNS (STAGING == AW_STAGE_TURNED_BOXES)
#define WORDS (STAGING == AW_STAGE_PIXEL_WORDS)
#define WEIGHT_WAVE AW_CONSUMING_WAVES
#define INPUT_WAVE (AW_CONSUMING_WAVES + 1)
#define FIRST_COPYING_WAVE (AW_CONSUMING_WAVES + 4)

/* Producers hand registers to the consumers, which need them for their sums. */
#define MANY_SUMS (BLOCKS * COLUMNS > 256)
#define CONSUMER_REGISTERS (WORDS ? 184 : !MANY_SUMS ? 200 : TURNS ? 216 : PICKS ? 232 : 224)
#define PRODUCER_REGISTERS                                                                         \
    (TURNS || WORDS ? 256 - CONSUMER_REGISTERS : 504 - 2 * CONSUMER_REGISTERS)

#include "ops/conv/hopper/stage.cuh"
#include "ops/conv/hopper/store.cuh"
#include "ops/conv/hopper/turn.cuh"

DEVICE void turn_inputs(const aw_gather_args *args, int wave) {
    cursor from = cursor_at(0), to = from;
    share shares[SHARES];
    choose_shares(&args->patch, wave, shares);
    join_block();
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        ROLLED for (int chunks = uniform(chunks_of(&t)); chunks; chunks--)
            ROLLED for (int slab = t.first_slab; slab < t.end_slab; slab++) {
            turn_patch(args, wave, shares, left_edge(args, &t, &args->tables.slabs[slab]) & 7,
                       &from, to);
            advance(&args->memory.inputs, &to);
        }
    }
}

DEVICE void send_outputs(const aw_gather_args *args, int sender) {
#if ELEMENT_BYTES == 2
    cursor at = cursor_at(0);
    if (args->park.form < AW_PARK_PLANES)
        prefetch_tensor_map(&args->output_map);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        send_tile(args, &t, sender, &at);
    }
#endif
}

DEVICE void set_up_rings(const aw_gather_args *args, int wave) {
    int producers = WORDS ? COPYING_THREADS : TURNS ? AW_TURNING_WAVES : 1;
    int lanes = parking_lanes(args);
    ring_init(&args->memory.inputs, wave, producers, AW_CONSUMING_WAVES);
    ring_init(&args->memory.weights, wave, 1, AW_CONSUMING_WAVES);
    if (TURNS)
        ring_init(&args->memory.landing, wave, 1, AW_TURNING_WAVES);
    ring_init(&args->memory.parked, wave, AW_CONSUMING_WAVES * lanes, lanes);
    fence_mbarrier_inits();
}

DEVICE void consume(const aw_gather_args *args, int warpgroup) {
    consumer own = start_consuming(args, warpgroup);
    parking parked = start_parking(args, uniform(wave_id()));
    if (TURNS && args->memory.parked.stages)
        prefetch_tensor_map(&args->output_map);
    wait_for_previous_kernel();
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        float sums[BLOCKS][SUMS] = {};
        t.wave =
            uniform(wave_id()); /* anew, or what follows from it takes registers from the sums */
        bias_share bias = load_bias(args, &t);
        multiply_tile(args, &t, &own, sums);
        add_bias(args, &t, &bias, sums);
        store_tile(args, &t, sums, &parked);
    }
    if (TURNS)
        wait_until_boxes_are_read();
}

KERNEL(AW_GATHER_THREADS(STAGING), 1) hopper_gather(const IN_PLACE aw_gather_args args) {
    int wave = uniform(wave_id());
    let_next_kernel_start();
    if (wave >= AW_CONSUMING_WAVES) {
        give_up_registers(PRODUCER_REGISTERS);
        if (WORDS ? wave >= FIRST_COPYING_WAVE : wave == INPUT_WAVE) {
            fetch_inputs(&args);
        } else if (wave == WEIGHT_WAVE) {
            fetch_weights(&args);
        } else if (TURNS) {
            turn_inputs(&args, wave - INPUT_WAVE - 1);
        } else {
            join_block();
            if (args.memory.parked.stages && wave > INPUT_WAVE)
                send_outputs(&args, wave - INPUT_WAVE - 1);
        }
    } else {
        set_up_rings(&args, wave);
        roles_barrier();
        take_registers(CONSUMER_REGISTERS);
        consume(&args, wave / 4);
    }
}
