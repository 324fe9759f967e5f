/* Training k-means on the default device. The harness checks a single step. */
#include "support/search_case.h"

#include <math.h>
#include <string.h>

enum { POINTS = 100, DIMENSION = 3, CLUSTERS = 4 };

static aw_stream *stream;
static float points[POINTS][DIMENSION], centroids[CLUSTERS][DIMENSION];
static double error;

static aw_status train(aw_metric metric, aw_kmeans_training training) {
    aw_tensor_desc tensor;
    assert_ok(aw_tensor_init(&tensor, sizeof tensor, AW_F32, 2, (int64_t[]){POINTS, DIMENSION},
                             AW_CHANNELS_FIRST));
    training.size = sizeof training;
    training.clusters = training.clusters ? training.clusters : CLUSTERS;
    return aw_kmeans_train(stream, &(aw_kmeans_desc){sizeof(aw_kmeans_desc), metric}, &training,
                           &tensor, points, *centroids, &error);
}

/* Four blobs, 10 apart along the first axis, in units of `scale`. */
static void make_blobs(double offset, double scale, double blur) {
    for (int p = 0; p < POINTS; p++)
        for (int i = 0; i < DIMENSION; i++)
            points[p][i] = (float)(offset + scale * ((i ? 0 : p % CLUSTERS * 10) +
                                                     blur * search_noise(1, p, i)));
}

/* Each centroid has points, and is the mean of those that are nearest to it. */
static void assert_settled(void) {
    double sums[CLUSTERS][DIMENSION] = {{0}}, counts[CLUSTERS] = {0}, total = 0;
    for (int p = 0; p < POINTS; p++) {
        double least = INFINITY;
        int nearest = 0;
        for (int c = 0; c < CLUSTERS; c++) {
            double distance = 0;
            for (int i = 0; i < DIMENSION; i++)
                distance += pow((double)points[p][i] - centroids[c][i], 2);
            nearest = distance < least ? c : nearest;
            least = fmin(distance, least);
        }
        for (int i = 0; i < DIMENSION; i++)
            sums[nearest][i] += points[p][i];
        counts[nearest]++;
        total += least / POINTS;
    }
    for (int c = 0; c < CLUSTERS; c++)
        for (int i = 0; i < DIMENSION; i++)
            assert_true(centroids[c][i] == (float)(sums[c][i] / counts[c]));
    assert_true(fabs(error - total) <= 1e-6 * total);
}

/* search/kmeans */
static void large_values_give_clusters_or_a_clean_error(void **state) {
    (void)state;
    make_blobs(1e5, 1, 1);
    assert_ok(train(AW_L2, (aw_kmeans_training){0}));
    assert_settled();
    make_blobs(1e30, 1e28, 1);
    assert_fails(train(AW_L2, (aw_kmeans_training){0}), AW_INVALID, "beyond the range of f32");
}

static void empty_clusters_start_again(void **state) {
    (void)state;
    make_blobs(0, 1, 0);
    memset(centroids, 0, sizeof centroids);
    assert_ok(train(AW_L2, (aw_kmeans_training){.resume = true}));
    assert_settled();
    assert_true(error == 0);
}

static void the_seed_decides_the_result(void **state) {
    (void)state;
    float first[CLUSTERS][DIMENSION];
    make_blobs(0, 1, 10);
    aw_kmeans_training training = {.iterations = 2, .points_per_cluster = 10, .seed = 1};
    assert_ok(train(AW_L2, training));
    memcpy(first, centroids, sizeof first);
    assert_ok(train(AW_L2, training));
    assert_memory_equal(first, centroids, sizeof first);
    training.seed = 2;
    assert_ok(train(AW_L2, training));
    assert_memory_not_equal(first, centroids, sizeof first);
}

static void inner_products_have_centroids_of_length_one(void **state) {
    (void)state;
    make_blobs(-5, 1, 10);
    assert_ok(train(AW_INNER_PRODUCT, (aw_kmeans_training){.iterations = 3}));
    for (int c = 0; c < CLUSTERS; c++)
        assert_float_equal(hypotf(hypotf(centroids[c][0], centroids[c][1]), centroids[c][2]), 1,
                           1e-6);
}

static void wrong_input_is_refused(void **state) {
    (void)state;
    make_blobs(0, 1, 1);
    assert_fails(train(AW_L2, (aw_kmeans_training){.clusters = POINTS + 1}), AW_INVALID,
                 "101 clusters cannot be made of 100 points");
    assert_fails(train(AW_L2, (aw_kmeans_training){.iterations = -1}), AW_INVALID, "iterations");
    assert_fails(train((aw_metric)3, (aw_kmeans_training){0}), AW_INVALID, "metric");
    points[77][1] = NAN;
    assert_fails(train(AW_L2, (aw_kmeans_training){.points_per_cluster = 1}), AW_INVALID,
                 "point 77");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(large_values_give_clusters_or_a_clean_error),
        cmocka_unit_test(empty_clusters_start_again),
        cmocka_unit_test(the_seed_decides_the_result),
        cmocka_unit_test(inner_products_have_centroids_of_length_one),
        cmocka_unit_test(wrong_input_is_refused),
    };
    aw_device *device = NULL;
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    int failed = cmocka_run_group_tests(tests, NULL, NULL);
    aw_stream_destroy(stream);
    return failed;
}
