/* The definition of a step of k-means, on a trial's data. */
#include "ops/common/reference.h"

#include "base/memory.h"
#include "ops/kmeans/kmeans.h"

#include <math.h>

typedef struct trial {
    const aw_problem *problem;
    uint64_t seed;
    aw_metric metric;
    int64_t points, dimension, clusters;
} trial;

/* The distance, negated where a greater one is nearer. */
static float farness(const trial *all, int64_t point, int64_t cluster) {
    float distance =
        aw_knn_reference_distance(all->problem, all->seed, all->metric, AW_KMEANS_POINTS, point,
                                  AW_KMEANS_CENTROIDS, cluster);
    return all->metric == AW_L2 ? distance : -distance;
}

/* The first cluster that a point prefers to this one, or else this one. */
static int64_t find_better(const trial *all, int64_t point, int64_t cluster, int64_t from) {
    float own = farness(all, point, cluster);
    for (int64_t other = from; other < all->clusters; other++) {
        float theirs = farness(all, point, other);
        if (theirs < own || (theirs == own && other < cluster))
            return other;
    }
    return cluster;
}

static int64_t nearest(const trial *all, int64_t point) {
    int64_t cluster = 0;
    for (int64_t next; (next = find_better(all, point, cluster, cluster + 1)) != cluster;)
        cluster = next;
    return cluster;
}

static double input(const trial *all, int operand, int64_t row, int64_t at) {
    return aw_reference_input(all->problem, all->seed, operand, (int64_t[]){row, at});
}

static int64_t sum_members(const trial *all, int64_t cluster, double *sums) {
    int64_t count = 0;
    for (int64_t point = 0; point < all->points; point++) {
        if (find_better(all, point, cluster, 0) != cluster)
            continue;
        count++;
        for (int64_t at = 0; sums && at < all->dimension; at++)
            sums[at] += input(all, AW_KMEANS_POINTS, point, at);
    }
    return count;
}

static aw_expected mean_of(const trial *all, const int64_t *index) {
    double *sums = aw_host_new((size_t)all->dimension * sizeof *sums), square = 0;
    if (!sums)
        return (aw_expected){.lacked_memory = true};
    int64_t count = sum_members(all, index[0], sums);
    for (int64_t at = 0; at < all->dimension; at++)
        square += sums[at] * sums[at];
    double divisor = all->metric == AW_L2 || square == 0 ? (double)count : sqrt(square);
    double mean =
        count ? sums[index[1]] / divisor : input(all, AW_KMEANS_CENTROIDS, index[0], index[1]);
    aw_host_free(sums);
    return (aw_expected){mean};
}

aw_expected aw_kmeans_reference(const aw_problem *problem, uint64_t seed, int output,
                                const int64_t *index) {
    const int64_t *shape = problem->operands[AW_KMEANS_POINTS].tensor.shape;
    trial all = {problem,  seed,     aw_spec_of(problem)->desc.kmeans.metric,
                 shape[0], shape[1], problem->operands[AW_KMEANS_CENTROIDS].tensor.shape[0]};
    if (output == AW_KMEANS_MEANS)
        return mean_of(&all, index);
    if (output == AW_KMEANS_COUNTS)
        return (aw_expected){(double)sum_members(&all, index[0], NULL)};
    int64_t cluster = nearest(&all, index[0]);
    if (output == AW_KMEANS_ASSIGNMENTS)
        return (aw_expected){(double)cluster};
    return (aw_expected){(all.metric == AW_L2 ? 1 : -1) * farness(&all, index[0], cluster)};
}
