/* Activations in fp64, by the C library's functions. */
#include "ops/common/reference.h"
#include "ops/activate/activate.h"

#include <math.h>

typedef struct point {
    double value, slope;
} point;

static point clamped(double x, double low, double high) {
    return (point){fmin(fmax(x, low), high), x > low && x < high};
}

static point at_x(const aw_activate_desc *desc, double x) {
    double a = desc->a, b = desc->b, logistic = 1 / (1 + exp(-x)), base = a + b * x;
    switch (desc->curve) {
    case AW_CURVE_LOGISTIC:
        return (point){logistic, logistic * (1 - logistic)};
    case AW_CURVE_TANH:
        return (point){b * tanh(a * x), a * b / pow(cosh(a * x), 2)};
    case AW_CURVE_RELU:
        return clamped(x, 0, INFINITY);
    case AW_CURVE_SOFTPLUS:
        return (point){log1p(exp(x)), logistic};
    case AW_CURVE_ABS:
        return (point){fabs(x), (x > 0) - (x < 0)};
    case AW_CURVE_POWER:
        return base <= 0x1p-23 ? (point){0}
                               : (point){pow(base, desc->g), desc->g * b * pow(base, desc->g - 1)};
    case AW_CURVE_CLIPPED_RELU:
        return clamped(x, 0, a);
    case AW_CURVE_LEAKY_RELU:
        return x > 0 ? (point){x, 1} : (point){a * x, a};
    case AW_CURVE_ELU:
        return x > 0 ? (point){x, 1} : (point){a * expm1(x), a * exp(x)};
    case AW_CURVE_CLAMP:
        return clamped(x, a, b);
    case AW_CURVE_SILU:
        return (point){x * logistic, logistic * (1 + x * (1 - logistic))};
    case AW_CURVE_GELU:
        return (point){aw_reference_activate(AW_GELU, 0, x),
                       erfc(-x * M_SQRT1_2) / 2 + x * exp(-x * x / 2) / sqrt(2 * M_PI)};
    default:
        return (point){x, 1};
    }
}

static double slope_at_y(const aw_activate_desc *desc, double y) {
    switch (desc->curve) {
    case AW_CURVE_LOGISTIC:
        return y * (1 - y);
    case AW_CURVE_TANH:
        return desc->b != 0 ? desc->a * (desc->b - y * y / desc->b) : 0;
    case AW_CURVE_SOFTPLUS:
        return -expm1(-y);
    case AW_CURVE_ELU:
        return y > 0 ? 1 : y + desc->a;
    default:
        return at_x(desc, y).slope;
    }
}

aw_expected aw_activate_reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_activate_shape shape = aw_activate_shape_of(spec);
    aw_curve_args held = shape.curve; /* a corner is where its f32 parameter puts it */
    aw_activate_desc desc = {0, held.curve, held.a, held.b, held.g};
    int input = shape.operand[AW_ACTIVATE_IN];
    double in = aw_reference_input(problem, seed, input, index), value = at_x(&desc, in).value;
    if (held.form != AW_CURVE_VALUE)
        value = aw_reference_input(problem, seed, AW_ACTIVATE_DY, index) *
                (held.form == AW_CURVE_SLOPE_AT_X ? at_x(&desc, in).slope : slope_at_y(&desc, in));
    double slack = aw_spec_tensor(spec, input)->dtype == AW_F16 ? 0x1p-24 : 0;
    slack += desc.curve >= AW_CURVE_SILU ? 0x1p-20 : 0;
    return (aw_expected){value, 0, slack / 4 / aw_output_epsilon(problem)};
}
