/* The weight gradient by cells.
 *
 * The gradient of a tap is the product of a strip of the output's gradient and a strip of the
 * input, summed over their rows. A wave sums SLOTS such matrices for one unit. Waves abreast take
 * different slots, and the remaining waves take turns at the tile's strips. In the end the block
 * picks the weights out of the matrices.
 */
#include "ops/conv/grouped/cells/cells.cuh"

#define MATRIX (AW_CELL * AW_CELL)

/* The part of the weights that a block sums. Its slots run over [filter row][tap][input cell]. */
typedef struct part {
    int first_channel, plane, first_row, rows;
} part;

DEVICE part part_of(const aw_cells_args *args) {
    u32 block = block_x();
    part ours;
    ours.first_channel =
        take_digit(&block, args->channel_blocks) * args->units.value * UNIT_CHANNELS;
    ours.first_row = take_digit(&block, args->filter_parts) * args->filter_rows;
    ours.rows = MIN(args->filter_rows, args->slide.axis[1].filter - ours.first_row);
    ours.plane = block;
    return ours;
}

/* Where a slot's input lies, from the unit's start. Spare slots repeat a row. */
DEVICE int slot_offset(const aw_cells_args *args, u32 slot) {
    int cell = take_digit(&slot, args->depth), tap = take_digit(&slot, args->taps_across);
    int row = MIN(slot, args->filter_rows - 1) * args->slide.axis[1].dilation;
    return row * args->input.row_pitch +
           (tap * args->tap_step + args->first_step) * args->step_bytes +
           cell * AW_CELL * ELEMENT_BYTES;
}

DEVICE void stage_gradient(const aw_cells_args *args, int first_channel) {
    source output = output_of(args, first_channel);
    stage_box(&args->output, &output);
}

DEVICE int turn_count(const aw_cells_args *args) {
    return divide(divide(AW_CELLS_WAVES, args->units), args->abreast);
}

DEVICE void accumulate(const aw_cells_args *args, sum_fragment sums[SLOTS], char *gradients,
                       char *inputs, const int offsets[SLOTS], int turn) {
    int input_pitch = args->slide.axis[1].down * args->input.row_pitch;
    int strips = args->tile_rows / SHALLOW_DEPTH * args->tile_cells;
    ROLLED for (int i = turn; i < strips; i += turn_count(args)) {
        u32 row = i;
        int cell = take_digit(&row, args->cells);
        int cell_bytes = BANDED ? AW_CELL * ELEMENT_BYTES : args->output.line_pitch;
        shared_tile gradient = {gradients + cell * cell_bytes, args->output.row_pitch, true, false};
        a_fragment a = load_shallow_a(gradient, 0, row * SHALLOW_DEPTH);
        UNROLL for (int slot = 0; slot < SLOTS; slot++) {
            shared_tile input = {inputs + cell * args->cell_step * args->step_bytes + offsets[slot],
                                 input_pitch, true, false};
            b_fragment b = load_shallow_b(input, 0, row * SHALLOW_DEPTH);
            multiply_shallow(&sums[slot], &a, &b);
        }
    }
}

/* Shared memory then holds [turn][unit][slot][output place][input place]. */
DEVICE void keep_sums(const aw_cells_args *args, sum_fragment sums[SLOTS], int unit, int first_slot,
                      int turn) {
    int matrix = (turn * args->units.value + unit) * args->abreast.value * SLOTS + first_slot;
    UNROLL for (int i = 0; i < SLOTS * SUM_ELEMENTS; i++) {
        int slot = i / SUM_ELEMENTS, e = i % SUM_ELEMENTS;
        ((float *)
             shared_memory())[(matrix + slot) * MATRIX + sum_row(e) * AW_CELL + sum_column(e)] =
            sums[slot].elements[e];
    }
}

/* `input` may run on into the following slots. */
DEVICE float kept_sum(const aw_cells_args *args, int unit, int slot, int output, u32 input) {
    int slots = args->abreast.value * SLOTS;
    const float *first = (const float *)shared_memory() +
                         (unit * slots + slot + input / AW_CELL) * MATRIX + output * AW_CELL +
                         input % AW_CELL;
    float sum = 0;
    UNROLL for (int turn = 0; turn < AW_CELLS_WAVES; turn++) {
        if (turn < turn_count(args))
            sum += first[turn * args->units.value * slots * MATRIX];
    }
    return sum;
}

/* The partial sums of a channel, from the block's first tap on. */
DEVICE float *partials_of(const aw_cells_args *args, part ours, int channel) {
    const aw_slide_axis *axis = args->slide.axis;
    i64 row = ((i64)channel * axis[0].filter + ours.plane) * axis[1].filter + ours.first_row;
    return args->slide.partials + block_y() * args->slide.partial_pitch +
           row * axis[2].filter * args->in_group.value;
}

#if BANDED
/* A weight is the sum of one diagonal. */
DEVICE void write_partials(const aw_cells_args *args, part ours) {
    const aw_slide_axis *across = &args->slide.axis[2];
    ROLLED for (int i = thread_id(); i < ours.rows * across->filter * args->units.value;
                i += THREADS) {
        u32 tap = rework(i);
        int unit = take_digit(&tap, args->units), channel = ours.first_channel + unit;
        int slot = tap / across->filter * args->taps_across.value;
        int first = tap % across->filter * across->dilation + args->shift;
        float sum = 0;
#pragma unroll 4
        for (int column = 0; column < AW_CELL; column++) {
            u32 input = first + column * across->down;
            if (input < args->taps_across.value * AW_CELL)
                sum += kept_sum(args, unit, slot, column, input);
        }
        if (channel < args->out_channels)
            partials_of(args, ours, channel)[tap] = sum;
    }
}
#else
/* The weights are the blocks on the diagonal. */
DEVICE void write_partials(const aw_cells_args *args, part ours) {
    int width = args->in_group.value, taps = ours.rows * args->taps_across.value;
    ROLLED for (int i = thread_id(); i < args->units.value * AW_CELL * width; i += THREADS) {
        u32 output = rework(i);
        int input = take_digit(&output, args->in_group), channel = ours.first_channel + output;
        if (channel >= args->out_channels)
            return;
        int place = divide(channel, args->out_group) * width + input -
                    first_input(args, channel & -AW_CELL);
        float *partials = partials_of(args, ours, channel) + input;
#pragma unroll 3
        for (int tap = 0; tap < taps; tap++) {
            partials[rework(tap) * width] =
                kept_sum(args, output / AW_CELL, tap * args->depth.value, output % AW_CELL, place);
        }
    }
}
#endif

KERNEL(THREADS, RESIDENT) cells_weights(const aw_cells_args given) {
    const aw_cells_args *args = arguments_at(given);
    part ours = part_of(args);
    u32 turn = wave_id();
    int unit = take_digit(&turn, args->units),
        first_slot = take_digit(&turn, args->abreast) * SLOTS;
    int channel = ours.first_channel + unit * UNIT_CHANNELS;
    char *inputs = unit_start(&args->input,
                              first_input(args, channel) - first_input(args, ours.first_channel));
    char *gradients = unit_start(&args->output, unit * UNIT_CHANNELS);
    sum_fragment sums[SLOTS] = {zero_sums()};
    int offsets[SLOTS];
    UNROLL for (int slot = 0; slot < SLOTS; slot++) {
        offsets[slot] = slot_offset(args, first_slot + slot);
    }
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (int tile = block_y(); tile < args->tiles; tile += args->slide.splits) {
        corner at = corner_of(reread(args), tile);
        locate_input(reread(args), at, ours.plane, ours.first_row);
        locate_output(reread(args), at);
        barrier();
        stage_input(reread(args), ours.first_channel);
        stage_gradient(reread(args), ours.first_channel);
        finish_staging();
        accumulate(reread(args), sums, gradients, inputs, offsets, turn);
    }
    barrier(); /* the sums take the boxes' place */
    keep_sums(reread(args), sums, unit, first_slot, turn);
    barrier();
    write_partials(reread(args), ours);
}
