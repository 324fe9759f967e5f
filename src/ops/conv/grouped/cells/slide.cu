/* The forward pass and the data gradient by cells. A wave sums STRIPS x CELLS of one unit. */
#include "ops/conv/grouped/cells/box_write.cuh"
#if BANDED
#include "ops/conv/grouped/cells/banded.cuh"
#else
#include "ops/conv/grouped/cells/diagonal.cuh"
#endif

#define MOST_TAPS 3

/* A wave's share of a tile. */
typedef struct share {
    int unit, row, cell;
    char *input; /* its first row, in the input's box */
} share;

DEVICE share share_of(const aw_cells_args *args, int first_channel) {
    u32 wave = rework(wave_id());
    share mine;
    mine.unit = take_digit(&wave, args->units);
    mine.cell = take_digit(&wave, args->abreast) * CELLS;
    mine.row = wave * STRIPS * AW_CELL;
    int channel = first_channel + mine.unit * UNIT_CHANNELS;
    mine.input =
        unit_start(&args->input, first_input(args, channel) - first_input(args, first_channel)) +
        mine.row * args->slide.axis[1].down * args->input.row_pitch;
    return mine;
}

/* Adds `count` taps to every `spacing`th cell from `first`; all three are constants. Several taps
 * need a tap's step to be a cell's: each fragment of the input then serves them all. */
DEVICE void apply(sum_fragment sums[STRIPS][CELLS], shared_tile input, int cell_bytes,
                  const b_fragment *taps, int count, int first, int spacing) {
    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        shared_tile next = input;
        UNROLL for (int at = 0; at < CELLS + MOST_TAPS - 1; at++) {
            if (at % spacing != first || at >= CELLS + count - 1)
                continue;
            a_fragment values = load_shallow_a(next, strip * AW_CELL, 0);
            next.base += cell_bytes;
            UNROLL for (int tap = 0; tap < MOST_TAPS; tap++) {
                if (tap < count && at - tap >= 0 && at - tap < CELLS)
                    multiply_shallow(&sums[strip][at - tap], &values, &taps[tap]);
            }
        }
    }
}

/* Adds one row of the filter, at one depth of the unit's input. */
DEVICE void apply_row(const aw_cells_args *args, sum_fragment sums[STRIPS][CELLS], share mine,
                      char *inputs, int row, int depth) {
    int cell_bytes = args->cell_step * args->step_bytes;
    bool shared = CELLS > 1 && args->cell_step == args->tap_step && !args->halved;
    ROLLED for (int tap = 0; tap < args->taps_across.value;) {
        int left = shared ? args->taps_across.value - tap : 1;
        int step = mine.cell * args->cell_step + tap * args->tap_step + args->first_step;
        shared_tile input = {inputs + ((step + args->halved) >> args->halved) * args->step_bytes,
                             args->slide.axis[1].down * args->input.row_pitch, false, false};
        b_fragment taps[MOST_TAPS];
        taps[0] = load_tap(args, mine.unit, row, tap++, depth);
        if (left > 2) {
            taps[1] = load_tap(args, mine.unit, row, tap++, depth);
            taps[2] = load_tap(args, mine.unit, row, tap++, depth);
            apply(sums, input, cell_bytes, taps, 3, 0, 1);
        } else if (left == 2) {
            taps[1] = load_tap(args, mine.unit, row, tap++, depth);
            apply(sums, input, cell_bytes, taps, 2, 0, 1);
        } else if (BANDED || !args->halved) {
            apply(sums, input, cell_bytes, taps, 1, 0, 1);
        } else if (step % 2) {
            apply(sums, input, cell_bytes, taps, 1, 1, 2);
        } else {
            apply(sums, input, cell_bytes, taps, 1, 0, 2);
        }
    }
}

DEVICE void apply_plane(const aw_cells_args *args, sum_fragment sums[STRIPS][CELLS], share mine,
                        int plane) {
    const aw_slide_axis *down = &args->slide.axis[1];
    int depths = BANDED ? AW_CELL : args->depth.value * AW_CELL;
    ROLLED for (int y = 0; y < down->filter; y++) {
        char *inputs = mine.input + y * down->dilation * args->input.row_pitch;
        ROLLED for (int depth = 0; depth < depths; depth += SHALLOW_DEPTH) {
            apply_row(args, sums, mine, inputs + depth * ELEMENT_BYTES, plane * down->filter + y,
                      depth);
        }
    }
}

/* Pitches are rebuilt from whole chunks, so that the compiler knows it may join the stores. It
 * must not know that `zero` is 0, or it holds an address for each sum through the whole kernel. */
DEVICE void keep_sums(const aw_box *box, bool runs_are_channels, sum_fragment sums[STRIPS][CELLS],
                      share mine, int zero) {
    bool chunked_lines = !(BANDED && runs_are_channels);
    int row_pitch = (box->row_pitch / CHUNK_BYTES + zero) * 4;
    int line_pitch =
        chunked_lines ? (box->line_pitch / CHUNK_BYTES + zero) * 4 : box->line_pitch / 4 + zero;
    float *start = (float *)((chunk *)shared_memory() + box->start / CHUNK_BYTES);
    UNROLL for (int strip = 0; strip < STRIPS; strip++) {
        UNROLL for (int i = 0; i < CELLS * SUM_ELEMENTS; i++) {
            int cell = i / SUM_ELEMENTS, e = i % SUM_ELEMENTS;
            int row = mine.row + strip * AW_CELL + sum_row(e);
            int column = (mine.cell + cell) * CELL_COLUMNS + (BANDED ? sum_column(e) : 0);
            int channel = mine.unit * UNIT_CHANNELS + (BANDED ? 0 : sum_column(e));
            int at =
                runs_are_channels ? column * line_pitch + channel : channel * line_pitch + column;
            start[row * row_pitch + at] = sums[strip][cell].elements[e];
        }
    }
}

KERNEL(THREADS, RESIDENT) cells_slide(const aw_cells_args given) {
    const aw_cells_args *args = arguments_at(given);
    int first_channel = block_x() * args->units.value * UNIT_CHANNELS;
    let_next_kernel_start();
    wait_for_previous_kernel();
    ROLLED for (int tile = block_y(); tile < args->tiles; tile += args->slide.splits) {
        corner at = corner_of(reread(args), tile);
        sum_fragment sums[STRIPS][CELLS] = {{zero_sums()}};
        ROLLED for (int plane = 0; plane < args->slide.axis[0].filter; plane++) {
            locate_input(reread(args), at, plane, 0);
            barrier();
            stage_input(reread(args), first_channel);
            if (plane == 0 && tile == block_y())
                stage_taps(reread(args), first_channel);
            if (plane == 0)
                locate_output(reread(args), at);
            finish_staging();
            apply_plane(reread(args), sums, share_of(reread(args), first_channel), plane);
        }
        barrier(); /* the sums take the input's place */
        share mine = share_of(reread(args), first_channel);
        if (args->output.runs_are_channels)
            keep_sums(&reread(args)->output, true, sums, mine, tile < 0);
        else
            keep_sums(&reread(args)->output, false, sums, mine, tile < 0);
        barrier();
        write_box(reread(args), first_channel);
    }
}
