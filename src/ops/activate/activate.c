/* Activations: their checks and their public functions. */
#include "ops/activate/activate.h"

#include "base/dtype.h"
#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/operators.h"

#include <float.h>
#include <math.h>

enum { X = AW_ACTIVATE_X, Y = AW_ACTIVATE_Y, DY = AW_ACTIVATE_DY, DX = AW_ACTIVATE_DX };

static const char *const operand_names[AW_ACTIVATE_OPERANDS] = {"x", "y", "dy", "dx"};
static const char *const passes[] = {"fwd", "bwd", NULL};
static const char *const curves[] = {
    "identity",     "logistic",   "tanh", "relu",  "softplus", "abs",  "power",
    "clipped_relu", "leaky_relu", "elu",  "clamp", "silu",     "gelu", NULL};

static const aw_field fields[] = {
    AW_FIELD(aw_activate_desc, curve, AW_FIELD_NAMED, 0, curves),
    AW_FIELD(aw_activate_desc, a, AW_FIELD_REAL, 0),
    AW_FIELD(aw_activate_desc, b, AW_FIELD_REAL, 0),
    AW_FIELD(aw_activate_desc, g, AW_FIELD_REAL, 0),
    {NULL},
};

static bool y_gives_slope(const aw_activate_desc *desc) {
    if (desc->curve == AW_CURVE_LEAKY_RELU || desc->curve == AW_CURVE_ELU)
        return desc->a >= 0;
    return desc->curve != AW_CURVE_ABS && desc->curve != AW_CURVE_POWER &&
           desc->curve < AW_CURVE_SILU;
}

static int input_of(const aw_spec *spec) {
    return spec->pass == AW_ACTIVATE_BACKWARD && !aw_spec_has(spec, X) && aw_spec_has(spec, Y) ? Y
                                                                                               : X;
}

static aw_status check(aw_spec *spec) {
    const aw_activate_desc *desc = &spec->desc.activate;
    bool backward = spec->pass == AW_ACTIVATE_BACKWARD;
    int input = input_of(spec), output = backward ? DX : Y;
    if (fmax(fabs(desc->a), fmax(fabs(desc->b), fabs(desc->g))) > FLT_MAX)
        return AW_FAIL(AW_INVALID, "a, b and g are %g, %g and %g; they must be within f32's range",
                       desc->a, desc->b, desc->g);
    if (input == Y && !y_gives_slope(desc))
        return AW_FAIL(AW_INVALID, "y does not tell the slope of this %s; give x",
                       curves[desc->curve]);
    AW_TRY(aw_check_float(spec, input));
    const aw_tensor_desc *model = aw_spec_tensor(spec, input);
    for (int t = 0; t < AW_ACTIVATE_OPERANDS; t++) {
        if (t != input && t != output && !(backward && t == DY)) {
            memset(&spec->base.operands[t], 0, sizeof spec->base.operands[t]);
            continue;
        }
        AW_TRY(aw_check_shape(spec, t, model->rank, model->shape));
        AW_TRY(aw_check_type(spec, t, input, false));
    }
    aw_allow_in_place(spec, input, output);
    aw_allow_in_place(spec, DY, output);
    return aw_mark_output(spec, output);
}

/* A limit as y holds it, so that a y at the limit is seen to be there. */
static float stored_as(aw_dtype dtype, double limit) {
    float wide = (float)limit;
    return dtype == AW_F16    ? aw_f16_to_float(aw_float_to_f16(wide))
           : dtype == AW_BF16 ? aw_bf16_to_float(aw_float_to_bf16(wide))
                              : wide;
}

aw_activate_shape aw_activate_shape_of(const aw_spec *spec) {
    const aw_activate_desc *desc = &spec->desc.activate;
    bool backward = spec->pass == AW_ACTIVATE_BACKWARD;
    int input = input_of(spec);
    const aw_tensor_desc *model = aw_spec_tensor(spec, input);
    int form = !backward ? AW_CURVE_VALUE : input == X ? AW_CURVE_SLOPE_AT_X : AW_CURVE_SLOPE_AT_Y;
    aw_activate_shape shape = {{desc->curve, form, (float)desc->a, (float)desc->b, (float)desc->g},
                               {input, backward ? DX : Y, DY}};
    if (input == Y && (desc->curve == AW_CURVE_CLIPPED_RELU || desc->curve == AW_CURVE_CLAMP)) {
        shape.curve.a = stored_as(model->dtype, desc->a);
        shape.curve.b = stored_as(model->dtype, desc->b);
    }
    for (int i = 0; i < model->rank; i++) {
        aw_loop loop = {model->shape[i]};
        for (int role = 0; role < AW_ACTIVATE_ROLES; role++)
            loop.stride[role] = aw_spec_tensor(spec, shape.operand[role])->strides[i];
        aw_loops_insert(&shape.loops, 0, loop);
    }
    aw_loops_order(&shape.loops, AW_ACTIVATE_OUT);
    return shape;
}

double aw_activate_traffic(const aw_spec *spec) {
    return (spec->pass == AW_ACTIVATE_BACKWARD ? 3 : 2) *
           (double)aw_tensor_elements(aw_spec_tensor(spec, input_of(spec)));
}

static const aw_solver *const solvers[] = {&aw_activate_cpu_solver, &aw_activate_gpu_solver, NULL};

const aw_op aw_activate_op = {
    .base = {AW_OP_BASE, .name = "activate", .operand_count = AW_ACTIVATE_OPERANDS,
             .operand_names = operand_names, .solvers = solvers, .reference = aw_activate_reference,
             .epsilon = aw_output_epsilon},
    .desc_bytes = sizeof(aw_activate_desc),
    .fields = fields,
    .passes = passes,
    .check = check,
    .operations = aw_activate_traffic,
};

aw_status aw_activate_problem(aw_activate_pass pass, const aw_activate_desc *activate,
                              const aw_tensor_desc *const *tensors, int32_t tensor_count,
                              aw_problem **problem) {
    return aw_op_problem(&aw_activate_op, pass, activate, tensors, tensor_count, problem);
}

aw_status aw_activate(aw_stream *stream, aw_activate_pass pass, const aw_activate_desc *activate,
                      const aw_tensor_desc *const *tensors, const void *const *operands,
                      int32_t operand_count) {
    return aw_op_call(&aw_activate_op, stream, pass, activate, tensors, operands, operand_count);
}
