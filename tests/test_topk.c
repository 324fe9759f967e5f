/* Top-k on the default device, by every solver that takes each case, against a sort. The cases are
 * faults that other libraries have had, and values that the harness's random data never has. With
 * the argument "large" it runs those that need gigabytes, and with "small" it leaves out those that
 * a simulator takes long over. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "runtime/compile.h"
#include "support/dice.h"
#include "support/testing.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

static aw_device *device;
static aw_stream *stream;
static bool small;

typedef struct selection {
    aw_dtype dtype;
    int64_t rows, columns, k;
    bool smallest;
    double (*value)(int64_t row, int64_t column);
    int64_t distinct_rows; /* unless 0, the rows repeat after so many */
    int repeats;           /* further runs */
} selection;

typedef struct element {
    double value;
    int64_t index;
    bool smallest;
} element;

static int compare(const void *left, const void *right) {
    const element *a = left, *b = right;
    int order = isnan(a->value) || isnan(b->value) ? !!isnan(a->value) - !!isnan(b->value)
                                                   : (a->value > b->value) - (a->value < b->value);
    return order ? (a->smallest ? order : -order) : (a->index > b->index) - (a->index < b->index);
}

/* One case's data on the host and the device, and what it should give. */
typedef struct bench {
    selection asked;
    aw_problem *problem;
    char *x, *wanted_values, *values;
    int64_t *wanted_indices, *indices;
    void *operands[AW_TOPK_OPERANDS];
    size_t size, results;
} bench;

static void sort_row(const bench *all, int64_t row) {
    const selection *asked = &all->asked;
    char *x = all->x + (size_t)(row * asked->columns) * all->size;
    element *sorted = calloc((size_t)asked->columns + 1, sizeof *sorted);
    for (int64_t i = 0; i < asked->columns; i++) {
        aw_set_element(asked->dtype, x, i, asked->value(row, i));
        sorted[i] = (element){aw_element(asked->dtype, x, i), i, asked->smallest};
    }
    qsort(sorted, (size_t)asked->columns, sizeof *sorted, compare);
    for (int64_t i = 0, at = row * asked->k; i < asked->k; i++, at++) {
        all->wanted_indices[at] = i < asked->columns ? sorted[i].index : -1;
        aw_set_element(asked->dtype, all->wanted_values, at,
                       asked->smallest ? INFINITY : -INFINITY);
        if (i < asked->columns)
            memcpy(all->wanted_values + (size_t)at * all->size,
                   x + (size_t)sorted[i].index * all->size, all->size);
    }
    free(sorted);
}

static void run_candidate(void *context, const aw_candidate *candidate, const char *refusal) {
    const bench *all = context;
    const selection *asked = &all->asked;
    if (refusal)
        return;
    aw_plan_options options = {sizeof options, candidate->solver, candidate->config};
    aw_plan *plan = NULL;
    void *workspace = NULL;
    assert_ok(aw_plan_create(device, all->problem, &options, &plan));
    assert_ok(aw_malloc(device, candidate->workspace + 1, &workspace));
    for (int run = 0; run <= asked->repeats; run++) {
        assert_ok(aw_fill(stream, all->operands[AW_TOPK_VALUES], 0x11, all->results * all->size));
        assert_ok(aw_fill(stream, all->operands[AW_TOPK_INDICES], 0x11, all->results * 8));
        assert_ok(aw_plan_run(plan, stream, (const void *const *)all->operands, AW_TOPK_OPERANDS,
                              workspace, candidate->workspace));
        assert_ok(
            aw_copy(stream, all->values, all->operands[AW_TOPK_VALUES], all->results * all->size));
        assert_ok(aw_copy(stream, all->indices, all->operands[AW_TOPK_INDICES], all->results * 8));
        assert_ok(aw_stream_synchronize(stream));
        for (size_t i = 0; i < all->results; i++) {
            size_t same = i % (size_t)(asked->distinct_rows * asked->k);
            if (all->indices[i] != all->wanted_indices[same] ||
                memcmp(all->values + i * all->size, all->wanted_values + same * all->size,
                       all->size) != 0)
                fail_msg("%s(%s), %" PRId64 " of %" PRId64 ": result %zu is %g at %" PRId64
                         ", and should be at %" PRId64,
                         candidate->solver, candidate->config, asked->k, asked->columns, i,
                         aw_element(asked->dtype, all->values, (int64_t)i), all->indices[i],
                         all->wanted_indices[same]);
        }
    }
    assert_ok(aw_free(device, workspace));
    assert_ok(aw_plan_destroy(plan));
}

static aw_status describe(const selection *asked, aw_dtype index_type, aw_problem **problem) {
    aw_tensor_desc x, values, indices;
    const int64_t in[] = {asked->rows, asked->columns}, out[] = {asked->rows, asked->k};
    assert_ok(aw_tensor_init(&x, sizeof x, asked->dtype, 2, in, AW_CHANNELS_FIRST));
    assert_ok(aw_tensor_init(&values, sizeof x, asked->dtype, 2, out, AW_CHANNELS_FIRST));
    assert_ok(aw_tensor_init(&indices, sizeof x, index_type, 2, out, AW_CHANNELS_FIRST));
    aw_topk_desc topk = {sizeof topk, asked->smallest};
    return aw_topk_problem(&topk, (const aw_tensor_desc *[]){&x, &values, &indices}, 3, problem);
}

static void assert_sorted_prefix(selection asked) {
    int64_t distinct = asked.distinct_rows = asked.distinct_rows ? asked.distinct_rows : asked.rows;
    bench all = {asked, .size = aw_dtype_size(asked.dtype),
                 .results = (size_t)(asked.rows * asked.k)};
    size_t row_bytes = (size_t)asked.columns * all.size;
    all.x = malloc((size_t)distinct * row_bytes + 1);
    all.values = malloc(all.results * all.size);
    all.wanted_values = malloc(all.results * all.size);
    all.indices = malloc(all.results * 8);
    all.wanted_indices = malloc(all.results * 8);
    for (int64_t row = 0; row < distinct; row++)
        sort_row(&all, row);
    const size_t bytes[] = {(size_t)asked.rows * row_bytes + 1, all.results * all.size,
                            all.results * 8};
    for (int t = 0; t < AW_TOPK_OPERANDS; t++)
        assert_ok(aw_malloc(device, bytes[t], &all.operands[t]));
    for (int64_t row = 0; row < asked.rows; row += distinct)
        assert_ok(aw_copy(stream, (char *)all.operands[AW_TOPK_X] + (size_t)row * row_bytes, all.x,
                          (size_t)aw_min(distinct, asked.rows - row) * row_bytes));
    assert_ok(describe(&asked, AW_I64, &all.problem));
    all.indices[0] = INT64_MIN;
    assert_ok(aw_problem_explain(device, all.problem, run_candidate, &all));
    assert_true(all.indices[0] == all.wanted_indices[0]); /* some solver ran */
    for (int t = 0; t < AW_TOPK_OPERANDS; t++)
        assert_ok(aw_free(device, all.operands[t]));
    aw_problem_destroy(all.problem);
    free(all.x);
    free(all.values);
    free(all.wanted_values);
    free(all.indices);
    free(all.wanted_indices);
}

static double noise(int64_t row, int64_t column) {
    return 2 * uniform(&(dice){(uint64_t)row * 0x5851f42d4c957f2d, column}) - 1;
}

static double three_finite(int64_t row, int64_t column) {
    return column % 400 == 150 ? noise(row, column) : INFINITY;
}

static double mostly_infinite(int64_t row, int64_t column) {
    return column % 4099 == 7 ? noise(row, column) : INFINITY;
}

static double special(int64_t row, int64_t column) {
    static const double values[] = {NAN, -NAN, INFINITY, -INFINITY, 0.0,   -0.0,
                                    1,   -1,   0x1p-24,  -0x1p-24,  1e-40, -1e-40};
    int64_t pick = (int64_t)((noise(row, column) + 1) * 6);
    return values[row == 1 ? 4 + pick % 2 : row == 2 ? pick % 2 : pick];
}

/* Rising, falling, equal, a hump, and steps. */
static double ordered(int64_t row, int64_t column) {
    double at = (double)column;
    return (double[]){at, -at, 1, -fabs(at - 9000), floor(at / 5000)}[row];
}

static double one(int64_t row, int64_t column) {
    (void)row, (void)column;
    return 1;
}

/* topk/nan-inf */
static void too_few_finite_values_follow_one_rule(void **state) {
    (void)state;
    assert_sorted_prefix((selection){AW_F32, 1, 1000, 8, true, three_finite});
    assert_sorted_prefix((selection){AW_F32, 1, 1000, 300, true, three_finite});
}

static void nans_zeros_and_subnormals_keep_their_order_and_bits(void **state) {
    (void)state;
    for (aw_dtype dtype = AW_F32; dtype <= (small ? AW_F16 : AW_BF16); dtype++)
        for (int smallest = 0; smallest < 2; smallest++) {
            assert_sorted_prefix((selection){dtype, 3, 41, 32, smallest, special});
            assert_sorted_prefix((selection){dtype, 3, 9001, 20, smallest, special});
            assert_sorted_prefix((selection){dtype, 3, 9001, 2000, smallest, special});
        }
}

/* topk/index */
static void indices_name_their_values_every_time(void **state) {
    (void)state;
    assert_sorted_prefix(
        (selection){AW_F32, 1, 100000, 2048, false, noise, .repeats = small ? 1 : 19});
}

/* topk/speed; bench/topk.py times such rows as "masked". */
static void a_row_of_halves_may_be_mostly_infinite(void **state) {
    (void)state;
    assert_sorted_prefix((selection){AW_F16, 1, 255616, 129, true, mostly_infinite});
    assert_sorted_prefix((selection){AW_F16, 1, 255616, 129, false, mostly_infinite});
}

/* topk/short-row */
static void short_rows_are_padded(void **state) {
    (void)state;
    static const int64_t lengths[] = {0, 1, 5};
    for (int i = 0; i < 6; i++)
        assert_sorted_prefix((selection){AW_F32, 3, lengths[i / 2], 4, i % 2, noise});
    assert_sorted_prefix((selection){AW_F16, 2, 2500, 5000, false, noise});
}

/* topk/many-rows */
static void rows_may_be_many(void **state) {
    (void)state;
    assert_sorted_prefix((selection){AW_F32, small ? 67 : 60000, 1000, 10, false, noise, 61});
}

/* topk/partial-wave */
static void lengths_need_not_fill_a_wave(void **state) {
    (void)state;
    static const int64_t sizes[] = {31, 33, 63, 65, 96};
    for (int n = 0; n < AW_COUNT(sizes); n++)
        for (int k = 0; k <= n; k++)
            assert_sorted_prefix((selection){AW_F32, 2, sizes[n], sizes[k], k % 2, noise});
}

/* wave-size: the places of equal values are sums of ones over a wave. */
static void the_wave_size_changes_nothing(void **state) {
    (void)state;
    assert_sorted_prefix((selection){AW_F32, 1, 64, 64, false, one});
    assert_sorted_prefix((selection){AW_F32, 1, 64, 33, false, one});
    assert_sorted_prefix((selection){AW_F32, 1, 64, 33, false, noise});
}

static void a_build_for_the_other_wave_size_is_refused(void **state) {
    (void)state;
    aw_device_info info = {.size = sizeof info};
    assert_ok(aw_device_describe(device, &info));
    if (info.backend == AW_CPU)
        skip();
    info.wave_size = 32 + 64 - info.wave_size;
    aw_kernel_spec kernel = {"ops/topk/grid_sort.cu", "topk_grid_sort"};
    aw_blob code = {0};
    assert_fails(aw_kernel_compile_here(&info, &kernel, &code), AW_COMPILE_ERROR, "wave size");
}

static void ordered_rows_overflow_no_pool(void **state) {
    (void)state;
    assert_sorted_prefix((selection){AW_F32, 5, 30001, 30, false, ordered});
    assert_sorted_prefix((selection){AW_F16, 5, 30001, 2048, true, ordered});
}

static void k_reaches_the_limit_and_no_further(void **state) {
    (void)state;
    assert_int_equal(aw_topk_limit(), 65536);
    assert_sorted_prefix((selection){AW_F32, 1, 80000, small ? 12000 : 65536, false, noise});
    aw_problem *problem = NULL;
    assert_fails(describe(&(selection){AW_F32, 1, 80000, 65537}, AW_I64, &problem), AW_UNSUPPORTED,
                 "the most is 65536");
}

static void indices_must_hold_the_row(void **state) {
    (void)state;
    aw_problem *problem = NULL;
    assert_fails(describe(&(selection){AW_F16, 1, 3000000000, 1}, AW_I32, &problem), AW_INVALID,
                 "need int64");
    assert_fails(describe(&(selection){AW_F16, 1, UINT32_MAX, 1}, AW_I64, &problem), AW_UNSUPPORTED,
                 "select in parts");
    assert_fails(describe(&(selection){AW_F16, 1, 9, 1}, AW_F32, &problem), AW_INVALID,
                 "int64 or int32");
}

/* topk/overflow: its offsets in bytes pass 2^32. */
static void offsets_may_be_large(void **state) {
    (void)state;
    assert_sorted_prefix((selection){AW_F32, 2160, 500000, 20, false, noise, 3});
}

int main(int argc, char **argv) {
    const struct CMUnitTest large[] = {cmocka_unit_test(offsets_may_be_large)};
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(too_few_finite_values_follow_one_rule),
        cmocka_unit_test(nans_zeros_and_subnormals_keep_their_order_and_bits),
        cmocka_unit_test(indices_name_their_values_every_time),
        cmocka_unit_test(a_row_of_halves_may_be_mostly_infinite),
        cmocka_unit_test(short_rows_are_padded),
        cmocka_unit_test(rows_may_be_many),
        cmocka_unit_test(lengths_need_not_fill_a_wave),
        cmocka_unit_test(the_wave_size_changes_nothing),
        cmocka_unit_test(a_build_for_the_other_wave_size_is_refused),
        cmocka_unit_test(ordered_rows_overflow_no_pool),
        cmocka_unit_test(k_reaches_the_limit_and_no_further),
        cmocka_unit_test(indices_must_hold_the_row),
    };
    small = argc > 1 && !strcmp(argv[1], "small");
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    int failed = argc > 1 && !strcmp(argv[1], "large") ? cmocka_run_group_tests(large, NULL, NULL)
                                                       : cmocka_run_group_tests(tests, NULL, NULL);
    aw_stream_destroy(stream);
    return failed;
}
