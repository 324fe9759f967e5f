/* Softmax: its checks, its reference and its public functions. */
#include "ops/softmax/softmax.h"

#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/operators.h"

#include <math.h>

enum { X = AW_SOFTMAX_X, Y = AW_SOFTMAX_Y };

static const char *const operand_names[AW_SOFTMAX_OPERANDS] = {"x", "y"};

static const aw_field fields[] = {
    AW_FIELD(aw_softmax_desc, scale, AW_FIELD_REAL, 1),
    AW_FIELD(aw_softmax_desc, total, AW_FIELD_REAL, 1),
    {NULL},
};

static aw_status check(aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    AW_TRY(aw_settle_positive(&spec->desc.softmax.scale, 1, "scale"));
    AW_TRY(aw_settle_positive(&spec->desc.softmax.total, 1, "total"));
    AW_TRY(aw_check_float(spec, X));
    AW_TRY(aw_check_float(spec, Y));
    AW_TRY(aw_check_rank(spec, X, 1, AW_MAX_RANK));
    AW_TRY(aw_check_shape(spec, Y, x->rank, x->shape));
    aw_allow_in_place(spec, X, Y);
    return aw_mark_output(spec, Y);
}

aw_softmax_shape aw_softmax_shape_of(const aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *y = aw_spec_tensor(spec, Y);
    int last = x->rank - 1;
    aw_softmax_shape shape = {{x->shape[last], {x->strides[last], y->strides[last]}}};
    for (int i = 0; i < last; i++)
        aw_loops_insert(&shape.rows, 0, (aw_loop){x->shape[i], {x->strides[i], y->strides[i]}});
    aw_loops_order(&shape.rows, Y);
    return shape;
}

static double operations(const aw_spec *spec) {
    return 4 * (double)aw_tensor_elements(aw_spec_tensor(spec, X));
}

static aw_expected reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    aw_random_data data = aw_random_operand(problem, seed, X);
    int last = x->rank - 1;
    int64_t own = aw_index_offset(x, index), first = own - index[last] * x->strides[last];
    double mine = aw_random_value(data, own), sum = 0;
    for (int64_t i = 0; i < x->shape[last]; i++)
        sum += exp(spec->desc.softmax.scale *
                   (aw_random_value(data, first + i * x->strides[last]) - mine));
    /* The bound is relative, down to f16's subnormals or to what f32 can exponentiate. */
    double slack =
        aw_spec_tensor(spec, Y)->dtype == AW_F16 ? 0x1p-24 : 0x1p-120 * spec->desc.softmax.total;
    return (aw_expected){spec->desc.softmax.total / sum, 0, slack / 4 / aw_output_epsilon(problem)};
}

static double reference_operations(const aw_problem *problem) {
    const aw_tensor_desc *x = &problem->operands[X].tensor;
    return 16 * (double)x->shape[x->rank - 1];
}

static const aw_solver *const solvers[] = {&aw_softmax_cpu_solver, &aw_softmax_gpu_solver, NULL};

const aw_op aw_softmax_op = {
    .base = {AW_OP_BASE, .name = "softmax", .operand_count = AW_SOFTMAX_OPERANDS,
             .operand_names = operand_names, .solvers = solvers, .reference = reference,
             .reference_operations = reference_operations, .epsilon = aw_output_epsilon},
    .desc_bytes = sizeof(aw_softmax_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
};

aw_status aw_softmax_problem(const aw_softmax_desc *softmax, const aw_tensor_desc *const *tensors,
                             int32_t tensor_count, aw_problem **problem) {
    return aw_op_problem(&aw_softmax_op, 0, softmax, tensors, tensor_count, problem);
}

aw_status aw_softmax(aw_stream *stream, const aw_softmax_desc *softmax,
                     const aw_tensor_desc *const *tensors, const void *const *operands,
                     int32_t operand_count) {
    return aw_op_call(&aw_softmax_op, stream, 0, softmax, tensors, operands, operand_count);
}
