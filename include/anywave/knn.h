/* Exact search: for each query, the k nearest rows of a base.
 *
 * The answer is that of direct f32 arithmetic, and has the same bits on every device, with every
 * solver and in every batch. Results are sorted, nearest first; of equal ones, the lower row comes
 * first. A row whose distance is NaN, or infinitely far, is never returned. Where fewer than k rows
 * remain, the rest have the id -1 and the distance FLT_MAX (for AW_L2) or -FLT_MAX.
 */
#ifndef ANYWAVE_KNN_H
#define ANYWAVE_KNN_H

#include <anywave/plan.h>

typedef enum aw_metric {
    AW_L2 = 0,            /* the squared distance, ascending */
    AW_INNER_PRODUCT = 1, /* descending */
    AW_COSINE = 2,        /* the similarity, descending; 0 for a vector of zeros */
} aw_metric;

/* Vectors are f32, f16, bf16, i8 or u8, with any strides. The two types need not be the same. */
typedef enum aw_knn_operand {
    AW_KNN_BASE = 0,      /* [rows, dimension], below 2^31 rows */
    AW_KNN_QUERIES = 1,   /* [queries, dimension] */
    AW_KNN_DISTANCES = 2, /* written: f32 [queries, k], with k at most that of top-k, 65,536 */
    AW_KNN_IDS = 3,       /* written: i64 [queries, k] */
    /* Optional, dense i64 [rows]: each row's id, in place of its number. A negative one hides the
     * row. */
    AW_KNN_LABELS = 4,
    /* Optional, dense u8 [bytes]: an id may be returned only if bit id % 8 of byte id / 8 exists
     * and is set. */
    AW_KNN_FILTER = 5,
} aw_knn_operand;

#define AW_KNN_OPERANDS 6

typedef struct aw_knn_desc {
    size_t size;
    aw_metric metric;
    int64_t first_id; /* added to each id that is found, after the filter; below 2^31 */
} aw_knn_desc;

/* Checks a search, as aw_conv_problem does. `tensors` is indexed by aw_knn_operand. */
AW_API aw_status aw_knn_problem(const aw_knn_desc *knn, const aw_tensor_desc *const *tensors,
                                int32_t tensor_count, aw_problem **problem);

/* Queues a search in one call, as aw_conv does. */
AW_API aw_status aw_knn(aw_stream *stream, const aw_knn_desc *knn,
                        const aw_tensor_desc *const *tensors, const void *const *operands,
                        int32_t operand_count);

/* Hears how much of the work is done, from 0 to 1. A status other than AW_OK stops the work, and
 * becomes its result. */
typedef aw_status (*aw_knn_progress_fn)(void *context, double done);

typedef struct aw_knn_streaming {
    size_t size;
    size_t memory_limit;         /* on the device; 0 means a quarter of its memory, up to 4 GiB */
    aw_knn_progress_fn progress; /* optional */
    void *context;
} aw_knn_streaming;

/* The same search with every operand in host memory, and any number of rows. The base passes
 * through the device in slabs, so it may be larger than the device's memory, and may be a mapped
 * file. Returns when the results are written. `streaming` may be NULL. */
AW_API aw_status aw_knn_streamed(aw_stream *stream, const aw_knn_desc *knn,
                                 const aw_tensor_desc *const *tensors, const void *const *operands,
                                 int32_t operand_count, const aw_knn_streaming *streaming);

#endif
