/* The arguments of group norm's kernels. Strides are x's, y's and then dy's, which only batch
 * norm's gradient has.
 *
 * A track is one run at every position: AW_RUN neighbouring channels, or one channel. In the latter
 * case a run may be AW_RUN neighbouring positions. A block takes one sample, a slab of `teams`
 * tracks and a part of the positions, which the `members` of each team share.
 */
#ifndef AW_OPS_NORM_GPU_ARGS_H
#define AW_OPS_NORM_GPU_ARGS_H

#include "ops/common/walk_args.h"

/* The runs that a thread has in flight. */
#define AW_NORM_LOADS 4

#define AW_SWEEP_TENSORS 3

typedef struct aw_norm_sweep_args {
    const void *x, *dy;
    void *y;
    float *moments;            /* [parts, samples, tracks, the width of a run, 3] */
    const float *coefficients; /* as norm.h has them */
    aw_walk positions;
    long long samples, channels, tracks, sample_stride[AW_SWEEP_TENSORS],
        track_stride[AW_SWEEP_TENSORS];
    aw_divisor64 slabs, parts;
    aw_divisor teams;
    int members;
    int across_channels; /* a run's elements are different channels */
    int activation;
    float leaky_slope;
} aw_norm_sweep_args;

typedef struct aw_norm_affine {
    const void *base;
    long long stride;
    int dtype;
} aw_norm_affine;

/* A block takes one group of one sample. */
typedef struct aw_norm_merge_args {
    const float *moments;             /* [parts, samples * groups, triples, 3] */
    float *statistics, *coefficients; /* one of the two is written */
    aw_norm_affine weight, bias;
    long long parts, blocks, group_channels;
    aw_divisor64 triples, groups;
    float epsilon;
} aw_norm_merge_args;

#endif
