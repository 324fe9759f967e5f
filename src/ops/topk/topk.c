/* Top-k: its checks and its public functions. */
#include "ops/topk/topk.h"

#include "ops/common/check.h"
#include "ops/operators.h"

#include <inttypes.h>

enum { X = AW_TOPK_X, VALUES = AW_TOPK_VALUES, INDICES = AW_TOPK_INDICES };
enum { LARGEST_K = 65536 };

static const char *const operand_names[AW_TOPK_OPERANDS] = {"x", "values", "indices"};

static const aw_field fields[] = {
    AW_FIELD(aw_topk_desc, smallest, AW_FIELD_SWITCH, 0),
    AW_FIELD(aw_topk_desc, first_index, AW_FIELD_COUNT, 0),
    {NULL},
};

static aw_status check_indices(const aw_spec *spec, int64_t columns) {
    aw_dtype dtype = aw_spec_tensor(spec, INDICES)->dtype;
    if (dtype != AW_I64 && dtype != AW_I32)
        return AW_FAIL(AW_INVALID, "indices is %s; it must be int64 or int32",
                       aw_dtype_name(dtype));
    if (columns >= UINT32_MAX)
        return AW_FAIL(AW_UNSUPPORTED,
                       "a row has %" PRId64 " elements, and the most is 2^32 - 2; select in parts",
                       columns);
    if (dtype == AW_I32 && columns - 1 + spec->desc.topk.first_index > INT32_MAX)
        return AW_FAIL(AW_INVALID, "a row has %" PRId64 " elements; its indices need int64",
                       columns);
    return AW_OK;
}

static aw_status check(aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *values = aw_spec_tensor(spec, VALUES);
    AW_TRY(aw_check_float(spec, X));
    AW_TRY(aw_check_rank(spec, X, 1, AW_MAX_RANK));
    AW_TRY(aw_check_present(spec, VALUES));
    AW_TRY(aw_check_type(spec, VALUES, X, false));
    aw_tensor_desc wanted = *x;
    int64_t k = wanted.shape[x->rank - 1] = values->rank ? values->shape[values->rank - 1] : 1;
    AW_TRY(aw_check_shape(spec, VALUES, x->rank, wanted.shape));
    AW_TRY(aw_check_shape(spec, INDICES, x->rank, wanted.shape));
    if (k > LARGEST_K)
        return AW_FAIL(AW_UNSUPPORTED, "k is %" PRId64 "; the most is %d, on every device", k,
                       LARGEST_K);
    AW_TRY(check_indices(spec, x->shape[x->rank - 1]));
    AW_TRY(aw_mark_output(spec, VALUES));
    return aw_mark_output(spec, INDICES);
}

aw_topk_shape aw_topk_shape_of(const aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    aw_topk_shape shape = {.k = aw_spec_tensor(spec, VALUES)->shape[x->rank - 1]};
    for (int i = 0; i < x->rank; i++) {
        shape.columns.size = x->shape[i];
        for (int t = 0; t < AW_TOPK_OPERANDS; t++)
            shape.columns.stride[t] = aw_spec_tensor(spec, t)->strides[i];
        if (i < x->rank - 1)
            aw_loops_insert(&shape.rows, 0, shape.columns);
    }
    aw_loops_order(&shape.rows, X);
    return shape;
}

static double operations(const aw_spec *spec) {
    return (double)aw_tensor_elements(aw_spec_tensor(spec, X)) +
           (double)aw_tensor_elements(aw_spec_tensor(spec, VALUES));
}

static double reference_operations(const aw_problem *problem) {
    const aw_tensor_desc *x = &problem->operands[X].tensor;
    return 8 * (double)x->shape[x->rank - 1];
}

static double exact(const aw_problem *problem, int output) {
    (void)problem, (void)output;
    return 0;
}

/* The best method follows k and the length of a row, so those make a layer. */
static double layer(const aw_problem *problem, char key[AW_LINE_TEXT]) {
    aw_topk_shape shape = aw_topk_shape_of(aw_spec_of(problem));
    double size = aw_spec_layer(problem, key);
    aw_append(key, AW_LINE_TEXT, " k=%" PRId64 " columns=2^%d", shape.k,
              64 - __builtin_clzll((uint64_t)shape.columns.size | 1));
    return size;
}

static const aw_solver *const solvers[] = {&aw_topk_cpu_solver, &aw_topk_wave_solver,
                                           &aw_topk_block_solver, &aw_topk_grid_solver, NULL};

const aw_op aw_topk_op = {
    .base = {.name = "topk",
             .problem_bytes = sizeof(aw_spec),
             .operand_count = AW_TOPK_OPERANDS,
             .operand_names = operand_names,
             .solvers = solvers,
             .describe = aw_spec_describe,
             .layer = layer,
             .reference_of = aw_topk_reference,
             .reference_operations = reference_operations,
             .epsilon_of = exact},
    .desc_bytes = sizeof(aw_topk_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
};

int64_t aw_topk_limit(void) {
    return LARGEST_K;
}

aw_status aw_topk_problem(const aw_topk_desc *topk, const aw_tensor_desc *const *tensors,
                          int32_t tensor_count, aw_problem **problem) {
    return aw_op_problem(&aw_topk_op, 0, topk, tensors, tensor_count, problem);
}

aw_status aw_topk(aw_stream *stream, const aw_topk_desc *topk, const aw_tensor_desc *const *tensors,
                  const void *const *operands, int32_t operand_count) {
    return aw_op_call(&aw_topk_op, stream, 0, topk, tensors, operands, operand_count);
}
