/* The taps of slide.cu as block-diagonal matrices.
 *
 * Shared memory holds them whole, as [unit][input cell][tap][output channel][input channel].
 */
#ifndef AW_OPS_CONV_GROUPED_CELLS_DIAGONAL_CUH
#define AW_OPS_CONV_GROUPED_CELLS_DIAGONAL_CUH

#include "ops/conv/grouped/cells/cells.cuh"

#define TAP_BYTES (AW_CELL * AW_CELL * ELEMENT_BYTES)
#define PER_WORD (4 / ELEMENT_BYTES)
#define TAP_BATCH 9

DEVICE int tap_count(const aw_cells_args *args) {
    const aw_slide_axis *axis = args->slide.axis;
    return axis[0].filter * axis[1].filter * axis[2].filter;
}

/* `matrix` counts input cells over all the block's units. */
DEVICE shared_tile tap_tile(const aw_cells_args *args, int matrix, int tap) {
    char *base = shared_memory() + (matrix * tap_count(args) + tap) * TAP_BYTES;
    shared_tile tile = {base, AW_CELL * ELEMENT_BYTES, false, true};
    return tile;
}

/* Stages one word of every tap. `input` is its first channel, counted from its group's. */
DEVICE void stage_word(const aw_cells_args *args, char *to, const element *from, int input,
                       bool wanted) {
    const aw_slide_filter *filter = &args->slide.filter;
    bool low = wanted && (u32)input < args->in_group.value;
    bool high = wanted && (u32)(input + 1) < args->in_group.value;
    from += input * filter->in;
    ROLLED for (int left = tap_count(args); left > 0; left -= TAP_BATCH) {
        u32 held[TAP_BATCH][2];
        UNROLL for (int i = 0; i < TAP_BATCH; i++, from += filter->tap[2]) {
            held[i][0] = load_element_if(from, low & (i < left));
            held[i][1] = PER_WORD == 2 ? load_half_if(from + filter->in, high & (i < left)) : 0;
        }
        UNROLL for (int i = 0; i < TAP_BATCH; i++, to += TAP_BYTES) {
            if (i < left)
                *(u32 *)to = held[i][0] | held[i][1] << 16;
        }
    }
}

DEVICE void stage_taps(const aw_cells_args *args, int first_channel) {
    const aw_slide_filter *filter = &args->slide.filter;
    int values = args->units.value * args->depth.value * AW_CELL * AW_CELL;
    ROLLED for (int i = rework(thread_id()) * PER_WORD; i < values; i += THREADS * PER_WORD) {
        int matrix = i / (AW_CELL * AW_CELL), line = i / AW_CELL % AW_CELL, place = i % AW_CELL;
        u32 unit = matrix;
        int cell = take_digit(&unit, args->depth), unit_channel = first_channel + unit * AW_CELL;
        u32 group = unit_channel + line;
        bool wanted = group < args->out_channels;
        int output = take_digit(&group, args->out_group);
        int input = first_input(args, unit_channel) + cell * AW_CELL + place;
        stage_word(args, tile_address(tap_tile(args, matrix, 0), line, place),
                   (const element *)filter->weights + group * filter->group + output * filter->out,
                   input - group * args->in_group.value, wanted);
    }
}

/* `row` counts the filter's rows over all its planes, and `depth` the unit's input channels. */
DEVICE b_fragment load_tap(const aw_cells_args *args, int unit, int row, int tap, int depth) {
    int matrix = unit * args->depth.value + (u32)depth / AW_CELL;
    return load_shallow_b(tap_tile(args, matrix, row * args->taps_across.value + tap), 0,
                          (u32)depth % AW_CELL);
}

#endif
