/* The forward pass and the data gradient as a product: a row is an output pixel of one phase, a
 * column is an output channel, and the depth runs over the phase's taps and the input's channels.
 */
#ifndef AW_OPS_CONV_MATRIX_GATHER_CUH
#define AW_OPS_CONV_MATRIX_GATHER_CUH

#define IS_WEIGHT_GRADIENT false

#include "ops/conv/matrix/gather_args.h"
#include "ops/conv/matrix/loop.cuh"
#include "ops/conv/matrix/store.cuh"

typedef struct phase {
    bool is_short[3]; /* has a tap fewer than the longest */
    position in_start[3], out_start[3];
    position w_start;
    position depth_chunks; /* 0 where the phase meets no tap */
} phase;

DEVICE aw_divisor64 taps_of(const aw_gather_args *args, const phase *own, int axis) {
    const aw_divisor64 *both = args->axis[axis].taps;
    bool second = own->is_short[axis];
    aw_divisor64 taps = {both[0].value - second, second ? both[1].multiplier : both[0].multiplier,
                         second ? both[1].shift : both[0].shift};
    return taps;
}

/* Phases are numbered by their first tap, which needs no modular inverse. Where the stride and the
 * dilation share a factor, those from `period` on lie between the taps and meet none. */
DEVICE phase find_phase(const aw_gather_args *args, position index) {
    phase found;
    found.w_start = 0;
    found.depth_chunks = (position)args->tap_chunks.value;
    UNROLL for (int i = 2; i >= 0; i--) {
        const aw_gather_axis_args *axis = &args->axis[i];
        found.is_short[i] = false;
        found.in_start[i] = (position)axis->in_start;
        found.out_start[i] = 0;
        if (axis->phases.value > 1) {
            position between = take(&index, axis->phases), tap = take(&between, axis->period);
            position shift = tap * axis->dilation + between + axis->origin;
            found.out_start[i] = take(&shift, axis->phases);
            found.in_start[i] -= shift;
            found.w_start += tap * (position)axis->w_phase_step;
            if (tap >= axis->long_phases) {
                found.is_short[i] = true;
                found.in_start[i] += (position)axis->tap_step.value;
                found.w_start += (position)axis->w_step;
            }
            if (between)
                found.depth_chunks = 0;
        }
        found.depth_chunks *= (position)taps_of(args, &found, i).value;
    }
    return found;
}

typedef struct pixel {
    position sample, at[3]; /* within the phase */
    bool exists;
} pixel;

/* Finds a row of the block, and notes where its sums go. */
DEVICE pixel note_row(const aw_gather_args *args, const block_place *block, const phase *own,
                      int row) {
    const aw_product_args *product = &args->product;
    pixel found;
    position out[3];
    found.sample = block->row + row;
    found.exists = found.sample < (position)product->rows;
    UNROLL for (int i = 2; i >= 0; i--) {
        found.at[i] = take(&found.sample, args->axis[i].outputs);
        out[i] = own->out_start[i] + found.at[i] * (position)args->axis[i].phases.value;
        found.exists &= out[i] < (position)args->axis[i].out_size;
    }
    const aw_epilogue_args *epilogue = &product->epilogue;
    i64 channel = first_column(product, block);
    i64 at = offset_of(&epilogue->output_strides, found.sample, channel, out[0], out[1], out[2]);
    notes()->output[row] = found.exists ? at + block->split * product->split_stride : NO_ROW;
    if (epilogue->residual)
        notes()->residual[row] =
            offset_of(&epilogue->residual_strides, found.sample, channel, out[0], out[1], out[2]);
    return found;
}

#endif
