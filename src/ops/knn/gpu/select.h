/* The steps that the GPU's solvers share: measuring rows, and merging lists down to one. */
#ifndef AW_OPS_KNN_GPU_SELECT_H
#define AW_OPS_KNN_GPU_SELECT_H

#include "ops/knn/gpu/gpu_args.h"
#include "ops/knn/knn.h"

/* Adds the steps of one batch of queries after another. */
typedef struct aw_knn_builder {
    aw_program *program; /* NULL, to learn the workspace alone */
    const aw_spec *spec;
    const aw_device_info *device;
    int64_t first_query, queries;
    int64_t used, peak; /* bytes of the workspace. Lowering `used` gives some back */
    bool whole;         /* queries are not cut into parts, to save workspace */
} aw_knn_builder;

aw_place aw_knn_reserve(aw_knn_builder *builder, int64_t bytes);
aw_status aw_knn_add_step(const aw_knn_builder *builder, const aw_step *step);

/* Where each query's best k go. With no slot, that is the search's outputs. */
typedef struct aw_knn_lists {
    aw_place place;
    int64_t pitch; /* entries between queries */
} aw_knn_lists;

/* Each query has `size` entries. */
aw_status aw_knn_add_merge(aw_knn_builder *builder, aw_place from, int64_t size, aw_knn_lists to);

/* What there is to measure: a slab's rows, or with segments its candidates. */
typedef struct aw_knn_measured {
    aw_knn_slab slab;
    aw_knn_candidates candidates;
    aw_place positions, counts;
} aw_knn_measured;

aw_status aw_knn_add_measure(aw_knn_builder *builder, const aw_knn_measured *rows, aw_knn_lists to);

/* Adds a batch's steps. */
typedef aw_status (*aw_knn_batch_fn)(aw_knn_builder *builder, const void *context);

/* The most queries in a batch whose workspace is within `bytes`, and at least 1. The batches come
 * out even. */
int64_t aw_knn_batch_size(const aw_knn_builder *builder, int64_t bytes, aw_knn_batch_fn add,
                          const void *context);

/* Adds every batch, and then takes the workspace from the program. */
aw_status aw_knn_add_batches(aw_knn_builder *builder, int64_t size, aw_knn_batch_fn add,
                             const void *context);

/* An estimate for measuring so many rows for each query, and selecting among them. */
double aw_knn_measure_microseconds(const aw_knn_search *search, const aw_device_info *device,
                                   double rows);

aw_status aw_knn_select_kernels(aw_kernel_visitor visit, void *context);

#endif
