/* The arguments of slide.cuh and weights.cuh, and the shape of a block's work. */
#ifndef AW_OPS_CONV_GROUPED_ROWS_ARGS_H
#define AW_OPS_CONV_GROUPED_ROWS_ARGS_H

#include "ops/conv/grouped/slide_args.h"
#include "tile/divide_args.h"

#define AW_ROWS_THREADS 256
#define AW_ROWS_CHANNELS 32
#define AW_ROWS_STRIPS 8
#define AW_ROWS_COLUMNS 16

/* One row of all the strips in shared memory: of a tensor, with its border, and of results. */
#define AW_ROWS_ROW_BYTES(side)                                                                    \
    (AW_ROWS_STRIPS * (AW_ROWS_COLUMNS + (side)-1) * AW_ROWS_CHANNELS * 2)
#define AW_ROWS_RESULT_PITCH 20 /* pixels between strips, which spreads them over the banks */
#define AW_ROWS_RESULT_BYTES (AW_ROWS_STRIPS * AW_ROWS_RESULT_PITCH * AW_ROWS_CHANNELS * 2)

typedef struct aw_rows_args {
    aw_slide_args slide;
    int channels;
    aw_divisor group; /* channels in one */
    aw_divisor channel_blocks, bands;
    int band_rows;
    int strips;               /* over all samples */
    aw_divisor strips_across; /* in one */
} aw_rows_args;

#endif
