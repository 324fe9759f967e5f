#include "support/search_case.h"

#include "base/dtype.h"
#include "support/dice.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

double search_noise(int64_t salt, int64_t row, int64_t column) {
    return 2 * uniform(&(dice){aw_scramble((uint64_t)salt, row), column}) - 1;
}

static void *add_operand(search_case *search, int operand, aw_dtype dtype, int rank, int64_t rows,
                         int64_t columns) {
    assert_ok(aw_tensor_init(&search->descs[operand], sizeof *search->descs, dtype, rank,
                             (int64_t[]){rows, columns}, AW_CHANNELS_FIRST));
    search->tensors[operand] = &search->descs[operand];
    return search->operands[operand] = calloc((size_t)(rows * columns) + 1, aw_dtype_size(dtype));
}

/* Returns the values as the type holds them. */
static float *add_vectors(search_case *search, int operand, int64_t rows, element_fn element) {
    int64_t dimension = search->dimension;
    void *stored = add_operand(search, operand, search->dtype, 2, rows, dimension);
    float *values = calloc((size_t)(rows * dimension) + 1, sizeof *values);
    for (int64_t i = 0; i < rows * dimension; i++) {
        aw_set_element(search->dtype, stored, i, element(i / dimension, i % dimension));
        values[i] = (float)aw_element(search->dtype, stored, i);
    }
    return values;
}

static float sum_of(const float *a, const float *b, int64_t count, bool of_differences) {
    float sums[16] = {0};
    for (int64_t i = 0; i < count; i++)
        sums[i % 16] = of_differences ? fmaf(a[i] - b[i], a[i] - b[i], sums[i % 16])
                                      : fmaf(a[i], b[i], sums[i % 16]);
    for (int i = 15; i; i--) /* into i without its highest bit */
        sums[i - (i >= 8 ? 8 : i >= 4 ? 4 : i >= 2 ? 2 : 1)] += sums[i];
    return sums[0];
}

static float distance_of(aw_metric metric, const float *query, const float *row, int64_t count) {
    float sum = sum_of(query, row, count, metric == AW_L2);
    if (metric != AW_COSINE)
        return sum;
    float lengths =
        sqrtf(sum_of(query, query, count, false)) * sqrtf(sum_of(row, row, count, false));
    return lengths == 0 ? 0 : sum / lengths;
}

typedef struct neighbour {
    float farness;
    int64_t row, id;
} neighbour;

static int compare(const void *left, const void *right) {
    const neighbour *a = left, *b = right;
    return a->farness != b->farness ? (a->farness < b->farness ? -1 : 1) : (int)(a->row - b->row);
}

static void answer(search_case *search, const float *base, const float *query, int64_t q) {
    neighbour *found = calloc((size_t)search->rows + 1, sizeof *found);
    float sign = search->desc.metric == AW_L2 ? 1 : -1;
    int64_t count = 0, dimension = search->dimension;
    for (int64_t row = 0; row < search->rows; row++) {
        int64_t id = search->label ? search->label(row) : row;
        if (id < 0 || (search->allows && (id / 8 >= search->filter_bytes || !search->allows(id))))
            continue;
        float farness =
            sign * distance_of(search->desc.metric, query, base + row * dimension, dimension);
        if (farness < INFINITY)
            found[count++] = (neighbour){farness, row, id + search->desc.first_id};
    }
    qsort(found, (size_t)count, sizeof *found, compare);
    for (int64_t i = 0; i < search->k; i++) {
        search->distances[q * search->k + i] = sign * (i < count ? found[i].farness : FLT_MAX) + 0;
        search->ids[q * search->k + i] = i < count ? found[i].id : -1;
    }
    free(found);
}

void search_case_open(search_case *search) {
    search->desc.size = sizeof search->desc;
    float *base = add_vectors(search, AW_KNN_BASE, search->rows, search->base);
    float *queries = add_vectors(search, AW_KNN_QUERIES, search->queries, search->query);
    search->distances =
        add_operand(search, AW_KNN_DISTANCES, AW_F32, 2, search->queries, search->k);
    search->ids = add_operand(search, AW_KNN_IDS, AW_I64, 2, search->queries, search->k);
    if (search->label) {
        int64_t *labels = add_operand(search, AW_KNN_LABELS, AW_I64, 1, search->rows, 1);
        for (int64_t row = 0; row < search->rows; row++)
            labels[row] = search->label(row);
    }
    if (search->allows) {
        uint8_t *filter = add_operand(search, AW_KNN_FILTER, AW_U8, 1, search->filter_bytes, 1);
        for (int64_t id = 0; id < 8 * search->filter_bytes; id++)
            filter[id / 8] |= (uint8_t)(search->allows(id) << id % 8);
    }
    for (int64_t q = 0; q < search->queries; q++)
        answer(search, base, queries + q * search->dimension, q);
    free(base);
    free(queries);
}

void search_case_close(search_case *search) {
    for (int i = 0; i < AW_KNN_OPERANDS; i++)
        free(search->operands[i]);
}

void assert_answer(const search_case *search, const float *distances, const int64_t *ids,
                   const char *source) {
    for (int64_t i = 0; i < search->queries * search->k; i++)
        if (ids[i] != search->ids[i] ||
            aw_float_bits(distances[i]) != aw_float_bits(search->distances[i]))
            fail_msg("%s, metric %d: result %" PRId64 " of query %" PRId64 " is %" PRId64
                     " at %.9g, and should be %" PRId64 " at %.9g",
                     source, search->desc.metric, i % search->k, i / search->k, ids[i],
                     distances[i], search->ids[i], search->distances[i]);
}

typedef struct shortlist {
    int count;
    aw_candidate candidate[16];
} shortlist;

static void keep_first_and_last(void *context, const aw_candidate *candidate, const char *refusal) {
    shortlist *list = context;
    if (refusal)
        return;
    bool third =
        list->count > 1 && !strcmp(list->candidate[list->count - 2].solver, candidate->solver);
    list->count += !third;
    list->candidate[list->count - 1] = *candidate;
}

static void assert_candidate_answers(const search_case *search, aw_device *device,
                                     const aw_problem *problem, const aw_candidate *candidate) {
    aw_plan_options options = {sizeof options, candidate->solver,
                               candidate->solver ? candidate->config : NULL};
    aw_plan *plan = NULL;
    aw_stream *stream = NULL;
    void *operands[AW_KNN_OPERANDS] = {0}, *workspace = NULL;
    size_t bytes[AW_KNN_OPERANDS] = {0};
    assert_ok(aw_plan_create(device, problem, &options, &plan));
    assert_ok(aw_stream_create(device, &stream));
    assert_ok(aw_malloc(device, candidate->workspace, &workspace));
    for (int i = 0; i < AW_KNN_OPERANDS; i++) {
        if (search->tensors[i])
            assert_ok(aw_tensor_bytes(search->tensors[i], &bytes[i]));
        assert_ok(aw_malloc(device, bytes[i], &operands[i]));
        assert_ok(i == AW_KNN_DISTANCES || i == AW_KNN_IDS
                      ? aw_fill(stream, operands[i], 0x55, bytes[i])
                      : aw_copy(stream, operands[i], search->operands[i], bytes[i]));
    }
    assert_ok(aw_plan_run(plan, stream, (const void **)operands, AW_KNN_OPERANDS, workspace,
                          candidate->workspace));
    float *distances = malloc(bytes[AW_KNN_DISTANCES] + 1);
    int64_t *ids = malloc(bytes[AW_KNN_IDS] + 1);
    assert_ok(aw_copy(stream, distances, operands[AW_KNN_DISTANCES], bytes[AW_KNN_DISTANCES]));
    assert_ok(aw_copy(stream, ids, operands[AW_KNN_IDS], bytes[AW_KNN_IDS]));
    assert_ok(aw_stream_synchronize(stream));
    char source[256];
    snprintf(source, sizeof source, "%s(%s)", options.solver ? options.solver : "",
             candidate->config);
    assert_answer(search, distances, ids, source);
    for (int i = 0; i < AW_KNN_OPERANDS; i++)
        aw_free(device, operands[i]);
    aw_free(device, workspace);
    aw_stream_destroy(stream);
    aw_plan_destroy(plan);
    free(distances);
    free(ids);
}

void assert_solvers_answer(const search_case *search, aw_device *device) {
    aw_problem *problem = NULL;
    shortlist list = {0};
    assert_ok(aw_knn_problem(&search->desc, search->tensors, AW_KNN_OPERANDS, &problem));
    assert_ok(aw_problem_explain(device, problem, keep_first_and_last, &list));
    list.count += !list.count; /* with no queries, the default plan does nothing */
    for (int i = 0; i < list.count; i++)
        assert_candidate_answers(search, device, problem, &list.candidate[i]);
    aw_problem_destroy(problem);
}
