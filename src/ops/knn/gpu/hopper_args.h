/* The arguments of Hopper's screening kernel, and the layout of its shared memory. */
#ifndef AW_OPS_KNN_GPU_HOPPER_ARGS_H
#define AW_OPS_KNN_GPU_HOPPER_ARGS_H

#include "ops/knn/gpu/gpu_args.h"

/* Four warpgroups multiply 64 queries each, and one more wave fetches. */
#define AW_KNN_HOPPER_QUERIES 256
#define AW_KNN_HOPPER_THREADS (4 * 128 + 32)

/* The elements of each vector in a stage: 128 bytes, which is the swizzle's width. */
#define AW_KNN_HOPPER_DEPTH 64
#define AW_KNN_HOPPER_STAGES 4

/* Each stage's queries, rows and bounds; the counts; the barriers; and room to align it all. */
#define AW_KNN_HOPPER_SHARED_BYTES                                                                 \
    (AW_KNN_HOPPER_STAGES *                                                                        \
         ((AW_KNN_HOPPER_QUERIES + AW_KNN_TILE_ROWS) * 128 + 4 * AW_KNN_TILE_ROWS + 16) +          \
     4 * AW_KNN_HOPPER_QUERIES + 1024)

typedef struct aw_knn_tensor_map {
    unsigned long long opaque[16];
} __attribute__((aligned(64))) aw_knn_tensor_map;

typedef struct aw_knn_hopper_args {
    aw_knn_screen_args screen;
    aw_knn_tensor_map rows, queries, bounds;
} aw_knn_hopper_args;

#endif
