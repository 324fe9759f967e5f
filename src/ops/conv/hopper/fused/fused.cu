/* gather.cu's main loop, with a norm and an activation on the way in and statistics on the way out.
 *
 * The two warpgroups only multiply. Of the other waves, one fetches weights, three prepare each
 * patch of input in shared memory before it is read, and four finish the tile before the current
 * one. So neither end costs the matrix units time, or device memory a pass.
 */
#define SLOT_BYTES 128
#define STAGING AW_STAGE_CHANNEL_BOXES

#include "ops/conv/hopper/multiply.cuh"

#include "ops/conv/hopper/fused/drain.cuh"
#include "ops/conv/hopper/fused/prepare.cuh"

#define WEIGHT_WAVE AW_CONSUMING_WAVES
#define FIRST_PREPARING_WAVE (WEIGHT_WAVE + 1)
#define FIRST_DRAINING_WAVE (FIRST_PREPARING_WAVE + AW_PREPARING_WAVES)
#define CONSUMER_REGISTERS 160

DEVICE void multiply_tiles(const aw_gather_args *args, int warpgroup) {
    consumer own = start_consuming(args, warpgroup);
    cursor parked = cursor_at(warpgroup);
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        float sums[BLOCKS][SUMS] = {};
        multiply_tile(args, &t, &own, sums);
        park_sums(args, sums, parked);
        parked.lap ^= 1;
    }
}

DEVICE void set_up_rings(const aw_fused_conv_args *fused, int wave) {
    const aw_gather_memory *memory = &fused->gather.memory;
    ring_init(&memory->landing, wave, 1, 1);
    ring_init(&memory->inputs, wave, fused->prepares ? AW_PREPARING_WAVES : 1, AW_CONSUMING_WAVES);
    ring_init(&memory->weights, wave, 1, AW_CONSUMING_WAVES);
    ring_init(&memory->parked, wave, AW_CONSUMING_WAVES / 2, AW_DRAINING_WAVES / 2);
    fence_mbarrier_inits();
}

KERNEL(AW_FUSED_THREADS, 1) hopper_fused(const IN_PLACE aw_fused_conv_args fused) {
    const aw_gather_args *args = &fused.gather;
    int wave = uniform(wave_id());
    let_next_kernel_start();
    if (wave >= AW_CONSUMING_WAVES) {
        give_up_registers(256 - CONSUMER_REGISTERS);
        if (wave >= FIRST_DRAINING_WAVE)
            drain_outputs(&fused, wave - FIRST_DRAINING_WAVE);
        else if (wave == WEIGHT_WAVE)
            fetch_weights(args);
        else if (fused.prepares)
            prepare_inputs(&fused, wave - FIRST_PREPARING_WAVE);
        else if (wave == FIRST_PREPARING_WAVE)
            fetch_inputs(args);
        else
            join_block();
    } else {
        set_up_rings(&fused, wave);
        roles_barrier();
        take_registers(CONSUMER_REGISTERS);
        multiply_tiles(args, wave / 4);
    }
}
