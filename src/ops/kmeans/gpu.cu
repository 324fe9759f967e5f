/* Means without floating-point atomics. STAGE 0 links each cluster's points into lists, 1 walks
 * those and adds the points up in f64, in a fixed order, and 2 gives the means a length of 1. */
#include "ops/common/walk_args.h"
#include "ops/knn/distance.cuh"

#include "ops/kmeans/update_args.h"

#define THREADS AW_PASS_THREADS

DEVICE void link_points(const aw_kmeans_args *args, i64 part) {
    const aw_kmeans_update *update = &args->update;
    int *lasts = args->lasts + part * update->clusters, *clusters = (int *)shared_memory();
    for (i64 cluster = thread_id(); cluster < update->clusters; cluster += THREADS)
        lasts[cluster] = -1;
    i64 end = MIN((part + 1) * args->part_points, update->points.count);
    ROLLED for (i64 first = part * args->part_points; first < end; first += THREADS) {
        i64 point = first + thread_id();
        int own = point < end ? (int)update->assignments[point] : -1, before = -1, last = 0;
        clusters[thread_id()] = own;
        barrier();
        _Pragma("unroll 8") for (int other = 0; other < THREADS; other++) {
            last = clusters[other] == own ? other : last;
            before = clusters[other] == own && other < thread_id() ? other : before;
        }
        if (own >= 0)
            args->previous[point] = before < 0 ? lasts[own] : (int)first + before;
        barrier();
        if (own >= 0 && last == thread_id())
            lasts[own] = (int)point;
    }
}

/* The sum over the threads that are a multiple of `width` apart. */
DEVICE double sum_across(double own, int width) {
    double *shares = (double *)shared_memory();
    barrier();
    shares[thread_id()] = own;
    ROLLED for (int half = THREADS / 2; half >= width; half /= 2) {
        barrier();
        if (thread_id() < half)
            shares[thread_id()] += shares[thread_id() + half];
    }
    barrier();
    return shares[thread_id() % width];
}

DEVICE void find_means(const aw_kmeans_args *args, i64 cluster, i64 stripe) {
    const aw_kmeans_update *update = &args->update;
    const aw_knn_vectors *points = &update->points;
    i64 at = MIN(stripe * args->width + thread_id() % args->width, points->dimension - 1);
    double sum = 0;
    int found = 0;
    for (int part = thread_id() / args->width; part < args->parts; part += THREADS / args->width)
        for (int point = args->lasts[part * update->clusters + cluster]; point >= 0; found++) {
            int next = args->previous[point];
            sum += vector_element(points, points->at + point * points->pitch, at);
            point = next;
        }
    sum = sum_across(sum, args->width);
    double count = sum_across(found, args->width);
    i64 place = cluster * points->dimension + at;
    if (at == stripe * args->width + thread_id() && thread_id() < args->width)
        update->means[place] = count ? (float)(sum / count) : update->centroids[place];
    if (stripe == 0 && thread_id() == 0)
        update->counts[cluster] = (i64)count;
}

DEVICE void normalize(const aw_kmeans_update *update, i64 cluster) {
    i64 dimension = update->points.dimension;
    float *mean = update->means + cluster * dimension;
    double square = 0;
    for (i64 at = thread_id(); at < dimension; at += THREADS)
        square += (double)mean[at] * mean[at];
    square = sum_across(square, 1);
    if (update->counts[cluster] && square > 0)
        for (i64 at = thread_id(); at < dimension; at += THREADS)
            mean[at] = (float)(mean[at] / sqrt(square));
}

KERNEL(THREADS, 4) kmeans_update(const aw_kmeans_args given) {
    const aw_kmeans_args *args = arguments_at(given);
    i64 block = (i64)block_y() * AW_GRID_WIDTH + block_x();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (STAGE == 0)
        link_points(args, block);
    else if (STAGE == 1 && block / args->stripes < args->update.clusters)
        find_means(args, block / args->stripes, block % args->stripes);
    else if (STAGE == 2 && block < args->update.clusters)
        normalize(&args->update, block);
}
