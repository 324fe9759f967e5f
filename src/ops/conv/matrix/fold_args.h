/* The arguments of fold.cu. */
#ifndef AW_OPS_CONV_MATRIX_FOLD_ARGS_H
#define AW_OPS_CONV_MATRIX_FOLD_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "ops/conv/matrix/padding_args.h"
#include "tile/divide_args.h"

#define AW_FOLD_THREADS 256

typedef struct aw_fold_args {
    aw_epilogue_args epilogue;
    const void *padded; /* at x's element 0 */
    aw_strides padded_strides;
    aw_divisor inner_channels, space[3], outer_channels; /* one count of channels is 1 */
    aw_fold fold[3];
    unsigned elements;
} aw_fold_args;

#endif
