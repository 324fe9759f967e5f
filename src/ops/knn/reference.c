/* The definition of exact search, on a trial's data. It shares no arithmetic with the solvers. */
#include "ops/common/reference.h"

#include "base/memory.h"
#include "ops/knn/knn.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>

enum { SUMS = 16 };

typedef struct vector {
    aw_random_data data;
    int64_t first, step, dimension;
} vector;

static vector vector_of(const aw_problem *problem, uint64_t seed, int operand, int64_t row) {
    const aw_tensor_desc *tensor = &problem->operands[operand].tensor;
    return (vector){aw_random_operand(problem, seed, operand), row * tensor->strides[0],
                    tensor->strides[1], tensor->shape[1]};
}

static float sum_of(vector a, vector b, bool of_differences) {
    float sums[SUMS] = {0};
    for (int64_t i = 0; i < a.dimension; i++) {
        float left = (float)aw_random_value(a.data, a.first + i * a.step);
        float right = (float)aw_random_value(b.data, b.first + i * b.step);
        if (of_differences)
            left = right = left - right;
        sums[i % SUMS] = fmaf(left, right, sums[i % SUMS]);
    }
    for (int half = SUMS / 2; half; half /= 2)
        for (int i = 0; i < half; i++)
            sums[i] += sums[i + half];
    return sums[0];
}

float aw_knn_reference_distance(const aw_problem *problem, uint64_t seed, aw_metric metric,
                                int query_operand, int64_t query, int base_operand, int64_t row) {
    vector q = vector_of(problem, seed, query_operand, query);
    vector b = vector_of(problem, seed, base_operand, row);
    float sum = sum_of(q, b, metric == AW_L2);
    if (metric != AW_COSINE)
        return sum;
    float lengths = sqrtf(sum_of(q, q, false)) * sqrtf(sum_of(b, b, false));
    return lengths == 0 ? 0 : sum / lengths;
}

/* Negative for a row that may not be returned. */
static int64_t id_of(const aw_problem *problem, uint64_t seed, int64_t row) {
    const aw_operand *filter = &problem->operands[AW_KNN_FILTER];
    int64_t id = problem->operands[AW_KNN_LABELS].read
                     ? (int64_t)aw_reference_input(problem, seed, AW_KNN_LABELS, &row)
                     : row;
    int64_t byte = id / 8;
    if (id < 0 || !filter->read)
        return id;
    bool set = byte < filter->tensor.shape[0] &&
               ((int)aw_reference_input(problem, seed, AW_KNN_FILTER, &byte) >> id % 8 & 1);
    return set ? id : -1;
}

typedef struct neighbour {
    float farness;
    int32_t row;
} neighbour;

static int nearer_first(const void *first, const void *second) {
    const neighbour *a = first, *b = second;
    return a->farness != b->farness ? (a->farness < b->farness ? -1 : 1) : a->row - b->row;
}

aw_expected aw_knn_reference(const aw_problem *problem, uint64_t seed, int output,
                             const int64_t *index) {
    const aw_knn_desc *knn = &aw_spec_of(problem)->desc.knn;
    int64_t rows = problem->operands[AW_KNN_BASE].tensor.shape[0], found = 0;
    float sign = knn->metric == AW_L2 ? 1 : -1;
    neighbour *all = aw_host_new((size_t)(rows + 1) * sizeof *all);
    if (!all)
        return (aw_expected){.lacked_memory = true};
    for (int32_t row = 0; row < rows; row++)
        if (id_of(problem, seed, row) >= 0)
            all[found++] = (neighbour){sign * aw_knn_reference_distance(problem, seed, knn->metric,
                                                                        AW_KNN_QUERIES, index[0],
                                                                        AW_KNN_BASE, row),
                                       row};
    qsort(all, (size_t)found, sizeof *all, nearer_first);
    neighbour wanted = index[1] < found ? all[index[1]] : (neighbour){FLT_MAX, -1};
    aw_host_free(all);
    if (output == AW_KNN_DISTANCES)
        return (aw_expected){sign * wanted.farness};
    return (aw_expected){
        wanted.row < 0 ? -1 : (double)(id_of(problem, seed, wanted.row) + knn->first_id)};
}
