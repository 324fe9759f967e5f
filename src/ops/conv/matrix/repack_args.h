/* The arguments of repack.cu. */
#ifndef AW_OPS_CONV_MATRIX_REPACK_ARGS_H
#define AW_OPS_CONV_MATRIX_REPACK_ARGS_H

#include "tile/divide_args.h"

#define AW_REPACK_AXES 5
#define AW_REPACK_PIXELS 256 /* of a block, a thread for each */
#define AW_REPACK_CHUNKS 4   /* of each of those pixels */

typedef struct aw_repack_axis {
    aw_divisor extent; /* with the padding */
    int size, pad_low, pad_mode;
    long long stride;
} aw_repack_axis;

typedef struct aw_repack_args {
    void *to;
    const void *from;
    aw_repack_axis axis[AW_REPACK_AXES]; /* outermost first */
    long long channel_stride;
    aw_divisor channel_blocks;
    int pixels, channels, pixel_chunks;
} aw_repack_args;

#endif
