/* Depthwise and small-group convolution on the matrix units: what its kernels share.
 *
 * A cell is 16 values of one row, and a tap is a 16 x 16 matrix from a cell of the input to a cell
 * of the output. One product applies it to a strip: the same cell in 16 rows.
 *
 * - With BANDED, a cell is 16 columns of one channel, which is a unit. A row of the filter becomes
 * a banded (Toeplitz) matrix, which is cut into taps.
 * - Without, a cell is one column of a unit of 16 channels, and a tap is block diagonal.
 *
 * Every plane of every sample is stacked into one tall image, with rows of zeros between, so that
 * small images fill their strips. A block stages tiles of it with their borders, for a few units.
 */
#ifndef AW_OPS_CONV_GROUPED_CELLS_CUH
#define AW_OPS_CONV_GROUPED_CELLS_CUH

#include "ops/conv/grouped/cells/box.cuh"
#include "tile/shallow.cuh"

#define THREADS (AW_CELLS_WAVES * AW_WAVE_SIZE)
#define UNIT_CHANNELS (BANDED ? 1 : AW_CELL)
#define CELL_COLUMNS (BANDED ? AW_CELL : 1)

/* The first row and column of a tile's outputs. */
typedef struct corner {
    int row, x;
} corner;

DEVICE corner corner_of(const aw_cells_args *args, u32 tile) {
    corner at;
    at.x = take_digit(&tile, args->tiles_across) * args->tile_cells * CELL_COLUMNS;
    at.row = tile * args->tile_rows;
    return at;
}

/* The input channel at which the cells for an output channel's unit start. */
DEVICE int first_input(const aw_cells_args *args, int channel) {
    if (BANDED)
        return channel;
    return divide(channel, args->out_group) * args->in_group.value & ~(CHUNK_ELEMENTS - 1U);
}

/* Where a unit starts in a box whose first channel is `channels` before the unit's own. */
DEVICE char *unit_start(const aw_box *box, int channels) {
    return shared_memory() + box->start + channels * (BANDED ? box->line_pitch : ELEMENT_BYTES);
}

DEVICE source input_of(const aw_cells_args *args, int first_channel) {
    const aw_slide_args *slide = &args->slide;
    source input = {slide->input,
                    slide->input_strides.space[2],
                    slide->input_strides.channel,
                    slide->axis[2].in,
                    args->in_channels,
                    first_input(args, first_channel)};
    return input;
}

DEVICE source output_of(const aw_cells_args *args, int first_channel) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    source output = {epilogue->output,
                     epilogue->output_strides.space[2],
                     epilogue->output_strides.channel,
                     args->slide.axis[2].out,
                     args->out_channels,
                     first_channel};
    return output;
}

DEVICE void stage_input(const aw_cells_args *args, int first_channel) {
    source input = input_of(args, first_channel);
    stage_box(&args->input, &input);
}

DEVICE void set_row(int table, int row, i64 offset, int x) {
    chunk entry = {{(u32)offset, (u32)((u64)offset >> 32), (u32)x, 0}};
    ((chunk *)(shared_memory() + table))[row] = entry;
}

/* The input at a position of an axis whose `up` is 1 or 2, or -1. */
DEVICE int input_at(const aw_slide_axis *axis, int position) {
    int at = (position - axis->pad) >> (axis->up - 1);
    return (u32)at < (u32)axis->in && !((position - axis->pad) & (axis->up - 1)) ? at : -1;
}

/* Fills the input's table for a tile, from tap (tap_z, tap_y) of the filter on. */
DEVICE void locate_input(const aw_cells_args *args, corner at, int tap_z, int tap_y) {
    const aw_slide_axis *axis = args->slide.axis;
    ROLLED for (int row = thread_id(); row < args->input.rows; row += THREADS) {
        u32 image = at.row * axis[1].down + tap_y * axis[1].dilation + rework(row);
        int y = input_at(&axis[1], take_digit(&image, args->in_period));
        bool real = image < args->images && y >= 0;
        int plane = take_digit(&image, args->planes);
        int z = input_at(&axis[0], plane * axis[0].down + tap_z * axis[0].dilation);
        int x = ((at.x + y * args->fold) * axis[2].down >> (axis[2].up - 1)) + args->origin;
        set_row(args->input.table, row, offset_of(&args->slide.input_strides, image, 0, z, y, x),
                real && z >= 0 ? x : NOWHERE);
    }
}

DEVICE void locate_output(const aw_cells_args *args, corner at) {
    const aw_epilogue_args *epilogue = &args->slide.epilogue;
    ROLLED for (int row = thread_id(); row < args->tile_rows; row += THREADS) {
        u32 image = at.row + rework(row);
        int y = take_digit(&image, args->out_period), x = at.x + y * args->fold;
        bool real = image < args->images && y < args->slide.axis[1].out;
        int z = take_digit(&image, args->planes);
        set_row(args->output.table, row, offset_of(&epilogue->output_strides, image, 0, z, y, x),
                real ? x : NOWHERE);
        if (epilogue->residual)
            set_row(args->residual_table, row,
                    offset_of(&epilogue->residual_strides, image, 0, z, y, x), x);
    }
}

#endif
