/* The bias of a tile in gather.cu, and where its sums belong. Each wave has 16 pixels of a block.
 */
#ifndef AW_OPS_CONV_HOPPER_OUTPUT_CUH
#define AW_OPS_CONV_HOPPER_OUTPUT_CUH

#include "ops/conv/gpu/epilogue.cuh"
#include "ops/conv/hopper/pipeline.cuh"
#include "ops/conv/hopper/tile.cuh"

DEVICE char *wave_buffer(const aw_gather_args *args, const tile *t) {
    return shared_memory() + args->memory.store_offset + t->wave * args->memory.buffer_bytes;
}

DEVICE int channel_of(const aw_gather_args *args, const tile *t, int column) {
    return (t->group * args->out_channels + t->column + column) >> args->cell_shift;
}

/* A lane's share of a tile's bias, which arrives during the products. It stays as it was loaded,
 * since converting it would wait for it. */
typedef struct bias_share {
    u32 bits[CEIL_DIV(COLUMNS, AW_WAVE_SIZE)];
} bias_share;

DEVICE bias_share load_bias(const aw_gather_args *args, const tile *t) {
    const aw_epilogue_args *epilogue = &args->epilogue;
    int last = args->out_channels - t->column - 1;
    bias_share own = {};
    UNROLL for (int i = 0; i < CEIL_DIV(COLUMNS, AW_WAVE_SIZE) && epilogue->bias; i++) {
        i64 at =
            channel_of(args, t, MIN(i * AW_WAVE_SIZE + lane_id(), last)) * epilogue->bias_stride;
        if (ELEMENT == F32 || epilogue->bias_is_f32)
            own.bits[i] = ((const u32 *)epilogue->bias)[at];
        else
            own.bits[i] = ((const u16 *)epilogue->bias)[at];
    }
    return own;
}

DEVICE void add_bias(const aw_gather_args *args, const tile *t, const bias_share *own,
                     float sums[BLOCKS][SUMS]) {
    if (!args->epilogue.bias)
        return;
    float *bias = (float *)wave_buffer(args, t);
    UNROLL for (int i = 0; i < CEIL_DIV(COLUMNS, AW_WAVE_SIZE); i++) {
        bool wide = ELEMENT == F32 || args->epilogue.bias_is_f32;
        bias[i * AW_WAVE_SIZE + lane_id()] =
            wide ? float_from_bits(own->bits[i]) : widen((result)own->bits[i]);
    }
    wave_barrier();
    UNROLL for (int i = 0; i < SUMS; i += 2) {
        sum_pair pair = ((const sum_pair *)bias)[i / 4 * 4 + lane_id() % 4];
        UNROLL for (int block = 0; block < BLOCKS; block++) {
            sums[block][i] += pair.low;
            sums[block][i + 1] += pair.high;
        }
    }
    wave_barrier();
}

/* The output's offset for the tile's first column and a pixel of one of its blocks, or -1 where
 * that slot is no output. */
DEVICE i64 locate_pixel(const aw_gather_args *args, const tile *t, int block, int pixel) {
    const aw_patch_args *patch = &args->patch;
    const aw_phase *phase = &args->tables.phases[t->phase];
    u32 row = slot_of_pixel(patch, block, pixel);
    int x = (int)take_digit(&row, patch->pitch);
    row_place at = place_of_row(patch, t, (int)row);
    bool inside = (x < patch->width) & ((int)row < patch->height) & (at.sample < args->batch) &
                  (at.z < phase->outputs[0]) & (at.y < phase->outputs[1]) &
                  (t->x + x < phase->outputs[2]);
    i64 offset = offset_of(&args->epilogue.output_strides, at.sample, channel_of(args, t, 0),
                           phase->out_start[0] + at.z * args->out_step[0],
                           phase->out_start[1] + at.y * args->out_step[1],
                           phase->out_start[2] + (t->x + x) * args->out_step[2]);
    return offset | -(i64)!inside;
}

DEVICE int own_block(const tile *t, int block) {
    return t->wave / 4 * BLOCKS + block;
}

/* Lanes can locate the wave's own 16 pixels, for offset_of_pixel to ask them. */
DEVICE int own_pixel(const tile *t) {
    return t->wave % 4 * 16 + lane_id() % 16;
}

DEVICE i64 offset_of_pixel(i64 located, int pixel) {
    return (i64)((u64)shuffle((u32)(located >> 32), pixel) << 32 | shuffle((u32)located, pixel));
}

DEVICE i64 column_offset(const aw_gather_args *args, int column) {
    return (column >> args->cell_shift) * args->epilogue.output_strides.channel +
           args->cell_offsets[column & ((1 << args->cell_shift) - 1)];
}

#endif
