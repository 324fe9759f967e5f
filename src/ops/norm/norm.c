/* Group norm: its checks and its public functions. */
#include "ops/norm/norm.h"

#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/line/words.h"
#include "ops/operators.h"

#include <inttypes.h>
#include <string.h>

enum { X = AW_GROUP_NORM_X, Y = AW_GROUP_NORM_Y, STATISTICS = AW_GROUP_NORM_STATISTICS };

#define USUAL_EPSILON 1e-5

static const char *const operand_names[AW_GROUP_NORM_OPERANDS] = {"x", "y", "weight", "bias",
                                                                  "statistics"};
static const char *const passes[] = {"fwd", "measure", "apply", NULL};

static const aw_field fields[] = {
    AW_FIELD(aw_group_norm_desc, groups, AW_FIELD_COUNT, 1),
    AW_FIELD(aw_group_norm_desc, epsilon, AW_FIELD_REAL, USUAL_EPSILON),
    AW_FIELD(aw_group_norm_desc, activation, AW_FIELD_NAMED, 0, aw_line_activations),
    AW_FIELD(aw_group_norm_desc, leaky_slope, AW_FIELD_REAL),
    {NULL},
};

static aw_status check_x(const aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    AW_TRY(aw_check_float(spec, X));
    AW_TRY(aw_check_rank(spec, X, 2, AW_MAX_RANK));
    for (int i = 1; i < x->rank; i++)
        if (!x->shape[i])
            return AW_FAIL(AW_INVALID, "x has shape %s; only the batch may be empty", AW_SHAPE(x));
    if (x->shape[1] % spec->desc.norm.groups)
        return AW_FAIL(AW_INVALID, "groups is %" PRId64 "; it must divide x's %" PRId64 " channels",
                       spec->desc.norm.groups, x->shape[1]);
    return AW_OK;
}

static aw_status check_statistics(aw_spec *spec) {
    const aw_tensor_desc *statistics = aw_spec_tensor(spec, STATISTICS);
    bool merges = spec->pass == AW_GROUP_NORM_APPLY && statistics->shape[0] > 1;
    int64_t shape[] = {merges ? statistics->shape[0] : 1, aw_spec_tensor(spec, X)->shape[0],
                       spec->desc.norm.groups, 3};
    AW_TRY(aw_check_shape(spec, STATISTICS, AW_COUNT(shape), shape));
    if (statistics->dtype != AW_F32 || !aw_tensor_has_layout(statistics, AW_CHANNELS_FIRST))
        return AW_FAIL(AW_INVALID, "statistics is %s with strides %s; it must be dense f32",
                       aw_dtype_name(statistics->dtype),
                       aw_shape(statistics->rank, statistics->strides).text);
    spec->base.operands[STATISTICS].positive = true;
    return AW_OK;
}

static aw_status check_application(aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    AW_TRY(aw_check_shape(spec, Y, x->rank, x->shape));
    AW_TRY(aw_check_type(spec, Y, X, false));
    for (int i = AW_GROUP_NORM_WEIGHT; i <= AW_GROUP_NORM_BIAS; i++) {
        if (!aw_spec_has(spec, i))
            continue;
        AW_TRY(aw_check_shape(spec, i, 1, &x->shape[1]));
        AW_TRY(aw_check_type(spec, i, X, true));
    }
    aw_allow_in_place(spec, X, Y);
    return aw_mark_output(spec, Y);
}

/* What a pass does not use is forgotten, so that one list of tensors serves all three. */
static aw_status check(aw_spec *spec) {
    aw_group_norm_desc *desc = &spec->desc.norm;
    aw_operand *operands = spec->base.operands;
    desc->groups = desc->groups ? desc->groups : 1;
    AW_TRY(aw_settle_positive(&desc->epsilon, USUAL_EPSILON, "epsilon"));
    AW_TRY(check_x(spec));
    if (spec->pass == AW_GROUP_NORM_MEASURE) {
        desc->epsilon = USUAL_EPSILON;
        desc->activation = AW_IDENTITY;
        memset(&operands[Y], 0, (STATISTICS - Y) * sizeof *operands);
    }
    if (desc->activation != AW_LEAKY_RELU)
        desc->leaky_slope = 0;
    if (spec->pass == AW_GROUP_NORM_FORWARD)
        memset(&operands[STATISTICS], 0, sizeof *operands);
    else
        AW_TRY(check_statistics(spec));
    return spec->pass == AW_GROUP_NORM_MEASURE ? aw_mark_output(spec, STATISTICS)
                                               : check_application(spec);
}

aw_norm_shape aw_norm_shape_of(const aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *y = aw_spec_tensor(spec, Y);
    aw_norm_shape shape = {.samples = {x->shape[0], {x->strides[0], y->strides[0]}},
                           .channels = {x->shape[1], {x->strides[1], y->strides[1]}},
                           .groups = spec->desc.norm.groups,
                           .group_channels = x->shape[1] / spec->desc.norm.groups};
    for (int i = 2; i < x->rank; i++)
        aw_loops_insert(&shape.positions, 0,
                        (aw_loop){x->shape[i], {x->strides[i], y->strides[i]}});
    aw_loops_order(&shape.positions, X);
    return shape;
}

double aw_norm_traffic(const aw_spec *spec) {
    static const int visits[] = {
        [AW_GROUP_NORM_FORWARD] = 3, [AW_GROUP_NORM_MEASURE] = 1, [AW_GROUP_NORM_APPLY] = 2};
    return visits[spec->pass] * (double)aw_tensor_elements(aw_spec_tensor(spec, X));
}

static const aw_solver *const solvers[] = {&aw_norm_cpu_solver, &aw_norm_gpu_solver, NULL};

const aw_op aw_group_norm_op = {
    .base = {AW_OP_BASE, .name = "group_norm", .operand_count = AW_GROUP_NORM_OPERANDS,
             .operand_names = operand_names, .solvers = solvers, .reference = aw_norm_reference,
             .reference_operations = aw_norm_reference_operations, .epsilon = aw_output_epsilon},
    .desc_bytes = sizeof(aw_group_norm_desc),
    .fields = fields,
    .passes = passes,
    .check = check,
    .operations = aw_norm_traffic, /* about one for each element that is read or written */
};

aw_status aw_group_norm_problem(aw_group_norm_pass pass, const aw_group_norm_desc *norm,
                                const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                aw_problem **problem) {
    return aw_op_problem(&aw_group_norm_op, (int)pass, norm, tensors, tensor_count, problem);
}

aw_status aw_group_norm(aw_stream *stream, aw_group_norm_pass pass, const aw_group_norm_desc *norm,
                        const aw_tensor_desc *const *tensors, const void *const *operands,
                        int32_t operand_count) {
    return aw_op_call(&aw_group_norm_op, stream, (int)pass, norm, tensors, operands, operand_count);
}
