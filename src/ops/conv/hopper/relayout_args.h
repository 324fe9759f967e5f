/* The arguments of relayout.cu. */
#ifndef AW_OPS_CONV_HOPPER_RELAYOUT_ARGS_H
#define AW_OPS_CONV_HOPPER_RELAYOUT_ARGS_H

#include "tile/divide_args.h"

#define AW_RELAYOUT_THREADS 256
#define AW_RELAYOUT_AXES 6

/* Neighbouring threads that share a position and take a chunk of its channels each. */
#define AW_RELAYOUT_SHARERS(pixels) ((pixels) > 2 ? (pixels) : 2)

/* Index i along it reads position i * step + origin of `size`, and writes position i. */
typedef struct aw_relayout_axis {
    aw_divisor extent;
    int step, origin, size, pad_mode;
    int channel_step; /* on the axis that counts channels */
    long long from_stride, to_stride;
} aw_relayout_axis;

typedef struct aw_relayout_args {
    const void *from;
    void *to;
    unsigned items;
    int channels, pitch; /* the channels that are read, and those of a pixel that is written */
    long long channel_stride;
    aw_divisor unfolded_channels, fold_width; /* with FOLD, whose first two axes are x and y */
    aw_relayout_axis axes[AW_RELAYOUT_AXES];  /* the one that threads vary fastest first */
} aw_relayout_args;

#endif
