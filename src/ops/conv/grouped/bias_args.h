/* The arguments of bias.cu. */
#ifndef AW_OPS_CONV_GROUPED_BIAS_ARGS_H
#define AW_OPS_CONV_GROUPED_BIAS_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "ops/conv/grouped/team_args.h"

#define AW_BIAS_AXES 4
#define AW_BIAS_LOADS 8 /* that a thread has in flight */

/* What one load reads. */
enum { AW_BIAS_ELEMENT, AW_BIAS_CHANNEL_CHUNK, AW_BIAS_POSITION_CHUNK, AW_BIAS_PARTIAL_SUM };

typedef struct aw_bias_args {
    aw_epilogue_args epilogue;
    const void *input;
    void *partials; /* [split][channel]; NULL where this step finishes the sums */
    long long channels, channel_stride;
    long long positions; /* loads for one channel */
    int load, splits;
    aw_teams teams;
    /* The axes to sum over, innermost first; the last of them needs no size. */
    int rank;
    aw_divisor64 size[AW_BIAS_AXES - 1];
    long long stride[AW_BIAS_AXES];
} aw_bias_args;

#endif
