/* Turns boxes of channels-first input, [row][channel][pixel], into the slots of a patch.
 *
 * A box is cut into 8x8 matrices of channels by pixels. Each turning wave takes the same few of
 * every box through its registers, where a transform for each channel can be applied on the way.
 */
#ifndef AW_OPS_CONV_HOPPER_TURN_CUH
#define AW_OPS_CONV_HOPPER_TURN_CUH

#include "ops/conv/hopper/stage.cuh"

#define SLOT_CHUNKS (SLOT_BYTES / CHUNK_BYTES)
#define SHARES (AW_LANDING_BYTES / (AW_TURNING_WAVES * 4 * 128)) /* of four matrices each */

/* The row of a matrix that this lane names: a channel's when loading, a pixel's when storing. */
typedef struct share {
    int from; /* bytes into the box */
    int row, x;
} share;

DEVICE void choose_shares(const aw_patch_args *patch, int wave, share shares[SHARES]) {
    UNROLL for (int i = 0; i < SHARES; i++) {
        u32 matrix = (i * AW_TURNING_WAVES + wave) * 4 + lane_id() / 8, row = matrix / SLOT_CHUNKS;
        int x = (int)take_digit(&row, patch->box_groups) * 8;
        int channel = (int)(matrix % SLOT_CHUNKS) * 8 + lane_id() % 8;
        bool exists = (int)row < patch->box_rows;
        shares[i].from =
            exists ? (((int)row * SLOT_CHANNELS + channel) * patch->box_width + x) * ELEMENT_BYTES
                   : 0;
        shares[i].row = exists ? (int)row : patch->rows;
        shares[i].x = x + lane_id() % 8;
    }
}

/* Where a bulk copy would have put this lane's chunk of a pixel. A pixel that the patch does not
 * need goes to a spare line, since every lane must store. Free of branches, to overlap the shares.
 */
DEVICE char *chunk_address(const aw_gather_args *args, u32 first_slot, int rows, int row, u32 x) {
    u32 slot = x >> args->step_shift;
    bool needed = (slot < args->patch.pitch.value) & (row < rows);
    u32 at = first_slot + (row * args->patch.pitch.value + slot) * SLOT_BYTES;
    at ^= (at >> 3) & (SLOT_BYTES - CHUNK_BYTES);
    u32 spare = args->memory.spare_offset + x % 8 * CHUNK_BYTES;
    return shared_memory() + (needed ? at : spare);
}

/* By every turning wave. `skipped` pixels lie between the first box's edge and the patch's. */
DEVICE void turn_patch(const aw_gather_args *args, int wave, const share shares[SHARES],
                       int skipped, cursor *from, cursor to) {
    const aw_patch_args *patch = &args->patch;
    /* All of a lane's pixels lie a multiple of 8 apart, so they belong to one layer. */
    int layer = (lane_id() - skipped) & ((1 << args->step_shift) - 1);
    int rows = layer < patch->layers ? patch->rows : 0;
    /* The shuffle keeps this from being found once and held: no register is left for it. */
    u32 first_slot = stage_offset(&args->memory.inputs, to) +
                     layer * patch->layer_pitch * SLOT_BYTES +
                     (u32)(uniform(wave) * 4 + lane_id() / 8) % SLOT_CHUNKS * CHUNK_BYTES;
    wait_until_empty(&args->memory.inputs, to);
    int box = 0;
    ROLLED do {
        u32 down = box, words[SHARES][4];
        int left = (int)take_digit(&down, patch->boxes_across) * patch->box_width - skipped;
        const char *landed = shared_memory() + stage_offset(&args->memory.landing, *from);
        wait_until_full(&args->memory.landing, *from);
        UNROLL for (int i = 0; i < SHARES; i++) {
            ptx_ldmatrix_x4_trans(words[i], landed + shares[i].from);
        }
        UNROLL for (int i = 0; i < SHARES; i++) {
            store_matrices(chunk_address(args, first_slot, rows,
                                         (int)down * patch->box_rows + shares[i].row,
                                         left + shares[i].x),
                           words[i]);
        }
        release(empty_barrier(&args->memory.landing, *from));
        advance(&args->memory.landing, from);
    }
    while (++box < patch->boxes)
        ;
    fence_for_async_units();
    wave_barrier();
    release(full_barrier(&args->memory.inputs, to));
}

#endif
