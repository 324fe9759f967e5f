/* Exact search: its checks and its public functions. */
#include "ops/knn/knn.h"

#include "ops/common/check.h"
#include "ops/operators.h"

#include <anywave/topk.h>

#include <inttypes.h>

enum {
    BASE = AW_KNN_BASE,
    QUERIES = AW_KNN_QUERIES,
    DISTANCES = AW_KNN_DISTANCES,
    IDS = AW_KNN_IDS,
    LABELS = AW_KNN_LABELS,
    FILTER = AW_KNN_FILTER
};

_Static_assert((int)AW_KNN_DOT == AW_INNER_PRODUCT && (int)AW_KNN_COSINE == AW_COSINE,
               "kernels number the metrics as the API does");

const char *const aw_metric_names[] = {"l2", "ip", "cosine", NULL};

const char *const aw_knn_operand_names[AW_KNN_OPERANDS] = {"base", "queries", "distances",
                                                           "ids",  "labels",  "filter"};

static const aw_field fields[] = {
    AW_FIELD(aw_knn_desc, metric, AW_FIELD_NAMED, AW_L2, aw_metric_names),
    AW_FIELD(aw_knn_desc, first_id, AW_FIELD_COUNT),
    {NULL},
};

aw_status aw_knn_check_form(const aw_tensor_desc *tensor, const char *name) {
    if (aw_dtype_size(tensor->dtype) > 2 && tensor->dtype != AW_F32)
        return AW_FAIL(AW_INVALID, "%s is %s; vectors must be f32, f16, bf16, int8 or uint8", name,
                       aw_dtype_name(tensor->dtype));
    if (tensor->rank != 2 || tensor->shape[0] > INT32_MAX || tensor->shape[1] < 1 ||
        tensor->shape[1] > INT32_MAX)
        return AW_FAIL(AW_INVALID,
                       "%s has shape %s; it must be [vectors, dimension], both below 2^31, with a "
                       "dimension of at least 1",
                       name, AW_SHAPE(tensor));
    return AW_OK;
}

aw_status aw_knn_check_vectors(const aw_spec *spec, int operand) {
    AW_TRY(aw_check_present(spec, operand));
    return aw_knn_check_form(aw_spec_tensor(spec, operand), spec->base.op->operand_names[operand]);
}

static aw_status check_typed(const aw_spec *spec, int operand, aw_dtype dtype, int rank,
                             const int64_t *shape) {
    AW_TRY(aw_check_shape(spec, operand, rank, shape));
    aw_dtype given = aw_spec_tensor(spec, operand)->dtype;
    if (given != dtype)
        return AW_FAIL(AW_INVALID, "%s is %s; it must be %s", spec->base.op->operand_names[operand],
                       aw_dtype_name(given), aw_dtype_name(dtype));
    return AW_OK;
}

aw_status aw_knn_check_dense(const aw_spec *spec, int operand, aw_dtype dtype, int rank,
                             const int64_t *shape) {
    AW_TRY(check_typed(spec, operand, dtype, rank, shape));
    const aw_tensor_desc *tensor = aw_spec_tensor(spec, operand);
    if (aw_tensor_elements(tensor) && !aw_tensor_has_layout(tensor, AW_CHANNELS_FIRST))
        return AW_FAIL(AW_INVALID, "%s must be dense, with its elements in order",
                       spec->base.op->operand_names[operand]);
    return AW_OK;
}

static aw_status check(aw_spec *spec) {
    const aw_tensor_desc *base = aw_spec_tensor(spec, BASE);
    AW_TRY(aw_knn_check_vectors(spec, BASE));
    AW_TRY(aw_knn_check_vectors(spec, QUERIES));
    int64_t queries = aw_spec_tensor(spec, QUERIES)->shape[0];
    AW_TRY(aw_check_shape(spec, QUERIES, 2, (int64_t[]){queries, base->shape[1]}));
    AW_TRY(aw_check_present(spec, DISTANCES));
    AW_TRY(aw_check_rank(spec, DISTANCES, 2, 2));
    int64_t k = aw_spec_tensor(spec, DISTANCES)->shape[1];
    if (k < 1 || k > aw_topk_limit())
        return AW_FAIL(AW_INVALID, "k is %" PRId64 "; it must be from 1 to %" PRId64, k,
                       aw_topk_limit());
    AW_TRY(check_typed(spec, DISTANCES, AW_F32, 2, (int64_t[]){queries, k}));
    AW_TRY(check_typed(spec, IDS, AW_I64, 2, (int64_t[]){queries, k}));
    if (aw_spec_has(spec, LABELS)) {
        AW_TRY(aw_knn_check_dense(spec, LABELS, AW_I64, 1, base->shape));
        spec->base.operands[LABELS].choices = (int32_t)base->shape[0];
    }
    if (aw_spec_has(spec, FILTER))
        AW_TRY(aw_knn_check_dense(spec, FILTER, AW_U8, 1, aw_spec_tensor(spec, FILTER)->shape));
    AW_TRY(aw_mark_output(spec, DISTANCES));
    return aw_mark_output(spec, IDS);
}

aw_knn_vectors aw_knn_vectors_of(const aw_tensor_desc *tensor) {
    int64_t bytes = (int64_t)aw_dtype_size(tensor->dtype);
    return (aw_knn_vectors){.count = tensor->shape[0],
                            .dimension = tensor->shape[1],
                            .pitch = tensor->strides[0] * bytes,
                            .step = (tensor->shape[1] > 1 ? tensor->strides[1] : 1) * bytes,
                            .dtype = tensor->dtype,
                            .in_fours = tensor->strides[1] == 1 && tensor->strides[0] % 4 == 0 &&
                                        (int64_t)tensor->alignment >= 4 * bytes};
}

aw_knn_search aw_knn_search_of(const aw_spec *spec) {
    const aw_tensor_desc *distances = aw_spec_tensor(spec, DISTANCES);
    const aw_tensor_desc *ids = aw_spec_tensor(spec, IDS);
    return (aw_knn_search){
        .base = aw_knn_vectors_of(aw_spec_tensor(spec, BASE)),
        .queries = aw_knn_vectors_of(aw_spec_tensor(spec, QUERIES)),
        .distance_strides = {distances->strides[0], distances->strides[1]},
        .id_strides = {ids->strides[0], ids->strides[1]},
        .filter_bytes = aw_spec_has(spec, FILTER) ? aw_spec_tensor(spec, FILTER)->shape[0] : -1,
        .first_id = spec->desc.knn.first_id,
        .k = (int)distances->shape[1],
        .metric = spec->desc.knn.metric};
}

void aw_knn_bind(aw_step *step, aw_knn_search *search, const aw_spec *spec) {
    const void *holes[AW_KNN_OPERANDS] = {&search->base.at, &search->queries.at, &search->distances,
                                          &search->ids,     &search->labels,     &search->filter};
    for (int i = 0; i < AW_KNN_OPERANDS; i++)
        aw_step_bind(step, holes[i], aw_spec_place(spec, i));
}

static double operations(const aw_spec *spec) {
    return 2 * (double)aw_tensor_elements(aw_spec_tensor(spec, BASE)) *
           (double)aw_spec_tensor(spec, QUERIES)->shape[0];
}

static double reference_operations(const aw_problem *problem) {
    const aw_tensor_desc *base = &problem->operands[BASE].tensor;
    return 8 * (double)base->shape[0] * (double)(base->shape[1] + 32);
}

/* Distances have the very bits of their definition. */
static double epsilon_of(const aw_problem *problem, int output) {
    (void)problem;
    (void)output;
    return 0;
}

/* The best method follows the dimension, k and the metric, so those make a layer. */
static double layer(const aw_problem *problem, char key[AW_LINE_TEXT]) {
    aw_knn_search search = aw_knn_search_of(aw_spec_of(problem));
    aw_spec_layer(problem, key);
    aw_append(key, AW_LINE_TEXT, " d=%lld k=%d %s", search.base.dimension, search.k,
              aw_metric_names[search.metric]);
    return (double)search.base.count * (double)search.queries.count;
}

static const aw_solver *const solvers[] = {&aw_knn_cpu_direct_solver,    &aw_knn_cpu_screen_solver,
                                           &aw_knn_gpu_direct_solver,    &aw_knn_gpu_screen_solver,
                                           &aw_knn_hopper_screen_solver, NULL};

const aw_op aw_knn_op = {
    .base = {.problem_bytes = sizeof(aw_spec),
             .describe = aw_spec_describe,
             .layer = layer,
             .name = "knn",
             .operand_count = AW_KNN_OPERANDS,
             .operand_names = aw_knn_operand_names,
             .solvers = solvers,
             .reference_of = aw_knn_reference,
             .reference_operations = reference_operations,
             .epsilon_of = epsilon_of},
    .desc_bytes = sizeof(aw_knn_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
};

aw_status aw_knn_problem(const aw_knn_desc *knn, const aw_tensor_desc *const *tensors,
                         int32_t tensor_count, aw_problem **problem) {
    return aw_op_problem(&aw_knn_op, 0, knn, tensors, tensor_count, problem);
}

aw_status aw_knn(aw_stream *stream, const aw_knn_desc *knn, const aw_tensor_desc *const *tensors,
                 const void *const *operands, int32_t operand_count) {
    return aw_op_call(&aw_knn_op, stream, 0, knn, tensors, operands, operand_count);
}
