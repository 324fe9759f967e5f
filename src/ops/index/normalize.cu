/* A thread for each vector. */
#include "ops/index/pages.cuh"

#define NORMALIZE_STEP DEVICE
#include "ops/index/normalize_args.h"

KERNEL(THREADS, 1) index_normalize(const aw_normalize_args args) {
    if (grid_thread() < args.count)
        normalize_row(&args, grid_thread());
}
