/* K-means by Lloyd's method: one step as an operator, and the whole of a training on top of it. */
#ifndef ANYWAVE_KMEANS_H
#define ANYWAVE_KMEANS_H

#include <anywave/knn.h>

/* All but the points are dense. */
typedef enum aw_kmeans_operand {
    AW_KMEANS_POINTS = 0,      /* [points, dimension], of any type that exact search takes */
    AW_KMEANS_CENTROIDS = 1,   /* f32 [clusters, dimension] */
    AW_KMEANS_MEANS = 2,       /* written: the next centroids. An empty cluster keeps its own */
    AW_KMEANS_COUNTS = 3,      /* written: i64 [clusters] */
    AW_KMEANS_ASSIGNMENTS = 4, /* written: i64 [points], as exact search finds them; -1 for none */
    AW_KMEANS_DISTANCES = 5,   /* written: f32 [points], to the centroids that were given */
} aw_kmeans_operand;

#define AW_KMEANS_OPERANDS 6

typedef struct aw_kmeans_desc {
    size_t size;
    aw_metric metric; /* with any but AW_L2, centroids are scaled to a length of 1 */
} aw_kmeans_desc;

/* Checks a step, as aw_conv_problem does. `tensors` is indexed by aw_kmeans_operand. */
AW_API aw_status aw_kmeans_problem(const aw_kmeans_desc *kmeans,
                                   const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                   aw_problem **problem);

/* Queues a step in one call, as aw_conv does. */
AW_API aw_status aw_kmeans_step(aw_stream *stream, const aw_kmeans_desc *kmeans,
                                const aw_tensor_desc *const *tensors, const void *const *operands,
                                int32_t operand_count);

typedef struct aw_kmeans_training {
    size_t size;
    int64_t clusters;
    int32_t iterations; /* the most; 0 means 25. It stops once no centroid moves */
    /* Beyond so many points for each cluster, a random sample is used. 0 means 256, and a negative
     * number means no limit. */
    int32_t points_per_cluster;
    uint64_t seed;
    bool resume;                 /* start from `centroids`, and not from random points */
    aw_knn_progress_fn progress; /* optional */
    void *context;
} aw_kmeans_training;

/* Trains on the stream's device, and returns when that is done. `points` and `centroids`, which is
 * dense f32 [clusters, dimension], are in host memory. An empty cluster starts again from a point.
 * `error` may be NULL; it gets the mean of the last step's distances. Fewer points than clusters, a
 * NaN, an infinity and distances beyond f32's range are AW_INVALID. */
AW_API aw_status aw_kmeans_train(aw_stream *stream, const aw_kmeans_desc *kmeans,
                                 const aw_kmeans_training *training, const aw_tensor_desc *tensor,
                                 const void *points, float *centroids, double *error);

#endif
