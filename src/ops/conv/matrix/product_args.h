/* What all the matrix kernels are told: how blocks cover the product, and where its sums go.
 *
 * In each group and phase, the product has `rows` x `columns` sums. A column is always a channel of
 * the output, or a filter of the weight gradient.
 */
#ifndef AW_OPS_CONV_MATRIX_PRODUCT_ARGS_H
#define AW_OPS_CONV_MATRIX_PRODUCT_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/divide_args.h"

/* Sums of more terms than this would round too often for the accuracy promise. */
#define AW_LONGEST_CHAIN 131072

typedef struct aw_product_args {
    aw_epilogue_args epilogue; /* with `partial`, its output is the partial sums */
    long long blocks, grid_width;
    aw_divisor64 column_tiles, phases, groups, row_tiles,
        splits; /* a block's digits, fastest first */
    long long rows, columns;
    long long column_stride, residual_column_stride, split_stride;
    int partial;    /* store the accumulators as they are */
    int along_rows; /* neighbouring rows are closer in the output than neighbouring columns */
    int chunked;    /* that way, the output and the residual are aligned chunks */
} aw_product_args;

/* Strides count chunks for the kernels that load chunks, and otherwise elements. */
typedef struct aw_factor_args {
    const void *base;
    long long group, outer, channel, space[3];
} aw_factor_args;

#endif
