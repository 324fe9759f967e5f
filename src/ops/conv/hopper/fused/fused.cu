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
    consumer own = {};
    cursor parked = {warpgroup, 0};
    UNROLL for (int block = 0; block < BLOCKS; block++) {
        own.starts[block] = args->patch.block_start[warpgroup * BLOCKS + block] * SLOT_BYTES;
    }
    FOR_EACH_TILE(number) {
        tile t = tile_at(args, number);
        float sums[BLOCKS][SUMS] = {};
        multiply_tile(args, &t, &own, sums);
        park_sums(args, sums, parked);
        parked.lap ^= 1;
    }
}

KERNEL(AW_FUSED_THREADS, 1) hopper_fused(const IN_PLACE aw_fused_conv_args fused) {
    const aw_gather_args *args = &fused.gather;
    int wave = uniform(wave_id());
    if (thread_id() == WEIGHT_WAVE * AW_WAVE_SIZE) {
        prefetch_tensor_map(&args->weight_map);
        prefetch_tensor_map(&args->input_map);
    }
    ring_init(&args->memory.landing, wave, 1, 1);
    ring_init(&args->memory.inputs, wave, fused.prepares ? AW_PREPARING_WAVES : 1,
              AW_CONSUMING_WAVES);
    ring_init(&args->memory.weights, wave, 1, AW_CONSUMING_WAVES);
    ring_init(&args->memory.parked, wave, AW_CONSUMING_WAVES / 2, AW_DRAINING_WAVES / 2);
    fence_mbarrier_inits();
    barrier();
    let_next_kernel_start();
    wait_for_previous_kernel();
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
    } else {
        take_registers(CONSUMER_REGISTERS);
        multiply_tiles(args, wave / 4);
    }
}
