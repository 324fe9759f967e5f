/* The arguments of the steps that work on each channel: prepare and conclude. */
#ifndef AW_OPS_BATCH_NORM_CHANNEL_ARGS_H
#define AW_OPS_BATCH_NORM_CHANNEL_ARGS_H

#include "tile/divide_args.h"

/* The operands from AW_BATCH_NORM_WEIGHT on. */
enum {
    AW_WEIGHTS,
    AW_BIASES,
    AW_RUNNING_MEANS,
    AW_RUNNING_VARIANCES,
    AW_SAVED_MEANS,
    AW_SAVED_SCALES,
    AW_DWEIGHTS,
    AW_DBIASES,
    AW_CHANNEL_VECTORS
};

/* The planes of the coefficients, of which the first three are those of norm.h. */
enum { AW_MEANS, AW_GAINS, AW_SHIFTS, AW_SLOPES, AW_SCALES, AW_COEFFICIENTS };

typedef struct aw_channel_vector {
    void *base; /* NULL where it is absent */
    long long stride;
    int dtype;
} aw_channel_vector;

typedef struct aw_channel_args {
    aw_channel_vector vector[AW_CHANNEL_VECTORS];
    float *partials;     /* [parts, channels, `each`, 3 moments or 2 sums] */
    float *coefficients; /* [AW_COEFFICIENTS, channels, copies] */
    long long channels, parts, copies;
    aw_divisor64 each;
    int pass, measured, concludes;
    int members; /* of the team that takes a channel on a GPU: a power of two */
    float epsilon, momentum;
    float inverse_count, unbiasing; /* of a channel's elements: 1 / n, and n / (n - 1) */
} aw_channel_args;

#endif
