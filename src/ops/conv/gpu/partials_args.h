/* The arguments of partials.cu. */
#ifndef AW_OPS_CONV_GPU_PARTIALS_ARGS_H
#define AW_OPS_CONV_GPU_PARTIALS_ARGS_H

#include "ops/conv/gpu/epilogue_args.h"
#include "tile/divide_args.h"

#define AW_PARTIALS_THREADS 256
#define AW_PARTIALS_SHARED_BYTES (AW_PARTIALS_THREADS * (9 * 4 + 16))

/* A pixel is a place on all axes of the result but the channels. */
typedef struct aw_partials_args {
    aw_epilogue_args epilogue;
    const void *partials;
    long long pitch; /* between splits */
    unsigned pixels, channels;
    aw_divisor space[3];
    aw_divisor tile_pixels, tile_runs, tiles_across;
    aw_divisor tile_channels;
    int splits;
    int team_shift;   /* 2^team_shift threads share the splits of one run */
    int chunked;      /* a run is an aligned chunk of the result */
    int along_pixels; /* neighbouring pixels are closer in the result than neighbouring channels */
} aw_partials_args;

#endif
