/* The arguments of transform.cu. */
#ifndef AW_OPS_CONV_MATRIX_WINOGRAD_TRANSFORM_ARGS_H
#define AW_OPS_CONV_MATRIX_WINOGRAD_TRANSFORM_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/divide_args.h"

#define AW_TRANSFORM_THREADS 256

/* The sides of a tile of each tensor. There are as many points as inputs. */
#define AW_FILTER_SIDE 3
#define AW_OUTPUT_SIDE 4
#define AW_INPUT_SIDE 6

typedef struct aw_transform_axis {
    aw_divisor tiles;
    int size, start, pad_mode; /* the first tile begins at `start` */
} aw_transform_axis;

typedef struct aw_transform_args {
    aw_epilogue_args epilogue; /* its output is the tensor, whether that is read or written */
    float *points;             /* [tile][point][channel], by the two strides below */
    long long tile_stride, point_stride;
    aw_transform_axis axis[2];
    aw_divisor channel_blocks;
    unsigned first_tile, tiles, channels;
    int channel_shift; /* a block has 2^channel_shift channels, of as many tiles as fill it */
    int chunked;       /* each row of an output tile is an aligned chunk */
} aw_transform_args;

#endif
