/* A whole training: the sample, the first centroids, the steps, and new seeds for empty clusters.
 */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "base/memory.h"
#include "ops/common/check.h"
#include "ops/kmeans/kmeans.h"
#include "ops/knn/staging.h"
#include "plan/trial_args.h"

#include <inttypes.h>
#include <math.h>

enum {
    POINTS = AW_KMEANS_POINTS,
    CENTROIDS = AW_KMEANS_CENTROIDS,
    MEANS = AW_KMEANS_MEANS,
    COUNTS = AW_KMEANS_COUNTS,
    DISTANCES = AW_KMEANS_DISTANCES
};

enum { USUAL_ITERATIONS = 25, USUAL_POINTS = 256, SEED_DRAWS = 8 };

typedef struct trainer {
    aw_stream *stream;
    aw_kmeans_desc desc;
    aw_kmeans_training options;
    int64_t draws;
    aw_knn_vectors points; /* in host memory: all of them, and then the sample */
    aw_tensor_desc tensors[AW_KMEANS_OPERANDS];
    void *device[AW_KMEANS_OPERANDS];
    const void *operands[AW_KMEANS_OPERANDS];
    float *centroids, *means, *distances; /* in host memory, as the next two are */
    int64_t *counts;
    char *sample;
} trainer;

static int64_t draw_below(trainer *all, int64_t limit) {
    return (int64_t)(aw_scramble(aw_scramble(all->options.seed, 1), all->draws++) %
                     (uint64_t)limit);
}

/* Whether a fair choice of `wanted` rows, among the `left` from this one on, takes this one. */
static bool draw_row(trainer *all, int64_t wanted, int64_t left) {
    return draw_below(all, left) < wanted;
}

static aw_status refuse_point(int64_t point) {
    return AW_FAIL(AW_INVALID, "point %" PRId64 " has a NaN or an infinity", point);
}

static bool is_finite(const aw_knn_vectors *points, int64_t point) {
    const char *at = points->at + point * points->pitch;
    uint32_t exponent = points->dtype == AW_F16 ? 0x7c00 : 0x7f80, wrong = 0;
    if (points->dtype == AW_F32 && points->step == sizeof(float))
        for (int64_t i = 0; i < points->dimension; i++)
            wrong |= (aw_float_bits(((const float *)at)[i]) & 0x7f800000) == 0x7f800000;
    else if (points->dtype <= AW_BF16) /* the upper half of an f32 is a bf16 */
        for (int64_t i = 0; i < points->dimension; i++)
            wrong |= (((const uint16_t *)(at + i * points->step))[points->dtype == AW_F32] &
                      exponent) == exponent;
    return !wrong;
}

/* Leaves the points dense, in their order. */
static aw_status take_sample(trainer *all, int64_t count) {
    aw_knn_vectors *points = &all->points;
    int64_t bytes = (int64_t)aw_dtype_size(points->dtype), pitch = points->dimension * bytes;
    bool gathers = count < points->count || !aw_knn_is_dense(points);
    if (gathers && !(all->sample = aw_host_aligned((size_t)(count * pitch), 64)))
        return AW_OUT_OF_MEMORY;
    for (int64_t point = 0, taken = 0; point < points->count; point++) {
        if (!is_finite(points, point))
            return refuse_point(point);
        if (gathers &&
            (count == points->count || draw_row(all, count - taken, points->count - point)))
            aw_knn_gather(all->sample + taken++ * pitch, points, point, 1);
    }
    if (gathers)
        *points =
            (aw_knn_vectors){all->sample, count, points->dimension, pitch, bytes, points->dtype};
    return AW_OK;
}

static void seed_with(trainer *all, float *centroids, int64_t cluster, int64_t point) {
    const aw_knn_vectors *points = &all->points;
    const char *from = points->at + point * points->pitch;
    double square = 0;
    for (int64_t i = 0; all->desc.metric != AW_L2 && i < points->dimension; i++)
        square += pow(aw_element(points->dtype, from, i), 2);
    for (int64_t i = 0; i < points->dimension; i++)
        centroids[cluster * points->dimension + i] =
            (float)(aw_element(points->dtype, from, i) / (square > 0 ? sqrt(square) : 1));
}

static void seed_all(trainer *all) {
    int64_t clusters = all->options.clusters, count = all->points.count;
    for (int64_t point = 0, seeded = 0; seeded < clusters; point++)
        if (draw_row(all, clusters - seeded, count - point))
            seed_with(all, all->centroids, seeded++, point);
}

/* Of a few random points, the one that its own centroid serves worst. */
static void seed_again(trainer *all, int64_t cluster) {
    float sign = all->desc.metric == AW_L2 ? 1 : -1;
    int64_t worst = draw_below(all, all->points.count);
    for (int i = 1; i < SEED_DRAWS; i++) {
        int64_t point = draw_below(all, all->points.count);
        worst = sign * all->distances[point] > sign * all->distances[worst] ? point : worst;
    }
    seed_with(all, all->means, cluster, worst);
}

static size_t bytes_of(const trainer *all, int operand) {
    const aw_tensor_desc *tensor = &all->tensors[operand];
    return (size_t)aw_tensor_elements(tensor) * aw_dtype_size(tensor->dtype);
}

static aw_status fetch(trainer *all, void *to, int operand) {
    AW_TRY(aw_copy(all->stream, to, all->device[operand], bytes_of(all, operand)));
    return aw_stream_synchronize(all->stream);
}

static aw_status allocate(trainer *all) {
    int64_t count = all->points.count, clusters = all->options.clusters;
    const int64_t points[] = {count, all->points.dimension}, centroids[] = {clusters, points[1]};
    const aw_dtype types[] = {all->points.dtype, AW_F32, AW_F32, AW_I64, AW_I64, AW_F32};
    for (int i = 0; i < AW_KMEANS_OPERANDS; i++) {
        AW_TRY(aw_tensor_init(&all->tensors[i], sizeof *all->tensors, types[i], i < COUNTS ? 2 : 1,
                              i == POINTS || i > COUNTS ? points : centroids, AW_CHANNELS_FIRST));
        if (i == POINTS && all->stream->device->info.backend == AW_CPU) {
            all->operands[i] = all->points.at;
            continue;
        }
        AW_TRY(aw_knn_borrow(all->stream, bytes_of(all, i), &all->device[i]));
        all->operands[i] = all->device[i];
    }
    all->means = aw_host_new(bytes_of(all, MEANS));
    all->counts = aw_host_new(bytes_of(all, COUNTS));
    all->distances = aw_host_new(bytes_of(all, DISTANCES));
    if (!all->means || !all->counts || !all->distances)
        return AW_OUT_OF_MEMORY;
    return all->device[POINTS]
               ? aw_copy(all->stream, all->device[POINTS], all->points.at, bytes_of(all, POINTS))
               : AW_OK;
}

static aw_status too_far(void) {
    return AW_FAIL(AW_INVALID, "the distance from some point to every centroid is beyond the range "
                               "of f32; scale the points down");
}

/* Leaves the next centroids in `means`. */
static aw_status take_step(trainer *all) {
    const aw_tensor_desc *tensors[AW_KMEANS_OPERANDS];
    for (int i = 0; i < AW_KMEANS_OPERANDS; i++)
        tensors[i] = &all->tensors[i];
    AW_TRY(aw_copy(all->stream, all->device[CENTROIDS], all->centroids, bytes_of(all, CENTROIDS)));
    AW_TRY(aw_kmeans_step(all->stream, &all->desc, tensors, all->operands, AW_KMEANS_OPERANDS));
    AW_TRY(fetch(all, all->means, MEANS));
    AW_TRY(fetch(all, all->counts, COUNTS));
    int64_t assigned = 0, empty = 0;
    for (int64_t cluster = 0; cluster < all->options.clusters; cluster++) {
        assigned += all->counts[cluster];
        if (all->counts[cluster])
            continue;
        if (!empty++)
            AW_TRY(fetch(all, all->distances, DISTANCES));
        seed_again(all, cluster);
    }
    return assigned == all->points.count ? AW_OK : too_far();
}

static aw_status train(trainer *all, double *error) {
    const aw_kmeans_training *options = &all->options;
    int64_t each = options->points_per_cluster ? options->points_per_cluster : USUAL_POINTS;
    int64_t count = all->points.count;
    AW_TRY(take_sample(all, each < 0 ? count : aw_min(count, each * options->clusters)));
    AW_TRY(allocate(all));
    if (!options->resume)
        seed_all(all);
    int32_t iterations = options->iterations ? options->iterations : USUAL_ITERATIONS;
    for (int32_t done = 0; done < iterations;) {
        AW_TRY(take_step(all));
        done = memcmp(all->centroids, all->means, bytes_of(all, MEANS)) ? done + 1 : iterations;
        memcpy(all->centroids, all->means, bytes_of(all, MEANS));
        AW_TRY(aw_knn_report(options->progress, options->context, (double)done / iterations));
    }
    AW_TRY(fetch(all, all->distances, DISTANCES));
    *error = 0;
    for (int64_t point = 0; point < all->points.count; point++)
        *error += all->distances[point];
    *error /= (double)all->points.count;
    return isfinite(*error) ? AW_OK : too_far();
}

static aw_status read_arguments(trainer *all, const aw_kmeans_desc *kmeans,
                                const aw_kmeans_training *training, const aw_tensor_desc *tensor) {
    aw_tensor_desc points;
    AW_TRY(aw_desc_read(&all->desc, sizeof all->desc, kmeans, "kmeans"));
    AW_TRY(aw_desc_read(&all->options, sizeof all->options, training, "training"));
    AW_TRY(aw_tensor_read(&points, tensor, "points"));
    all->desc.size = sizeof all->desc;
    AW_TRY(aw_knn_check_form(&points, "points"));
    all->points = aw_knn_vectors_of(&points);
    int64_t clusters = all->options.clusters;
    if (clusters < 1 || clusters > aw_min(all->points.count, INT32_MAX))
        return AW_FAIL(AW_INVALID,
                       "%" PRId64 " clusters cannot be made of %lld points; there must be at "
                       "least one cluster, and a point for each",
                       clusters, all->points.count);
    if (all->options.iterations < 0)
        return AW_FAIL(AW_INVALID, "iterations is %d; it cannot be negative",
                       all->options.iterations);
    return aw_knn_check_waitable(all->stream);
}

aw_status aw_kmeans_train(aw_stream *stream, const aw_kmeans_desc *kmeans,
                          const aw_kmeans_training *training, const aw_tensor_desc *tensor,
                          const void *points, float *centroids, double *error) {
    AW_REQUIRE(stream);
    trainer all = {stream};
    AW_TRY(read_arguments(&all, kmeans, training, tensor));
    AW_REQUIRE(points);
    AW_REQUIRE(centroids);
    all.points.at = points;
    all.centroids = centroids;
    double unwanted = 0;
    aw_status status = train(&all, error ? error : &unwanted);
    status = aw_knn_give_back(stream, all.device, AW_KMEANS_OPERANDS, status);
    void *owned[] = {all.sample, all.means, all.counts, all.distances};
    for (int i = 0; i < AW_COUNT(owned); i++)
        aw_host_free(owned[i]);
    return status;
}
