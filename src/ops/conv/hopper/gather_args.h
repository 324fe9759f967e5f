/* The arguments of gather.cu. */
#ifndef AW_OPS_CONV_HOPPER_GATHER_ARGS_H
#define AW_OPS_CONV_HOPPER_GATHER_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "ops/conv/hopper/pipeline_args.h"
#include "tile/divide_args.h"

/* How the input reaches shared memory: the kernel's STAGING. */
#define AW_STAGE_CHANNEL_BOXES 0 /* channels last, by bulk copies */
#define AW_STAGE_PIXEL_BOXES 1   /* channels first under a pointwise filter, by bulk copies */
#define AW_STAGE_THREADS 2       /* any strides, through registers */

/* How sums leave. The first three round them straight away; the last two keep them in f32 for a
 * residual, a beta, most activations, or a split. */
#define AW_STORE_CHANNEL_CHUNKS 0
#define AW_STORE_PIXEL_CHUNKS 1
#define AW_STORE_ELEMENTS 2
#define AW_FINISH_CHUNKS 3
#define AW_FINISH_ELEMENTS 4

#define AW_GATHER_THREADS(staging) ((staging) == AW_STAGE_THREADS ? 512 : 384)
#define AW_BLOCK_ROWS 64 /* the pixels of one wgmma */
#define AW_MAX_BLOCKS 8
#define AW_MAX_PHASES 16
#define AW_MAX_SLABS 48
#define AW_MAX_TAPS 128
#define AW_STORE_BUFFER_BYTES 2304 /* for each consuming wave */

/* The outputs with one remainder by the stride, as in gather.h. */
typedef struct aw_phase {
    int out_start[3], outputs[3];
    int first_slab, end_slab, first_tap, end_tap;
} aw_phase;

/* Taps that one staged patch of the input feeds. */
typedef struct aw_slab {
    int origin[3]; /* the input position in slot 0, for output 0 */
} aw_slab;

typedef struct aw_tap {
    unsigned shift : 16; /* slots */
    unsigned index : 15; /* in the filter */
    unsigned ends_slab : 1;
} aw_tap;

typedef struct aw_tap_tables {
    aw_phase phases[AW_MAX_PHASES];
    aw_slab slabs[AW_MAX_SLABS];
    aw_tap taps[AW_MAX_TAPS];
} aw_tap_tables;

/* A tile's outputs and the patch of input that they read, as rows of slots. A slot holds one
 * pixel's chunk of channels. Output (y, x) of the tile has slot y * pitch + x.
 *
 * Rows are numbered through all planes (samples and depths), `period` to a plane. Where planes are
 * stacked, a patch runs on from one into the next, and they share their rows of padding. */
typedef struct aw_patch_args {
    int width, height;
    aw_divisor pitch, period, depths;
    int stacked;
    int block_start[AW_MAX_BLOCKS]; /* slots */
    int group_step;                 /* slots between a block's groups of 8 */

    int boxes, box_width, box_rows; /* the bulk copies that fill it */
    aw_divisor boxes_across;

    /* Threads load `vector` pixels at a time: `runs` times in each of `rows` rows. */
    int vector, rows;
    aw_divisor runs;
} aw_patch_args;

typedef struct aw_gather_args {
    aw_tensor_map input_map, weight_map;
    aw_ring_args inputs, weights;
    unsigned long long input_form, weight_form;
    int store_offset, store;

    /* The digits of a tile's number, lowest first; what is left counts tiles of rows. */
    unsigned tiles, blocks;
    aw_divisor column_tiles, groups, splits, phases, strips;

    int batch, in_channels, out_channels; /* of one group */
    int channels_per_split;
    int in_size[3], in_step[3], out_step[3];
    aw_divisor column_step; /* in_step[2] */
    const void *input;
    aw_strides input_strides;

    aw_epilogue_args epilogue; /* with splits, its strides are those of the partial sums */
    float *partials;
    long long partials_pitch;

    aw_patch_args patch;
    aw_tap_tables tables;
} aw_gather_args;

#endif
