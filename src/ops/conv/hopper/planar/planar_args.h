/* The arguments of planar.cu. */
#ifndef AW_OPS_CONV_HOPPER_PLANAR_PLANAR_ARGS_H
#define AW_OPS_CONV_HOPPER_PLANAR_PLANAR_ARGS_H

#include "ops/conv/hopper/pipeline_args.h"
#include "tile/divide_args.h"

#define AW_PLANAR_FETCHING_WAVES 2
#define AW_PLANAR_THREADS(warpgroups) ((warpgroups)*AW_WARPGROUP + AW_PLANAR_FETCHING_WAVES * 32)
#define AW_PLANAR_MAX_STEPS 32
#define AW_PLANAR_PLACES_BYTES (AW_PLANAR_MAX_STEPS * 16)
#define AW_PLANAR_BOX_BYTES 128 /* of one channel, in a box of dy */

typedef struct aw_planar_args {
    aw_tensor_map x_map, dy_map; /* the former in words of 8 bytes */
    aw_ring_args ring;
    unsigned long long dy_form;

    /* A stage is some boxes of dy, then one of x: [row][channel][pixel]. */
    int dy_boxes, stage_bytes, steps; /* the steps are even */
    int channel_bytes, row_bytes;
    int skipped; /* pixels between the edge of x's box and the first tap */
    int places_offset;

    /* The digits of a block's number, lowest first; what is left is its split. */
    aw_divisor column_tiles, channel_blocks, row_blocks, depth_taps, groups;

    /* A block's rows of sums are these channels by this many rows of the filter, whole. */
    aw_divisor channels, filter_width;
    int filter_rows;
    int taps_inner; /* neighbouring rows of sums are taps, not channels */

    /* A tile is a strip of a band of dy's rows. The digits of its number; the rest is its sample.
     */
    aw_divisor strips, bands, depths;
    aw_divisor width;
    int height, row_step; /* the latter in rows of x's box */
    int tiles_per_split, longer_splits;

    int in_channels, out_channels; /* of one group */
    int filter_height, stride[3], dilation[3], pad[3];
    float *partials;
    long long partials_pitch, row_pitch; /* the latter between output channels */
} aw_planar_args;

#endif
