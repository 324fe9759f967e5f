/* The arguments of gather.cu. */
#ifndef AW_OPS_CONV_HOPPER_GATHER_ARGS_H
#define AW_OPS_CONV_HOPPER_GATHER_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "ops/conv/hopper/pipeline_args.h"
#include "ops/conv/hopper/words_args.h"
#include "tile/divide_args.h"

/* How the input reaches shared memory: the kernel's STAGING. */
#define AW_STAGE_CHANNEL_BOXES 0 /* channels last, by bulk copies */
#define AW_STAGE_PIXEL_BOXES 1   /* channels first under a pointwise filter, by bulk copies */
#define AW_STAGE_TURNED_BOXES 2  /* channels first, by bulk copies that waves then transpose */
#define AW_STAGE_PIXEL_WORDS 3   /* as pixel boxes, where only words are aligned */
#define AW_STAGE_PICKED_ROWS 4   /* channels first, by bulk copies that the consumers pick from */
#define AW_STAGE_PICKED_PLANES 5 /* the same for misaligned planes under a pointwise filter */
#define AW_PICKS(staging) ((staging) >= AW_STAGE_PICKED_ROWS)
#define AW_STAGES_PIXELS(staging)                                                                  \
    ((staging) == AW_STAGE_PIXEL_BOXES || (staging) == AW_STAGE_PIXEL_WORDS)

/* How sums leave where they are not parked. The first four round them straight away, and the
 * fifth writes TF32's results or a split's sums. The last two are for a residual, a beta and most
 * activations. */
#define AW_STORE_CHANNEL_CHUNKS 0
#define AW_STORE_CHANNELS 1
#define AW_STORE_PIXELS 2
#define AW_STORE_ELEMENTS 3
#define AW_STORE_FLOATS 4
#define AW_FINISH_CHUNKS 5
#define AW_FINISH_ELEMENTS 6

#define AW_CONSUMING_WAVES 8
#define AW_TURNING_WAVES 6
#define AW_GATHER_THREADS(staging)                                                                 \
    ((staging) == AW_STAGE_TURNED_BOXES || (staging) == AW_STAGE_PIXEL_WORDS ? 512 : 384)
#define AW_PANEL_COLUMNS(columns) ((columns) % 64 ? (columns) & -(columns) : 64)
#define AW_LANDING_BYTES 12288 /* the largest box that is turned */
#define AW_BLOCK_ROWS 64       /* the pixels of one wgmma */
#define AW_MAX_BLOCKS 8
#define AW_MAX_PHASES 16
#define AW_MAX_SLABS 48
#define AW_MAX_TAPS 128

/* Whether the kernel has the code to park planes and runs. */
#define AW_PARKS_RUNS(staging)                                                                     \
    ((staging) != AW_STAGE_PIXEL_BOXES && (staging) != AW_STAGE_TURNED_BOXES)

/* Whether it has the registers to store a split's sums. */
#define AW_SPLITS(staging) ((staging) != AW_STAGE_TURNED_BOXES && !AW_PICKS(staging))

/* Planes of any size are aligned alike in every eighth channel, so a box takes those of one
 * remainder. Each pair of boxes starts some pixels earlier than the one before, for other banks. */
#define AW_PLANE_BOXES 8
#define AW_PLANE_LEAD(box) ((box) / 2 * 16)

/* The outputs with one remainder by the stride, as in gather.h. */
typedef struct aw_phase {
    int out_start[3], outputs[3];
    int first_slab, end_slab, first_tap, bundles;
} aw_phase;

/* Taps that one staged patch of the input feeds. */
typedef struct aw_slab {
    int origin[3]; /* the input position in slot 0, for output 0 */
    int first_tap, end_tap;
} aw_slab;

/* A phase's taps form a loop, in bundles that each fill a stage of weights. */
typedef struct aw_tap {
    unsigned shift;          /* bytes */
    unsigned index : 8;      /* in the filter */
    unsigned next : 8;       /* in this table */
    unsigned bundled : 8;    /* taps from this one to the end of its bundle */
    unsigned ends_patch : 8; /* that bundle is its slab's last */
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
 * stacked, a patch runs on from one into the next, and they share their rows of padding.
 *
 * A patch that is picked from stays as it lands, [row][channel][pixel]. Its slots only number the
 * outputs, so they have no border. */
typedef struct aw_patch_args {
    int width, height;
    aw_divisor pitch, period, depths;
    int stacked;
    int layers, layer_pitch; /* turned pixels go to the layer of their remainder by the stride */
    int block_start[AW_MAX_BLOCKS]; /* slots */
    int group_step;                 /* slots between a block's groups of 8 */

    int rows, boxes, box_width, box_rows; /* the bulk copies that fill it */
    aw_divisor boxes_across, box_groups;  /* the latter of 8 pixels, in a row of a box */
} aw_patch_args;

/* A panel of a parked tile is made of lines. */
#define AW_PARK_CHANNEL_BOXES 0 /* [pixel][column]: a box's width of one row */
#define AW_PARK_PIXEL_BOXES 1   /* the same as [column][pixel] */
#define AW_PARK_CELL_BOXES 2    /* the same, with the cells of the stride spread over rows */
#define AW_PARK_PLANES 3        /* [column][pixel]: one sample, just as it will lie in the output */
#define AW_PARK_RUNS 4 /* [column][pixel], each column as far from a chunk as in the output */

typedef struct aw_park_args {
    int form;
    int boxes; /* one for each line, or one for all */
    aw_divisor boxes_across, box_width;
    int pixel_bytes, column_bytes, line_bytes, panel_bytes;
    int step[3];         /* of the output's map, between a tile's outputs */
    int pair_offsets[4]; /* with cells: of the even ones among 8 columns */
    unsigned swizzle_mask;
} aw_park_args;

/* The uses of shared memory. */
typedef struct aw_gather_memory {
    aw_ring_args inputs, weights;
    aw_ring_args landing; /* boxes that wait to be turned */
    aw_ring_args parked;  /* panels that wait to be stored, or no stages */
    int bundle;           /* taps in a stage of weights */
    int resident;         /* the ring holds all the weights that a block ever needs */
    int store_offset, buffer_bytes, spare_offset;
} aw_gather_memory;

typedef struct aw_gather_args {
    aw_tensor_map input_map, weight_map, output_map;
    aw_gather_memory memory;
    aw_word_source input_words; /* in place of input_map */

    unsigned long long input_form, weight_form;
    int store, vector; /* the latter in elements, where a lane's store is no chunk */

    /* The digits of a tile's number, lowest first; what is left counts tiles of rows. */
    unsigned tiles, blocks;
    aw_divisor column_tiles, groups, splits, phases, strips;
    aw_divisor places_per_turn; /* of the order of the phases; a place is one tile of pixels */

    int batch, in_channels, out_channels; /* of one group */
    int channels_per_split;
    int in_step[3], out_step[3];
    int step_shift; /* of in_step[2], where boxes are turned */

    /* 2^cell_shift neighbouring columns are one channel's positions in a cell of the stride. */
    int cell_shift;
    long long cell_offsets[8];

    aw_epilogue_args epilogue; /* with splits, its strides are those of the partial sums */
    float *partials;
    long long partials_pitch;

    aw_patch_args patch;
    aw_park_args park;
    aw_tap_tables tables;
} aw_gather_args;

#endif
