/* The arguments of the step that folds a filter. The result is dense: [groups, input channels,
 * taps, output channels]. */
#ifndef AW_OPS_CONV_FUSION_UPSAMPLE_ARGS_H
#define AW_OPS_CONV_FUSION_UPSAMPLE_ARGS_H

#include "tile/divide_args.h"

typedef struct aw_upsample_fold_args {
    const void *w;
    void *folded;
    long long elements;
    aw_divisor64 outputs, taps[3], inputs; /* of the result; an absent axis has one tap */
    long long filter[3];
    long long output_stride, input_stride, tap_stride[3]; /* w's */
    int dtype;
} aw_upsample_fold_args;

#endif
