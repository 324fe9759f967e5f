/* The arguments of relayout.cu. */
#ifndef AW_OPS_CONV_HOPPER_RELAYOUT_ARGS_H
#define AW_OPS_CONV_HOPPER_RELAYOUT_ARGS_H

#include "tile/divide_args.h"

#define AW_RELAYOUT_THREADS 256
#define AW_RELAYOUT_DIGITS 8
#define AW_FOLDED_CHANNELS 64 /* the most, after folding */
#define AW_FOLDED_ROWS 4      /* of one thread */

/* Neighbouring threads that share a position and take a chunk of its channels each. Two at least,
 * because writing half of a 32-byte sector is slow. */
#define AW_RELAYOUT_SHARERS(pixels) ((pixels) > 2 ? (pixels) : 2)

/* A digit of a thread's number, and what each unit of it adds. */
typedef struct aw_relayout_digit {
    aw_divisor extent;
    int position[3], channel; /* in the source */
    int to;                   /* elements of the copy */
    long long from;           /* elements of the source, along its other axes */
} aw_relayout_digit;

typedef struct aw_relayout_axis {
    int origin, size, pad_mode;
    long long stride;
} aw_relayout_axis;

/* Where a folded channel comes from, relative to the corner of its cell. */
typedef struct aw_cell_member {
    int offset;
    short y, x;
} aw_cell_member;

typedef struct aw_relayout_args {
    const void *from;
    void *to;
    unsigned items;
    int channels, pitch; /* the channels that are read, and those of a pixel that is written */
    int digit_count;
    int overlaps; /* the step before is an unrelated copy, so the two may run together */
    long long channel_stride;
    aw_relayout_axis axes[3];
    aw_relayout_digit digits[AW_RELAYOUT_DIGITS]; /* lowest first */
    int fold_height, end_of_rows;                 /* in the source */
    int row_pitch;
    aw_cell_member members[AW_FOLDED_CHANNELS];
} aw_relayout_args;

#endif
