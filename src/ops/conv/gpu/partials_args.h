/* The arguments of partials.cu. */
#ifndef AW_OPS_CONV_GPU_PARTIALS_ARGS_H
#define AW_OPS_CONV_GPU_PARTIALS_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/divide_args.h"

#define AW_PARTIALS_THREADS 256

typedef struct aw_partials_args {
    aw_epilogue_args epilogue;
    const void *partials;
    long long elements; /* of the result */
    long long pitch;    /* between splits */
    aw_divisor64 channels, space[3];
    int splits;
    int team_shift; /* 2^team_shift threads share the splits of one run */
    int chunked;    /* a run is an aligned chunk of the result */
} aw_partials_args;

#endif
