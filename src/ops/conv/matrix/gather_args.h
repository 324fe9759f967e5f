/* The arguments of the forward pass and the data gradient, in the terms of ops/conv/gather.h. */
#ifndef AW_OPS_CONV_MATRIX_GATHER_ARGS_H
#define AW_OPS_CONV_MATRIX_GATHER_ARGS_H

#include "ops/conv/matrix/padding_args.h"
#include "ops/conv/matrix/product_args.h"

/* Output o and tap t of phase 0 read position o * in_step + in_start + t * tap_step. gather.cuh
 * derives the other phases. */
typedef struct aw_gather_axis_args {
    aw_divisor64 outputs; /* of the longest phase */
    aw_divisor64 taps[2]; /* of the first `long_phases` phases, and of the others */
    aw_divisor64 phases, period;
    aw_divisor64 tap_step;
    aw_divisor64
        spacing; /* a stride that is not split into phases: only its multiples are inputs */
    long long in_size, out_size, in_start;
    long long w_step, w_phase_step;
    int in_step, dilation, origin, long_phases;
    int source_mode;             /* a forward pass's aw_pad_mode */
    int range_shift, range_bits; /* see gather_chunks.cu */
    aw_fold fold;
} aw_gather_axis_args;

typedef struct aw_gather_args {
    aw_product_args product;
    aw_factor_args input, weights; /* the weights' outer axis is the columns */
    aw_gather_axis_args axis[3];
    aw_divisor64 tap_chunks; /* that one tap's channels fill */
    long long channels;
    int weights_chunked;
} aw_gather_args;

#endif
