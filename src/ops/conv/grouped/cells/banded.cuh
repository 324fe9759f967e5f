/* The taps of slide.cu as parts of a banded matrix.
 *
 * Its entry for input column k and output column n depends only on k * up - n * down. So each row
 * of the filter is one table, of the pairs of weights that a fragment's word holds.
 */
#ifndef AW_OPS_CONV_GROUPED_CELLS_BANDED_CUH
#define AW_OPS_CONV_GROUPED_CELLS_BANDED_CUH

#include "ops/conv/grouped/cells/cells.cuh"

DEVICE u32 band_weight(const aw_cells_args *args, const element *row, int entry, bool wanted) {
    const aw_slide_axis *across = &args->slide.axis[2];
    u32 tap = entry - (AW_CELL - 1) * across->down - args->shift;
    wanted &= (int)tap >= 0;
    wanted &= take_digit(&tap, args->dilation) == 0;
    return load_half_if(row + (int)tap * args->slide.filter.tap[2],
                        wanted & (tap < across->filter));
}

DEVICE int filter_rows(const aw_cells_args *args) {
    return args->slide.axis[0].filter * args->slide.axis[1].filter;
}

DEVICE void stage_taps(const aw_cells_args *args, int first_channel) {
    const aw_slide_filter *filter = &args->slide.filter;
    int entries = filter_rows(args) * args->band.value, up = args->slide.axis[2].up;
    ROLLED for (int unit = 0; unit < args->units.value; unit++) {
        u32 *table = (u32 *)shared_memory() + unit * entries;
        int channel = first_channel + unit;
        ROLLED for (int first = rework(thread_id()); first < entries; first += 4 * THREADS) {
            u32 low[4], high[4];
            UNROLL for (int i = 0; i < 4; i++) {
                u32 row = first + i * THREADS;
                bool wanted = row < entries && channel < args->out_channels;
                int entry = take_digit(&row, args->band);
                const element *from = (const element *)filter->weights + channel * filter->group +
                                      row * filter->tap[1];
                low[i] = band_weight(args, from, entry, wanted);
                high[i] = band_weight(args, from, entry + up, wanted);
            }
            UNROLL for (int i = 0; i < 4; i++) {
                if (first + i * THREADS < entries)
                    table[first + i * THREADS] = low[i] | high[i] << 16;
            }
        }
    }
}

/* `row` counts the filter's rows over all its planes. */
DEVICE b_fragment load_tap(const aw_cells_args *args, int unit, int row, int tap, int depth) {
    const aw_slide_axis *across = &args->slide.axis[2];
    const u32 *table =
        (const u32 *)shared_memory() + (unit * filter_rows(args) + row) * args->band.value;
    b_fragment b = {{0}};
    UNROLL for (int i = 0; i < SHALLOW_B_WORDS; i++) {
        int k = tap * AW_CELL + depth + shallow_b_depth(2 * i);
        b.words[i] = table[k * across->up + (AW_CELL - 1 - b_column(2 * i)) * across->down];
    }
    return b;
}

#endif
