/* Indexes on the default device. Vectors are small whole numbers, so that every distance is exact
 * and ties abound, and results must equal a plain sort's. The argument `small` leaves out the
 * large cases. */
#include "base/arithmetic.h"
#include "support/dice.h"
#include "support/testing.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static aw_device *device, *cpu;
static aw_stream *stream, *cpu_stream;
static bool small;
static char path[64];

typedef struct vectors {
    float *at;
    int64_t count, d;
} vectors;

static vectors draw(int64_t count, int64_t d, uint64_t seed, bool whole) {
    vectors drawn = {malloc((size_t)(count * d + 1) * sizeof(float)), count, d};
    dice random = {seed};
    for (int64_t i = 0; i < count * d; i++)
        drawn.at[i] = whole ? (float)between(&random, -3, 3) : (float)(uniform(&random) - 0.5);
    return drawn;
}

static aw_index *moved(aw_index *index, aw_stream *from, aw_stream *to) {
    aw_index *copy = NULL;
    assert_ok(aw_index_write(index, from, path));
    assert_ok(aw_index_read(to, path, &copy));
    return copy;
}

/* Trained on the CPU, which spares a simulated GPU most of the work. */
static aw_index *trained(const char *description, aw_metric metric, vectors sample) {
    aw_index *index = NULL;
    assert_ok(aw_index_create(cpu, sample.d, description, metric, &index));
    assert_ok(aw_index_train(index, cpu_stream, sample.count, sample.at,
                             &(aw_train_options){sizeof(aw_train_options), .iterations = 2}));
    return index;
}

static aw_index *on_device(aw_index *index) {
    aw_index *copy = moved(index, cpu_stream, stream);
    aw_index_destroy(index);
    return copy;
}

static aw_index *filled(const char *description, aw_metric metric, vectors base,
                        const int64_t *ids) {
    aw_index *index = trained(description, metric, base);
    assert_ok(aw_index_add(index, cpu_stream, base.count, base.at, ids));
    return on_device(index);
}

static aw_index_info describe(aw_index *index) {
    aw_index_info info = {.size = sizeof info};
    assert_ok(aw_index_describe(index, &info));
    return info;
}

typedef struct results {
    float *distances;
    int64_t *ids, count;
} results;

static results new_results(int64_t count) {
    return (results){calloc((size_t)count, sizeof(float)), calloc((size_t)count, sizeof(int64_t)),
                     count};
}

static void free_results(results found) {
    free(found.distances);
    free(found.ids);
}

static results search(aw_index *index, aw_stream *on, vectors queries, int64_t k,
                      aw_search_options options) {
    results found = new_results(queries.count * k);
    options.size = sizeof options;
    assert_ok(aw_index_search(index, on, queries.count, queries.at, k, &options, found.distances,
                              found.ids));
    return found;
}

static void assert_same(results found, results expected) {
    for (int64_t i = 0; i < expected.count; i++)
        if (found.ids[i] != expected.ids[i] || found.distances[i] != expected.distances[i])
            fail_msg("result %ld is id %ld at %.9g, not id %ld at %.9g", (long)i,
                     (long)found.ids[i], found.distances[i], (long)expected.ids[i],
                     expected.distances[i]);
    free_results(found);
    free_results(expected);
}

typedef struct neighbour {
    double score;
    int64_t id;
} neighbour;

static int compare_neighbours(const void *left, const void *right) {
    const neighbour *a = left, *b = right;
    return a->score != b->score ? (a->score > b->score) - (a->score < b->score)
                                : (a->id > b->id) - (a->id < b->id);
}

/* Rows whose id is -1 are left out. NULL numbers the rows. */
static results sorted(aw_metric metric, vectors base, const int64_t *ids, vectors queries,
                      int64_t k) {
    results expected = new_results(queries.count * k);
    neighbour *all = malloc((size_t)(base.count + 1) * sizeof *all);
    double sign = metric == AW_L2 ? 1 : -1;
    for (int64_t q = 0; q < queries.count; q++) {
        int64_t count = 0;
        for (int64_t row = 0; row < base.count; row++) {
            all[count] = (neighbour){0, ids ? ids[row] : row};
            for (int64_t i = 0; i < base.d; i++) {
                double a = queries.at[q * base.d + i], b = base.at[row * base.d + i];
                all[count].score += metric == AW_L2 ? (a - b) * (a - b) : -a * b;
            }
            count += all[count].id != -1;
        }
        qsort(all, (size_t)count, sizeof *all, compare_neighbours);
        for (int64_t i = 0; i < k; i++) {
            expected.distances[q * k + i] = (float)(sign * (i < count ? all[i].score : FLT_MAX));
            expected.ids[q * k + i] = i < count ? all[i].id : -1;
        }
    }
    free(all);
    return expected;
}

static const aw_search_options EVERY_LIST = {.probes = INT64_MAX};

static void check_every_list(aw_metric metric, int64_t d, int64_t rows, int64_t count, int64_t k) {
    vectors base = draw(rows, d, 1, true), queries = draw(count, d, 2, true);
    int64_t *ids = malloc((size_t)rows * sizeof *ids);
    for (int64_t i = 0; i < rows; i++) /* descending, wider than 32 bits, and of both signs */
        ids[i] = (rows / 2 - i) * (INT64_C(1) << 33);
    aw_index *index = filled("IVF16,Flat", metric, base, ids);
    assert_same(search(index, stream, queries, k, EVERY_LIST),
                sorted(metric, base, ids, queries, k));
    aw_index_destroy(index);
    free(ids);
    free(base.at);
    free(queries.at);
}

static void ties_go_to_the_lower_id(void **state) {
    (void)state;
    check_every_list(AW_INNER_PRODUCT, 240, 300, 3, 10);
    check_every_list(AW_L2, 1, 2500, 2, 33); /* more ties than a block has room for */
    check_every_list(AW_L2, 33, 200, 70, 1);
}

static void every_k_works_up_to_the_limit(void **state) {
    (void)state;
    const int64_t ks[] = {513, 2049, 128, 129, 1024, 2048, 4096, aw_topk_limit()};
    for (int i = 0; i < (small ? 2 : AW_COUNT(ks)); i++)
        check_every_list(AW_L2, small ? 5 : 768, small ? 2200 : 5000, small ? 1 : 3, ks[i]);
    if (!small)
        check_every_list(AW_L2, 4, 200000, 2, aw_topk_limit());

    aw_index *index = NULL;
    assert_ok(aw_index_create(device, 1, "Flat", AW_L2, &index));
    assert_fails(aw_index_search(index, stream, 0, NULL, aw_topk_limit() + 1, NULL, NULL, NULL),
                 AW_INVALID, "65536");
    aw_index_destroy(index);
}

static void probing_every_list_gives_the_bits_of_flat(void **state) {
    (void)state;
    vectors base = draw(small ? 300 : 3000, small ? 37 : 128, 1, false);
    vectors queries = draw(small ? 2 : 50, base.d, 2, false);
    for (aw_metric metric = AW_L2; metric <= AW_COSINE; metric++) {
        aw_index *flat = trained("Flat", metric, base);
        aw_index *lists = filled("IVF16,Flat", metric, base, NULL);
        assert_ok(aw_index_add(flat, cpu_stream, base.count, base.at, NULL));
        assert_same(search(lists, stream, queries, base.count / 3, EVERY_LIST),
                    search(flat, cpu_stream, queries, base.count / 3, EVERY_LIST));
        aw_index_destroy(flat);
        aw_index_destroy(lists);
    }
    free(base.at);
    free(queries.at);
}

static void distances_far_from_the_origin_are_exact(void **state) {
    (void)state;
    vectors base = {(float[]){10000, 10001}, 2, 1}, queries = draw(40, 1, 0, true);
    for (int i = 0; i < queries.count; i++)
        queries.at[i] = 10001;
    for (int i = 0; i < 2; i++) {
        aw_index *index = filled(i ? "Flat" : "IVF1,Flat", AW_L2, base, NULL);
        assert_same(search(index, stream, queries, 2, EVERY_LIST),
                    sorted(AW_L2, base, NULL, queries, 2));
        aw_index_destroy(index);
    }
    free(queries.at);
}

/* An index that is built here, and its copy on the CPU, which takes the queries one by one. */
static void check_against_the_cpu(const char *description, aw_metric metric, int64_t d) {
    vectors base = draw(300, d, 1, false), queries = draw(small ? 9 : 150, d, 2, false);
    aw_index *index = on_device(trained(description, metric, base));
    assert_ok(aw_index_add(index, stream, 1, base.at, NULL));
    assert_ok(aw_index_add(index, stream, small ? 99 : 299, base.at + d, NULL));
    assert_ok(aw_index_configure(index, 2, strstr(description, "RFlat") ? 2.5 : 0));
    aw_index *copy = moved(index, stream, cpu_stream), *again = moved(index, stream, stream);
    results expected = new_results(queries.count * 10);
    for (int64_t q = 0; q < queries.count; q++)
        assert_ok(aw_index_search(copy, cpu_stream, 1, queries.at + q * d, 10, NULL,
                                  expected.distances + q * 10, expected.ids + q * 10));
    assert_true(expected.ids[0] >= 0);
    assert_same(search(index, stream, queries, 10, (aw_search_options){0}), expected);
    assert_same(search(again, stream, queries, 10, (aw_search_options){0}),
                search(copy, cpu_stream, queries, 10, (aw_search_options){0}));
    aw_index_destroy(index);
    aw_index_destroy(copy);
    aw_index_destroy(again);
    free(base.at);
    free(queries.at);
}

/* search/pq, search/save-load */
static void results_depend_on_neither_device_nor_batch(void **state) {
    (void)state;
    check_against_the_cpu("IVF4,Flat", AW_L2, 131);
    check_against_the_cpu("IVF4,PQ7x3", AW_INNER_PRODUCT, 35);
    check_against_the_cpu("IVF4,PQ3,RFlat", AW_L2, 18);
    if (!small) /* a table for each query would take 64 KiB */
        check_against_the_cpu("IVF4,PQ64", AW_L2, 1024);
}

static void check_filter(const char *description, int64_t d, int64_t k, int64_t step) {
    vectors base = draw(400, d, 1, true), queries = draw(2, d, 2, true);
    int64_t listed[400], count = 0, kept[2][400];
    for (int64_t id = base.count - 1; id >= 0; id--) {
        bool is_listed = id % step == 3 % step;
        listed[count] = id;
        count += is_listed;
        kept[0][id] = is_listed ? id : -1;
        kept[1][id] = is_listed ? -1 : id;
    }
    aw_index *index = filled(description, AW_L2, base, NULL);
    for (int denies = 0; denies < 2; denies++) {
        aw_search_options options = {.probes = 4,
                                     .rerank = strstr(description, "RFlat") ? 400 : 0,
                                     .filter = denies ? AW_FILTER_DENY : AW_FILTER_ALLOW,
                                     .filter_count = count,
                                     .filter_ids = listed};
        assert_same(search(index, stream, queries, k, options),
                    sorted(AW_L2, base, kept[denies], queries, k));
    }
    aw_index_destroy(index);
    free(base.at);
    free(queries.at);
}

static void filters_hold_on_every_path(void **state) {
    (void)state;
    const char *const types[] = {"Flat", "IVF4,Flat", "IVF4,PQ1x4,RFlat"};
    const int64_t dimensions[] = {3, 32, 33, 128};
    for (int t = 0; t < AW_COUNT(types); t++) {
        check_filter(types[t], 8, 10, 150); /* three are allowed, and the rest is padding */
        for (int i = 0; i < (small ? 0 : 2 * AW_COUNT(dimensions)); i++)
            check_filter(types[t], dimensions[i / 2], i % 2 ? 300 : 10, 2);
    }
}

/* search/remove */
static void adding_and_removing_follow_a_model(void **state) {
    (void)state;
    enum { ROWS = 600 };
    const char *const types[] = {"Flat", "IVF3,Flat", "IVF3,PQ5x2,RFlat"};
    vectors base = draw(ROWS, 5, 1, true), queries = draw(2, 5, 2, true);
    for (int t = 0; t < AW_COUNT(types); t++) {
        aw_index *index = on_device(trained(types[t], AW_L2, base));
        aw_search_options options = {.probes = 3, .rerank = t == 2 ? ROWS : 0};
        dice random = {(uint64_t)t};
        int64_t ids[ROWS], doomed[ROWS], held = 0;
        for (int64_t added = 0, count = 0; added < ROWS;) {
            count = aw_min(ROWS - added, small ? 300 : ONE_OF(&random, 1, 10, 64, 150));
            assert_ok(aw_index_add(index, stream, count, base.at + added * base.d, NULL));
            for (held += count; count; count--, added++)
                ids[added] = added;
            int64_t present = 0, removed = 0;
            double share = small ? 0.4 : ONE_OF(&random, 0, 1, 5, 10) / 10.0;
            for (int64_t id = 0; id < added; id++) {
                if (!chance(&random, share))
                    continue;
                doomed[count++] = id;
                present += ids[id] != -1;
                ids[id] = -1;
            }
            assert_ok(aw_index_remove(index, stream, count, doomed, &removed));
            assert_int_equal(removed, present);
            assert_int_equal(describe(index).count, held -= removed);
            assert_same(search(index, stream, queries, 200, options),
                        sorted(AW_L2, (vectors){base.at, added, base.d}, ids, queries, 200));
        }
        assert_ok(aw_index_reset(index, stream));
        assert_same(search(index, stream, queries, 3, options),
                    sorted(AW_L2, (vectors){base.at, 0, base.d}, NULL, queries, 3));
        aw_index_destroy(index);
    }
    free(base.at);
    free(queries.at);
}

static void what_is_not_finite_is_never_found(void **state) {
    (void)state;
    vectors base = {(float[]){0, 1, NAN, INFINITY, 3e38F, 8}, 6, 1};
    aw_index *index = on_device(trained("IVF2,Flat", AW_L2, (vectors){(float[]){0, 9}, 2, 1}));
    assert_ok(aw_index_add(index, stream, base.count, base.at, NULL));
    for (int64_t probes = 1; probes <= 2; probes++) {
        results found = search(index, stream, (vectors){(float[]){NAN, 1}, 2, 1}, 4,
                               (aw_search_options){.probes = probes});
        const int64_t expected[] = {-1, -1, -1, -1, 1, 0, probes == 2 ? 5 : -1, -1};
        assert_memory_equal(found.ids, expected, sizeof expected);
        assert_true(found.distances[0] == FLT_MAX && found.distances[7] == FLT_MAX);
        free_results(found);
    }
    aw_index_destroy(index);
}

static void training_here_gives_valid_lists_or_an_error(void **state) {
    (void)state;
    vectors base = draw(100, 4, 1, false);
    const float scales[] = {1e5F, 1e25F};
    for (int s = 0; s < 2; s++) {
        for (int64_t i = 0; i < base.count * base.d; i++)
            base.at[i] = (base.at[i] + 1) * scales[s];
        aw_index *index = NULL;
        assert_ok(aw_index_create(device, base.d, "IVF4,Flat", AW_L2, &index));
        assert_int_equal(aw_index_train(index, stream, base.count, base.at,
                                        &(aw_train_options){sizeof(aw_train_options), 2}),
                         s ? AW_INVALID : AW_OK);
        assert_int_equal(describe(index).trained, !s);
        if (!s) {
            assert_ok(aw_index_add(index, stream, base.count, base.at, NULL));
            results found = search(index, stream, base, 1, (aw_search_options){0});
            for (int64_t i = 0; i < base.count; i++)
                assert_int_equal(found.ids[i], i);
            free_results(found);
        }
        aw_index_destroy(index);
    }
    free(base.at);
}

static void more_queries_than_a_grid_has_rows(void **state) {
    (void)state;
    if (small)
        skip();
    vectors base = draw(100000, 3, 1, false), queries = draw(65536, 3, 2, false);
    aw_index *index = filled("IVF256,Flat", AW_L2, base, NULL);
    results halves = new_results(queries.count * 2);
    for (int64_t first = 0, half = queries.count / 2; first < queries.count; first += half)
        assert_ok(aw_index_search(index, stream, half, queries.at + first * 3, 2, NULL,
                                  halves.distances + first * 2, halves.ids + first * 2));
    assert_same(search(index, stream, queries, 2, (aw_search_options){0}), halves);
    aw_index_destroy(index);
    free(base.at);
    free(queries.at);
}

static void a_list_may_pass_two_gibibytes(void **state) {
    (void)state;
    enum { D = 2048, BATCH = 4096, ROWS = 262145 };
    if (small)
        skip();
    vectors batch = draw(BATCH, D, 1, true), last = draw(1, D, 2, true);
    aw_index *index = on_device(trained("IVF1,Flat", AW_L2, last));
    for (int i = 0; i < ROWS / BATCH; i++)
        assert_ok(aw_index_add(index, stream, BATCH, batch.at, NULL));
    assert_ok(aw_index_add(index, stream, 1, last.at, NULL));
    assert_true(describe(index).device_bytes > (size_t)INT32_MAX);
    assert_same(search(index, stream, last, 1, EVERY_LIST),
                sorted(AW_L2, last, (int64_t[]){ROWS - 1}, last, 1));
    aw_index_destroy(index);
    free(batch.at);
    free(last.at);
}

static aw_pool_info pool_info(void) {
    aw_pool *pool = NULL;
    aw_pool_info info = {.size = sizeof info};
    assert_ok(aw_device_pool(device, &pool));
    assert_ok(aw_pool_describe(pool, &info));
    return info;
}

/* A copy would need room for both at once. This runs first, while the pool's peak is low. */
static void storage_grows_without_a_copy(void **state) {
    (void)state;
    enum { STEPS = 24 };
    if (small || !pool_info().virtual_memory)
        skip();
    vectors batch = draw(8192, 128, 1, true);
    for (int t = 0; t < 2; t++) {
        aw_index *index = on_device(trained(t ? "IVF4,Flat" : "Flat", AW_L2, batch));
        for (int i = 0; i < STEPS; i++)
            assert_ok(aw_index_add(index, stream, batch.count, batch.at, NULL));
        double bytes = (double)(STEPS * batch.count * batch.d) * sizeof(float);
        assert_in_range(describe(index).device_bytes, bytes, 1.03 * bytes);
        assert_in_range(pool_info().peak_live_bytes, bytes, 1.25 * bytes);
        aw_index_destroy(index);
        assert_int_equal(pool_info().live_bytes, 0);
    }
    free(batch.at);
}

static void running_out_of_memory_changes_nothing(void **state) {
    (void)state;
    if (small)
        skip();
    vectors base = draw(40000, 128, 1, true), few = {base.at, 500, base.d};
    vectors queries = draw(12000, 128, 2, true), some = {queries.at, 20, base.d};
    for (int t = 0; t < 2; t++) {
        aw_index *index = filled(t ? "IVF4,Flat" : "Flat", AW_L2, few, NULL);
        aw_pool *pool = NULL;
        assert_ok(aw_device_pool(device, &pool));
        assert_ok(aw_pool_trim(pool, 0));
        assert_ok(aw_setting_set("pool_limit", "18M"));
        assert_fails(aw_index_add(index, stream, base.count, base.at, NULL), AW_OUT_OF_MEMORY,
                     "limit");
        assert_int_equal(describe(index).count, few.count);
        /* These queries' scores do not fit at once. */
        assert_same(search(index, stream, t ? queries : some, 2, EVERY_LIST),
                    sorted(AW_L2, few, NULL, some, 2));
        assert_ok(aw_setting_set("pool_limit", NULL));
        aw_index_destroy(index);
    }
    free(base.at);
    free(queries.at);
}

/* search/memory: an option for f16 is refused, not ignored. */
static void misuse_is_refused(void **state) {
    (void)state;
    aw_index *index = NULL;
    float one = 1;
    int64_t id = 0;
    assert_fails(aw_index_create(device, 8, "IVF4,SQfp16", AW_L2, &index), AW_UNSUPPORTED,
                 "SQfp16");
    assert_fails(aw_index_create(device, 8, "IVF4,PQ2x9", AW_L2, &index), AW_UNSUPPORTED, "x9");
    assert_fails(aw_index_create(device, 8, "IVF99999999999999999999,Flat", AW_L2, &index),
                 AW_INVALID, "lists");
    assert_ok(aw_index_create(device, 1, "Flat", AW_L2, &index));
    assert_fails(aw_index_add(index, stream, INT64_MAX, &one, NULL), AW_INVALID, "cannot be");
    assert_fails(aw_index_add(index, stream, 1, NULL, NULL), AW_INVALID, "NULL");
    aw_search_options forgetful = {sizeof forgetful, .filter_count = 1, .filter_ids = &id};
    assert_fails(aw_index_search(index, stream, 1, &one, 1, &forgetful, &one, &id), AW_INVALID,
                 "allow or deny");
    aw_graph *graph = NULL;
    assert_ok(aw_capture_begin(stream));
    assert_fails(aw_index_add(index, stream, 1, &one, NULL), AW_INVALID, "captured");
    assert_ok(aw_capture_end(stream, &graph));
    aw_graph_destroy(graph);
    if (device != cpu)
        assert_fails(aw_index_reset(index, cpu_stream), AW_INVALID, "the stream is on cpu");
    aw_index_destroy(index);
    assert_int_equal(pool_info().live_bytes, 0);
}

int main(int argc, char **argv) {
    small = argc > 1 && !strcmp(argv[1], "small");
    snprintf(path, sizeof path, "/tmp/anywave-test-%d.index", (int)getpid());
    if (aw_device_open(NULL, &device) || aw_stream_create(device, &stream) ||
        aw_device_open("cpu", &cpu) || aw_stream_create(cpu, &cpu_stream)) {
        fprintf(stderr, "%s\n", aw_last_error());
        return EXIT_FAILURE;
    }
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(storage_grows_without_a_copy),
        cmocka_unit_test(ties_go_to_the_lower_id),
        cmocka_unit_test(every_k_works_up_to_the_limit),
        cmocka_unit_test(probing_every_list_gives_the_bits_of_flat),
        cmocka_unit_test(distances_far_from_the_origin_are_exact),
        cmocka_unit_test(results_depend_on_neither_device_nor_batch),
        cmocka_unit_test(filters_hold_on_every_path),
        cmocka_unit_test(adding_and_removing_follow_a_model),
        cmocka_unit_test(what_is_not_finite_is_never_found),
        cmocka_unit_test(training_here_gives_valid_lists_or_an_error),
        cmocka_unit_test(more_queries_than_a_grid_has_rows),
        cmocka_unit_test(running_out_of_memory_changes_nothing),
        cmocka_unit_test(a_list_may_pass_two_gibibytes),
        cmocka_unit_test(misuse_is_refused),
    };
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    unlink(path);
    return failures;
}
