/* The arguments of wgrad.cu. */
#ifndef AW_OPS_CONV_HOPPER_WGRAD_ARGS_H
#define AW_OPS_CONV_HOPPER_WGRAD_ARGS_H

#include "ops/conv/hopper/pipeline_args.h"
#include "ops/conv/hopper/words_args.h"
#include "tile/divide_args.h"

#define AW_WGRAD_ROWS 64      /* the output channels of one warpgroup */
#define AW_WGRAD_MAX_STEPS 16 /* of 16 pixels, in a stage */

/* The kernel's PIXELS_INNER, unless 0: the operands that are read in place as channels first. */
#define AW_BOTH_PIXELS_INNER 1
#define AW_DY_PIXELS_INNER 2
#define AW_BOTH_IN_WORDS 3

/* A further warpgroup fetches. */
#define AW_WGRAD_THREADS(warpgroups) (((warpgroups) + 1) * AW_WARPGROUP)

typedef struct aw_wgrad_args {
    aw_tensor_map x_map, dy_map;
    aw_word_source x_words, dy_words; /* in their place; pixels then run on through the samples */
    aw_divisor plane;
    aw_ring_args ring;
    unsigned long long x_form, dy_form;

    /* A stage is `row_blocks` boxes of dy, then `x_boxes` of x. A warpgroup takes one box of dy and
     * one set of panels, which begins `set_bytes` after the set before. */
    aw_divisor row_blocks;
    int sets, x_boxes, dy_box_bytes, x_box_bytes, set_bytes;
    int steps, x_step_offsets[AW_WGRAD_MAX_STEPS], dy_step_offsets[AW_WGRAD_MAX_STEPS];

    /* The digits of a block's number, lowest first; what is left is its split. */
    aw_divisor jobs, row_tiles, groups;

    /* The digits of a job's number, where its panels overlap, or else of a panel's number. */
    int overlapping;
    aw_divisor channel_blocks, across, down;

    /* Tiles of dy: their sides, and the digits of their numbers. The first splits take one more. */
    int width, height, samples;
    aw_divisor strips, bands, depths;
    int tiles_per_split, longer_splits;

    int in_channels, out_channels; /* of one group */
    int stride[3], dilation[3], pad[3];

    /* The result, in terms of the filter before any folding. */
    void *result; /* dw itself, dense and channels last, where there is one split; else NULL */
    float *partials;
    long long partials_pitch;
    int filter[3], fold_height;
    aw_divisor unfolded_channels, fold_width;
    int streams_x, streams_dy; /* it need not stay in the L2 cache */
} aw_wgrad_args;

#endif
