/* The arguments of slide.cuh and weights.cuh. */
#ifndef AW_OPS_CONV_GROUPED_WINDOW_ARGS_H
#define AW_OPS_CONV_GROUPED_WINDOW_ARGS_H

#include "ops/conv/grouped/slide_args.h"
#include "ops/conv/grouped/team_args.h"

/* With a product on the matrix unit: a block's channels, and room for their staged filters. */
#define AW_WINDOW_UNIT 16
#define AW_WINDOW_MATRIX_BYTES (9 * AW_WINDOW_UNIT * AW_WINDOW_UNIT * 2)

typedef struct aw_window_args {
    aw_slide_args slide;
    int channels;
    aw_divisor group; /* channels in one */
    aw_teams teams;
    aw_divisor channel_blocks;

    /* A patch is one thread's walk down the output: a strip of columns in a band of rows. Under
     * dilation its rows and columns lie that far apart, and patches interleave. */
    int patches, band_rows;
    aw_divisor strips, bands, planes, dilation[3];

    aw_divisor pieces[3]; /* of a filter that is larger than the compiled one */
    int piece_count;
    int row_chunks; /* a strip of the output is whole aligned chunks */
    int foresight;  /* steps by which prefetches run ahead of reads */
} aw_window_args;

#endif
