/* The arguments of fused.cu, which takes one sample. */
#ifndef AW_OPS_CONV_HOPPER_FUSED_FUSED_ARGS_H
#define AW_OPS_CONV_HOPPER_FUSED_FUSED_ARGS_H

#include "ops/conv/hopper/gather_args.h"

#define AW_FUSED_THREADS 512
#define AW_PREPARING_WAVES 3
#define AW_DRAINING_WAVES 4

/* A parked row holds a pixel's columns, and a chunk more to spread the rows over the banks. */
#define AW_DRAINED_PITCH(columns) ((columns)*2 + 16)

/* Moments are taken of this many neighbouring channels together, a quad. */
#define AW_QUAD 4

/* The lanes of a block that measure each quad. Each writes a part of its own. */
#define AW_QUAD_LANES(columns) (AW_DRAINING_WAVES * 256 / (columns))

typedef struct aw_fused_conv_args {
    /* Its `landing` ring has only barriers, for patches that wait to be prepared. Its `parked` ring
     * has a stage for each warpgroup. */
    aw_gather_args gather;

    int prepares; /* the input is normalised or activated */
    int in_height, in_width, input_activation;
    const float *coefficients; /* as in norm.h, or NULL */
    long long coefficient_plane;

    float *moments; /* [parts, quads, 3], or NULL */
    long long part_pitch;
} aw_fused_conv_args;

#endif
