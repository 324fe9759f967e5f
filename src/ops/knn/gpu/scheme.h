/* Screening on a GPU. For each batch of queries and each slab of the base:
 *
 *     pack      both into the frame of bounds_args.h, as f16
 *     sample    multiply a share of the slab, keeping the best lower bound in each group of rows
 *     merge     the k-th best of those gives a threshold
 *     collect   multiply all of it, listing the rows whose upper bound passes
 *     measure   those rows directly, and keep the best k
 */
#ifndef AW_OPS_KNN_GPU_SCHEME_H
#define AW_OPS_KNN_GPU_SCHEME_H

#include "ops/knn/gpu/select.h"

/* A kernel that samples or collects, on one device. */
typedef struct aw_knn_multiplier {
    const char *file, *entry;
    bool bulk_copies; /* it takes aw_knn_hopper_args */
    int tile_queries, stage_depth, threads, shared_bytes;
    int blocks;                      /* on a processor at a time */
    double products_per_microsecond; /* of a processor, as it reaches them */
} aw_knn_multiplier;

typedef struct aw_knn_scheme {
    aw_knn_multiplier multiplier;
    int64_t sample;           /* one tile in so many is sampled */
    int64_t bytes;            /* the workspace to keep within */
    int64_t depth;            /* the dimension, padded */
    int64_t slabs, slab_rows; /* the last slab may have fewer */
} aw_knn_scheme;

/* How one pass cuts its tiles. */
typedef struct aw_knn_pass {
    int64_t tiles, segments, segment_tiles;
    double microseconds;
} aw_knn_pass;

aw_knn_pass aw_knn_pass_of(const aw_knn_scheme *scheme, const aw_knn_builder *builder, int64_t rows,
                           bool collects);

aw_kernel_spec aw_knn_screen_kernel(const aw_knn_multiplier *multiplier, bool collects);
extern const aw_kernel_spec aw_knn_survey_kernel, aw_knn_pack_kernel;

/* The queries in each batch. */
int64_t aw_knn_scheme_batch(const aw_knn_scheme *scheme, const aw_knn_builder *builder);

aw_status aw_knn_scheme_build(const aw_knn_scheme *scheme, aw_knn_builder *builder);

#endif
