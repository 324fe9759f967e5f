/* Exact search on the default device, by every solver, against its definition. The cases are faults
 * that other libraries have had, and data that strains the bounds of screening. With the argument
 * "large" it runs those that need gigabytes, and with "small" it shrinks those that a simulator
 * takes long over. */
#include "support/search_case.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static aw_device *device;
static aw_stream *stream;
static bool small;

static void check(search_case search) {
    search_case_open(&search);
    assert_solvers_answer(&search, device);
    search_case_close(&search);
}

static void check_each_metric(search_case search) {
    for (search.desc.metric = AW_L2; search.desc.metric <= AW_COSINE; search.desc.metric++)
        check(search);
}

/* Checks the definition itself against ids that are written out. */
static void check_ids(search_case search, const int64_t *ids, const float *distances) {
    search_case_open(&search);
    for (int64_t q = 0; q < search.queries; q++)
        assert_memory_equal(search.ids + q * search.k, ids, (size_t)search.k * sizeof *ids);
    assert_memory_equal(search.distances, distances, (size_t)search.k * sizeof *distances);
    assert_solvers_answer(&search, device);
    search_case_close(&search);
}

#define ELEMENTS(name, formula)                                                                    \
    static double name(int64_t row, int64_t column) {                                              \
        (void)row;                                                                                 \
        (void)column;                                                                              \
        return formula;                                                                            \
    }

ELEMENTS(noise, search_noise(1, row, column))
ELEMENTS(other_noise, search_noise(2, row, column))
ELEMENTS(counting, 10000 + (double)row)
ELEMENTS(second, 10001)

/* search/numerics */
static void norms_do_not_cancel(void **state) {
    (void)state;
    check_ids((search_case){2, 40, 1, 2, counting, second}, (int64_t[]){1, 0}, (float[]){0, 1});
}

/* Rows come in families that are equal, or differ in their last bits. */
ELEMENTS(families, noise(row % 7, column) * (1 + (double)(row / 7 % 3) * 0x1p-23))

/* search/cpu-vs-gpu */
static void ties_go_to_the_lower_row(void **state) {
    (void)state;
    check_each_metric((search_case){small ? 280 : 2800, 3, 240, 10, families, other_noise});
}

static double offset, spread;
ELEMENTS(moved, offset + spread * noise(row, column))
ELEMENTS(other_moved, offset + spread * other_noise(row, column))

/* Far from the origin; with squares that underflow in part or whole; and with ones that overflow.
 */
static void any_offset_and_scale_give_the_direct_answer(void **state) {
    (void)state;
    const double cases[][2] = {{1e4, 1},   {0, 3e-22}, {0, 8e18},    {1e7, 2},  {0, 1e-12},
                               {0, 1e-30}, {0, 1e15},  {1e30, 1e24}, {1, 1e-6}, {0, 1e-41}};
    for (int i = 0; i < (small ? 3 : 10); i++) {
        offset = cases[i][0];
        spread = cases[i][1];
        check_each_metric(
            (search_case){small ? 300 : 3000, small ? 2 : 20, 20, 5, moved, other_moved});
    }
}

/* The errors here take over half of their bounds. Nearly all rows are zeros, so the frame changes
 * no significand. The last row is the nearest, and it and its half of the query all round down by
 * half a step; the first row is a little farther, and it and its half all round up. */
enum { STRADDLING_ROWS = 400 };
static double step;
ELEMENTS(straddling_query, column < 64 ? 1 + step * (column < 32 ? 0.499 : 0.501) : 0)
ELEMENTS(straddling, !row && column == 64                             ? sqrt(step / 2)
                     : row == (column < 32 ? STRADDLING_ROWS - 1 : 0) ? straddling_query(0, column)
                                                                      : 0)

static void rounding_errors_may_all_agree(void **state) {
    (void)state;
    for (int bits = 7; bits <= 10; bits += 3) { /* bf16, and f16 */
        step = ldexp(1, -bits);
        search_case search = {STRADDLING_ROWS, 1, 65, 1, straddling, straddling_query};
        search_case_open(&search);
        assert_int_equal(search.ids[0], STRADDLING_ROWS - 1);
        assert_solvers_answer(&search, device);
        search_case_close(&search);
    }
}

static double special(int64_t kind, double usual) {
    const double values[] = {NAN, INFINITY, -INFINITY, 1e30, -1e19, 1e6, FLT_MAX, 1e-42};
    return kind < 8 ? values[kind] : usual;
}

ELEMENTS(spoilt, row % 13 == 9    ? 0
                 : row % 13 == 10 ? 1e-25 * noise(row, column)
                                  : special(column == row % 5 ? row % 13 : 8, noise(row, column)))
ELEMENTS(all_nan, NAN)

static void nans_infinities_and_outliers_keep_their_places(void **state) {
    (void)state;
    check_each_metric((search_case){small ? 260 : 2600, 13, 5, 100, spoilt, spoilt});
    check_each_metric((search_case){small ? 260 : 2600, 13, 5, 1, spoilt, spoilt});
    check_ids((search_case){20, 2, 3, 1, all_nan, noise}, (int64_t[]){-1}, (float[]){FLT_MAX});
}

ELEMENTS(constant, 3)
ELEMENTS(approaching, (double)-row + noise(row, column))
ELEMENTS(two_clusters, (row % 2 ? 1e4 : -1e4) + noise(row, column))

/* Every list of candidates overflows, or each row is nearer than the last. */
static void screening_may_let_everything_through(void **state) {
    (void)state;
    int64_t rows = small ? 700 : 30000;
    check((search_case){rows, 2, 8, 3, constant, noise});
    check((search_case){rows, 2, 8, 130, two_clusters, two_clusters});
    check((search_case){rows, 2, 8, 10, approaching, counting, {.metric = AW_INNER_PRODUCT}});
}

ELEMENTS(bytes, floor(128 * noise(row, column)) + offset)

static void every_type_and_dimension_works(void **state) {
    (void)state;
    const aw_dtype types[] = {AW_U8, AW_I8, AW_F16, AW_BF16, AW_F32};
    const int64_t dimensions[] = {128, 3, 33, 300, 17};
    for (int i = 0; i < 5; i++) {
        offset = types[i] == AW_U8 ? 128 : 0;
        check((search_case){150, 3, dimensions[i], 7, bytes, bytes, {.metric = i % 3}, types[i]});
    }
    if (!small)
        check((search_case){9, 2, 1100000, 3, noise, other_noise, .dtype = AW_F16});
}

/* search/limit, search/large-k */
static void k_reaches_the_limit_and_no_further(void **state) {
    (void)state;
    const int64_t ks[] = {2049, 513, 1024, 2048, 4096, 65536};
    assert_int_equal(aw_topk_limit(), 65536);
    for (int i = 0; i < (small ? 1 : 6); i++)
        check((search_case){5000, small ? 1 : 3, i == 1 ? 768 : 4, ks[i], noise, other_noise});
    if (!small)
        check((search_case){300000, 2, 2, 65536, noise, other_noise});
    search_case beyond = {1, 1, 1, 65537, noise, noise};
    search_case_open(&beyond);
    aw_problem *problem = NULL;
    assert_fails(aw_knn_problem(&beyond.desc, beyond.tensors, AW_KNN_OPERANDS, &problem),
                 AW_INVALID, "k is 65537; it must be from 1 to 65536");
    search_case_close(&beyond);
}

/* search/grid-limit */
static void queries_may_be_many(void **state) {
    (void)state;
    check((search_case){small ? 9 : 40, small ? 260 : 66000, 3, 2, noise, other_noise});
}

/* With the least workspace, the base goes in several slabs and the queries in several batches. */
static void the_base_may_take_several_slabs(void **state) {
    (void)state;
    check((search_case){small ? 600 : 5000, small ? 1 : 300, small ? 4000 : 1000, 4, noise,
                        other_noise, .dtype = AW_F16});
}

static int64_t least_allowed, most_allowed, allowed_step;

static bool in_range(int64_t id) {
    return id >= least_allowed && id <= most_allowed && (id - least_allowed) % allowed_step == 0;
}

static void allow(int64_t least, int64_t most, int64_t every) {
    least_allowed = least;
    most_allowed = most;
    allowed_step = every;
}

/* search/filter, all four */
static void the_filter_holds_on_every_path(void **state) {
    (void)state;
    allow(3, 7, 4);
    check_ids((search_case){10, 1, 1, 4, counting, second, .allows = in_range, .filter_bytes = 2},
              (int64_t[]){3, 7, -1, -1}, (float[]){4, 36, FLT_MAX, FLT_MAX});
    for (int64_t half = 0; half < 2; half++) {
        allow(64 * half, 64 * half + 63, 1);
        check((search_case){128, 2, 8, 70, noise, noise, .allows = in_range, .filter_bytes = 16});
    }
    const int64_t dimensions[] = {3, 32, 33, 128};
    allow(0, INT64_MAX, 2);
    for (int i = 0; i < 8; i += small ? 5 : 1)
        check((search_case){700, 2, dimensions[i / 2], i % 2 ? 300 : 10, noise, noise,
                            .allows = in_range, .filter_bytes = 88});
    allow(100, 900, 400);
    check((search_case){1000, 2, 8, 10, noise, noise, .allows = in_range, .filter_bytes = 125});
    check((search_case){10, 1, 8, 2, noise, noise, .allows = in_range, .filter_bytes = 0});
}

static int64_t backwards(int64_t row) {
    return row % 5 ? 2000 - row : row % 10 ? -1 : (INT64_C(1) << 40) + row;
}

static void labels_name_hide_and_filter_rows(void **state) {
    (void)state;
    search_case search = {300, 2, 8, 20, families, noise, {.first_id = 1}, .label = backwards};
    check(search);
    allow(0, INT64_MAX, 3);
    search.allows = in_range;
    search.filter_bytes = 240;
    check(search);
}

ELEMENTS(ones, 1)

/* wave-size */
static void the_wave_size_changes_nothing(void **state) {
    (void)state;
    check_ids((search_case){65, 1, 64, 1, ones, ones, {.metric = AW_INNER_PRODUCT}}, (int64_t[]){0},
              (float[]){64});
    for (int64_t k = 31; k <= 65; k += small ? 34 : 2)
        check((search_case){96 + k, 2, k, k, noise, other_noise});
    check((search_case){64, 2, 64, 33, noise, other_noise});
}

static void the_base_and_the_queries_may_be_empty(void **state) {
    (void)state;
    check_ids((search_case){0, 40, 4, 1, noise, noise, {.metric = AW_COSINE}}, (int64_t[]){-1},
              (float[]){-FLT_MAX});
    check((search_case){5, 0, 4, 2, noise, noise});
}

typedef struct listener {
    int calls, stop_at;
    double done;
} listener;

static aw_status listen(void *context, double done) {
    listener *own = context;
    assert_true(done > own->done && done <= 1);
    own->done = done;
    return ++own->calls == own->stop_at ? AW_IO_ERROR : AW_OK;
}

static aw_status run_streamed(const search_case *search, size_t limit, listener *own) {
    size_t results = (size_t)(search->queries * search->k);
    float *distances = malloc(results * sizeof *distances);
    int64_t *ids = malloc(results * sizeof *ids);
    const void *operands[AW_KNN_OPERANDS];
    memcpy(operands, search->operands, sizeof operands);
    operands[AW_KNN_DISTANCES] = distances;
    operands[AW_KNN_IDS] = ids;
    aw_status status =
        aw_knn_streamed(stream, &search->desc, search->tensors, operands, AW_KNN_OPERANDS,
                        &(aw_knn_streaming){sizeof(aw_knn_streaming), limit, listen, own});
    if (status == AW_OK)
        assert_answer(search, distances, ids, "aw_knn_streamed");
    free(distances);
    free(ids);
    return status;
}

static void streaming_gives_the_same_answer_within_its_limit(void **state) {
    (void)state;
    enum { LIMIT = 32 << 10 };
    aw_pool *pool = NULL;
    assert_ok(aw_device_pool(device, &pool));
    allow(0, INT64_MAX, 3);
    for (int i = 0; i < 3; i++) {
        search_case search = {1003,
                              7,
                              16,
                              100,
                              families,
                              noise,
                              {.metric = i, .first_id = i},
                              .label = i == 1 ? backwards : NULL,
                              .allows = i ? in_range : NULL,
                              .filter_bytes = i == 1 ? 240 : 35};
        search_case_open(&search);
        listener whole = {0}, stopping = {.stop_at = 2};
        assert_ok(run_streamed(&search, LIMIT, &whole));
        assert_true(whole.calls >= 8 && whole.done == 1);
        assert_fails(run_streamed(&search, LIMIT, &stopping), AW_IO_ERROR, "stopped");
        assert_fails(run_streamed(&search, 100, &whole), AW_INVALID, "needs at least");
        search_case_close(&search);
    }
    aw_pool_info info = {.size = sizeof info};
    assert_ok(aw_pool_describe(pool, &info));
    assert_int_equal(info.live_bytes, 0);
    assert_in_range(info.peak_live_bytes, 1, LIMIT);
}

/* search/overflow: the last row lies beyond 2^31 bytes. */
static void offsets_may_be_large(void **state) {
    (void)state;
    search_case search = {262145, 1, 2048, 1, noise, noise};
    search_case_open(&search);
    size_t bytes = 2048 * sizeof(float);
    memcpy((char *)search.operands[AW_KNN_BASE] + 262144 * bytes, search.operands[AW_KNN_QUERIES],
           bytes);
    memset(search.operands[AW_KNN_BASE], 0, bytes);
    search.ids[0] = 262144;
    assert_true(search.distances[0] == 0);
    assert_solvers_answer(&search, device);
    search_case_close(&search);
}

int main(int argc, char **argv) {
    const struct CMUnitTest large[] = {cmocka_unit_test(offsets_may_be_large)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(norms_do_not_cancel),
        cmocka_unit_test(ties_go_to_the_lower_row),
        cmocka_unit_test(any_offset_and_scale_give_the_direct_answer),
        cmocka_unit_test(rounding_errors_may_all_agree),
        cmocka_unit_test(nans_infinities_and_outliers_keep_their_places),
        cmocka_unit_test(screening_may_let_everything_through),
        cmocka_unit_test(every_type_and_dimension_works),
        cmocka_unit_test(k_reaches_the_limit_and_no_further),
        cmocka_unit_test(queries_may_be_many),
        cmocka_unit_test(the_base_may_take_several_slabs),
        cmocka_unit_test(the_filter_holds_on_every_path),
        cmocka_unit_test(labels_name_hide_and_filter_rows),
        cmocka_unit_test(the_wave_size_changes_nothing),
        cmocka_unit_test(the_base_and_the_queries_may_be_empty),
        cmocka_unit_test(streaming_gives_the_same_answer_within_its_limit),
    };
    small = argc > 1 && !strcmp(argv[1], "small");
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    int failed = argc > 1 && !strcmp(argv[1], "large") ? cmocka_run_group_tests(large, NULL, NULL)
                                                       : cmocka_run_group_tests(tests, NULL, NULL);
    aw_stream_destroy(stream);
    return failed;
}
