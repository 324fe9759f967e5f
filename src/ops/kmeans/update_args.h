/* What turns assignments into means, on any device. */
#ifndef AW_OPS_KMEANS_UPDATE_ARGS_H
#define AW_OPS_KMEANS_UPDATE_ARGS_H

#include "ops/knn/search_args.h"

typedef struct aw_kmeans_update {
    aw_knn_vectors points;
    const float *centroids;
    const long long *assignments;
    float *means;
    long long *counts;
    long long clusters;
    int spherical;
} aw_kmeans_update;

/* On a GPU, the points are cut into parts, and each cluster has a list of its points in each. */
typedef struct aw_kmeans_args {
    aw_kmeans_update update;
    int *lasts;    /* [parts, clusters]: a list's last point, or -1 */
    int *previous; /* [points]: the one before it in its list, or -1 */
    int parts, part_points;
    int width, stripes; /* a block sums one of so many stripes, each `width` elements wide */
} aw_kmeans_args;

#endif
