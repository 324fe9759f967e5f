/* The arguments of slide.cu and weights.cu. cells.cuh explains the terms. */
#ifndef AW_OPS_CONV_GROUPED_CELLS_ARGS_H
#define AW_OPS_CONV_GROUPED_CELLS_ARGS_H

#include "ops/conv/grouped/slide_args.h"
#include "tile/divide_args.h"

#define AW_CELL 16 /* values in a cell, and rows in a strip */
#define AW_CELLS_WAVES 4

/* Where a row of a box lies in its tensor. */
typedef struct aw_box_row {
    long long offset; /* of its first column, in channel 0 */
    int x;            /* that column; far outside the tensor where the row does not exist */
    int unused;
} aw_box_row;

/* Rows, columns and channels of a tensor, held in shared memory as [row][line][run]. */
typedef struct aw_box {
    int rows, row_pitch, line_pitch; /* pitches in bytes */
    int start, table;                /* of the values and of the aw_box_rows, in shared memory */
    int runs_are_channels;           /* and lines are columns; or the other way round */

    /* Memory is accessed in vectors of this many elements. They lie along the runs, unless the box
     * is `turned`: then they lie across the lines, and a thread takes one for each place in a
     * chunk.
     */
    int vector, turned;

    /* An item is one thread's share of a row, and `width` of them follow one another in memory.
     * `abreast` threads work on one row, and `row_step` rows are worked on at once. */
    aw_divisor width, abreast;
    int items, row_step;
} aw_box;

typedef struct aw_cells_args {
    aw_slide_args slide;
    aw_divisor in_group, out_group; /* channels in a group */
    int in_channels, out_channels;  /* in all groups */
    aw_divisor channel_blocks;

    /* The tall image. Under `fold` it is a sequence, and each row starts that far past the last. */
    aw_divisor in_period, out_period, planes;
    int images, fold;

    int tiles, tile_rows, tile_cells;
    aw_divisor tiles_across;
    aw_box input, output;
    int residual_table; /* in shared memory, which starts with the taps */

    /* A wave's number has these digits, lowest first; the last one is what remains. */
    aw_divisor units, abreast;

    /* Tap t of cell c starts `c * cell_step + t * tap_step + first_step` steps into the input's
     * box. Its first column is `origin` away from that of the tile; `shift` is what that adds. */
    int origin, shift;
    int cell_step, tap_step, first_step, step_bytes;
    int halved;                    /* steps are half that size, and odd ones meet zeros */
    aw_divisor taps_across, depth; /* depth: input cells for one unit and tap */
    aw_divisor band, dilation;     /* entries in a row of the band's table */

    /* A block of the weight gradient takes `filter_rows` rows of one plane of the filter. */
    aw_divisor filter_parts, cells;
    int filter_rows;
} aw_cells_args;

#endif
