/* Batch norm: its checks and its public functions. */
#include "ops/batch_norm/batch_norm.h"

#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/operators.h"

#include <string.h>

enum { X = AW_BATCH_NORM_X, Y = AW_BATCH_NORM_Y, DY = AW_BATCH_NORM_DY, DX = AW_BATCH_NORM_DX };
enum { FIRST_VECTOR = AW_BATCH_NORM_WEIGHT };

static const char *const operand_names[AW_BATCH_NORM_OPERANDS] = {
    "x",          "y",           "dy",           "dx",
    "weight",     "bias",        "running_mean", "running_variance",
    "saved_mean", "saved_scale", "dweight",      "dbias"};
static const char *const passes[] = {"fwd", "infer", "bwd", NULL};

/* What each pass does with each operand: reads, writes or updates it, in lower case if it is
 * optional. */
static const char uses[][AW_BATCH_NORM_OPERANDS + 1] = {
    [AW_BATCH_NORM_TRAINING] = "RW--rruuww--",
    [AW_BATCH_NORM_INFERENCE] = "RW--rrRR----",
    [AW_BATCH_NORM_BACKWARD] = "R-RWr---rrww",
};

static const aw_field fields[] = {
    AW_FIELD(aw_batch_norm_desc, epsilon, AW_FIELD_REAL, 1e-5),
    AW_FIELD(aw_batch_norm_desc, momentum, AW_FIELD_REAL, 0),
    {NULL},
};

static aw_status check_operand(aw_spec *spec, int t) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    aw_operand *operand = &spec->base.operands[t];
    char use = uses[spec->pass][t];
    if (use == '-' || (!strchr("RW", use) && !aw_spec_has(spec, t))) {
        memset(operand, 0, sizeof *operand);
        return AW_OK;
    }
    AW_TRY(t < FIRST_VECTOR ? aw_check_shape(spec, t, x->rank, x->shape)
                            : aw_check_shape(spec, t, 1, &x->shape[1]));
    AW_TRY(aw_check_type(spec, t, X, t >= FIRST_VECTOR));
    if (strchr("Wwu", use))
        AW_TRY(aw_mark_output(spec, t));
    if (use == 'u')
        operand->read = spec->desc.batch_norm.momentum != 1;
    operand->positive = t == AW_BATCH_NORM_RUNNING_VARIANCE || t == AW_BATCH_NORM_SAVED_SCALE;
    return AW_OK;
}

static aw_status check(aw_spec *spec) {
    aw_batch_norm_desc *desc = &spec->desc.batch_norm;
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    AW_TRY(aw_settle_positive(&desc->epsilon, 1e-5, "epsilon"));
    if (spec->pass != AW_BATCH_NORM_TRAINING)
        desc->momentum = 0;
    if (desc->momentum < 0 || desc->momentum > 1)
        return AW_FAIL(AW_INVALID, "momentum is %g; it must be from 0 to 1", desc->momentum);
    AW_TRY(aw_check_float(spec, X));
    AW_TRY(aw_check_rank(spec, X, 2, AW_MAX_RANK));
    if (spec->pass != AW_BATCH_NORM_INFERENCE && x->shape[1] && !aw_tensor_elements(x))
        return AW_FAIL(AW_INVALID, "x has shape %s; an empty batch has no statistics", AW_SHAPE(x));
    for (int t = Y; t < AW_BATCH_NORM_OPERANDS; t++)
        AW_TRY(check_operand(spec, t));
    if (spec->pass == AW_BATCH_NORM_BACKWARD &&
        aw_spec_has(spec, AW_BATCH_NORM_SAVED_MEAN) != aw_spec_has(spec, AW_BATCH_NORM_SAVED_SCALE))
        return AW_FAIL(AW_INVALID, "give both saved_mean and saved_scale, or neither");
    aw_allow_in_place(spec, X, aw_problem_output(&spec->base));
    aw_allow_in_place(spec, DY, DX);
    return AW_OK;
}

aw_norm_shape aw_batch_norm_shape_of(const aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *dy = aw_spec_tensor(spec, DY);
    const aw_tensor_desc *out = aw_spec_tensor(spec, aw_problem_output(&spec->base));
    aw_norm_shape shape = {.samples = {1}, .groups = x->shape[1], .group_channels = 1};
    for (int i = 0; i < x->rank; i++) {
        aw_loop loop = {x->shape[i], {x->strides[i], out->strides[i], dy->strides[i]}};
        if (i == 1)
            shape.channels = loop;
        else
            aw_loops_insert(&shape.positions, 0, loop);
    }
    aw_loops_order(&shape.positions, X);
    return shape;
}

bool aw_batch_norm_measures(const aw_spec *spec) {
    return spec->pass == AW_BATCH_NORM_TRAINING ||
           (spec->pass == AW_BATCH_NORM_BACKWARD && !aw_spec_has(spec, AW_BATCH_NORM_SAVED_MEAN));
}

double aw_batch_norm_traffic(const aw_spec *spec) {
    int visits = aw_batch_norm_measures(spec) + (spec->pass == AW_BATCH_NORM_BACKWARD ? 5 : 2);
    return visits * (double)aw_tensor_elements(aw_spec_tensor(spec, X));
}

static double channel_elements(const aw_problem *problem) {
    aw_norm_shape shape = aw_batch_norm_shape_of(aw_spec_of(problem));
    return (double)aw_loops_volume(&shape.positions);
}

void aw_batch_norm_bind(aw_step *step, aw_channel_args *args, const aw_spec *spec) {
    double count = channel_elements(&spec->base);
    args->channels = aw_spec_tensor(spec, X)->shape[1];
    args->pass = (int)spec->pass;
    args->measured = aw_batch_norm_measures(spec);
    args->epsilon = (float)spec->desc.batch_norm.epsilon;
    args->momentum = (float)spec->desc.batch_norm.momentum;
    args->inverse_count = (float)(1 / count);
    args->unbiasing = count > 1 ? (float)(count / (count - 1)) : 1;
    for (int i = 0; i < AW_CHANNEL_VECTORS; i++) {
        const aw_tensor_desc *tensor = aw_spec_tensor(spec, FIRST_VECTOR + i);
        args->vector[i] = (aw_channel_vector){NULL, tensor->strides[0], tensor->dtype};
        if (aw_spec_has(spec, FIRST_VECTOR + i))
            aw_step_bind(step, &args->vector[i].base, aw_spec_place(spec, FIRST_VECTOR + i));
    }
}

static double reference_operations(const aw_problem *problem) {
    return aw_spec_of(problem)->pass == AW_BATCH_NORM_INFERENCE ? 0 : 8 * channel_elements(problem);
}

static double epsilon_of(const aw_problem *problem, int output) {
    return aw_epsilon_of(problem->operands[output].tensor.dtype);
}

static const aw_solver *const solvers[] = {&aw_batch_norm_cpu_solver, &aw_batch_norm_gpu_solver,
                                           NULL};

const aw_op aw_batch_norm_op = {
    .base = {AW_OP_BASE, .name = "batch_norm", .operand_count = AW_BATCH_NORM_OPERANDS,
             .operand_names = operand_names, .solvers = solvers,
             .reference_of = aw_batch_norm_reference, .reference_operations = reference_operations,
             .epsilon_of = epsilon_of},
    .desc_bytes = sizeof(aw_batch_norm_desc),
    .fields = fields,
    .passes = passes,
    .check = check,
    .operations = aw_batch_norm_traffic,
};

aw_status aw_batch_norm_problem(aw_batch_norm_pass pass, const aw_batch_norm_desc *norm,
                                const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                aw_problem **problem) {
    return aw_op_problem(&aw_batch_norm_op, pass, norm, tensors, tensor_count, problem);
}

aw_status aw_batch_norm(aw_stream *stream, aw_batch_norm_pass pass, const aw_batch_norm_desc *norm,
                        const aw_tensor_desc *const *tensors, const void *const *operands,
                        int32_t operand_count) {
    return aw_op_call(&aw_batch_norm_op, stream, pass, norm, tensors, operands, operand_count);
}
