/* The curves and their slopes in f32, in plain C that the CPU's solver includes too. The file that
 * includes it defines DEVICE, UNROLL, float_bits, float_from_bits, fast_exp2, fast_reciprocal,
 * sigmoid and normal_cdf. */
#ifndef AW_OPS_ACTIVATE_CURVES_CUH
#define AW_OPS_ACTIVATE_CURVES_CUH

#include "ops/activate/curve_args.h"

/* As aw_curve. */
enum {
    CURVE_IDENTITY,
    CURVE_LOGISTIC,
    CURVE_TANH,
    CURVE_RELU,
    CURVE_SOFTPLUS,
    CURVE_ABS,
    CURVE_POWER,
    CURVE_CLIPPED_RELU,
    CURVE_LEAKY_RELU,
    CURVE_ELU,
    CURVE_CLAMP,
    CURVE_SILU,
    CURVE_GELU,
};

#define LEAST_BASE 1.1920929e-7F /* of a power: 2^-23 */

DEVICE float absolute(float x) {
    return float_from_bits(float_bits(x) & 0x7fffffff);
}

DEVICE float exp_of(float x) {
    return fast_exp2(x * 1.44269504F);
}

/* Near 0 a series keeps the digits that the subtraction would lose. */
DEVICE float exp_minus_one(float x) {
    float series = x * (1 + x * (0.5F + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120)))));
    return absolute(x) < 0.125F ? series : exp_of(x) - 1;
}

/* For x from -0.5 to 1, as twice the inverse hyperbolic tangent of x / (2 + x). */
DEVICE float log_one_plus(float x) {
    float s = x * fast_reciprocal(2 + x), q = s * s;
    return s * (2 + q * (2.0F / 3 + q * (0.4F + q * (2.0F / 7 + q * (2.0F / 9 + q * 0.2F)))));
}

/* For a positive base that is normal. */
DEVICE float power_of(float base, float exponent) {
    int twos = (int)(float_bits(base) - float_bits(0.75F)) >> 23;
    float rest = float_from_bits(float_bits(base) - ((unsigned)twos << 23));
    float logarithm = base - base == 0 ? (float)twos + log_one_plus(rest - 1) * 1.44269504F : base;
    return fast_exp2(logarithm * exponent);
}

DEVICE float tanh_of(float x) {
    float less = exp_minus_one(-2 * absolute(x)), size = less * fast_reciprocal(-2 - less);
    return x < 0 ? -size : size;
}

/* `count` is best a constant. The curve is chosen once for all the values. */
#define EACH_VALUE(...)                                                                            \
    UNROLL for (int i = 0; i < count; i++) {                                                       \
        float v = values[i];                                                                       \
        values[i] = (__VA_ARGS__);                                                                 \
    }                                                                                              \
    return

/* A NaN passes through each of them. */
DEVICE void curve_values(float *values, int count, int curve, float a, float b, float g) {
    switch (curve) {
    case CURVE_LOGISTIC:
        EACH_VALUE(sigmoid(v));
    case CURVE_TANH:
        EACH_VALUE(b * tanh_of(a * v));
    case CURVE_RELU:
        EACH_VALUE(v < 0 ? 0 : v);
    case CURVE_SOFTPLUS:
        EACH_VALUE((v < 0 ? 0 : v) + log_one_plus(exp_of(-absolute(v))));
    case CURVE_ABS:
        EACH_VALUE(absolute(v));
    case CURVE_POWER:
        EACH_VALUE(a + b * v <= LEAST_BASE ? 0 : power_of(a + b * v, g));
    case CURVE_CLIPPED_RELU:
        EACH_VALUE((v < 0 ? 0 : v) > a ? a : v < 0 ? 0 : v);
    case CURVE_LEAKY_RELU:
        EACH_VALUE(v > 0 ? v : a * v);
    case CURVE_ELU:
        EACH_VALUE(v > 0 ? v : a * exp_minus_one(v));
    case CURVE_CLAMP:
        EACH_VALUE((v < a ? a : v) > b ? b : v < a ? a : v);
    case CURVE_SILU:
        EACH_VALUE(v * sigmoid(v));
    case CURVE_GELU:
        EACH_VALUE(v * normal_cdf(v));
    default:
        return;
    }
}

/* The slope of the logistic curve, from its tail, which has the digits. */
DEVICE float logistic_slope(float x) {
    float tail = sigmoid(-absolute(x));
    return tail * (1 - tail);
}

/* `below` up to 0, and `above` beyond it. A NaN stays one. */
DEVICE float step_at_zero(float x, float below, float above) {
    return x > 0 ? above : x <= 0 ? below : x;
}

/* The straight curves' slopes are the same at x as at y. */
DEVICE void curve_slopes(float *values, int count, int curve, int at_y, float a, float b, float g) {
    float inverse_b = b != 0 ? fast_reciprocal(b) : 0;
    switch (at_y ? -curve : curve) {
    case CURVE_LOGISTIC:
        EACH_VALUE(logistic_slope(v));
    case -CURVE_LOGISTIC:
        EACH_VALUE(v * (1 - v));
    case CURVE_TANH:
        EACH_VALUE(4 * a * b * logistic_slope(2 * a * v));
    case -CURVE_TANH:
        EACH_VALUE(a * (b - v) * (b + v) * inverse_b);
    case CURVE_RELU:
    case -CURVE_RELU:
        EACH_VALUE(step_at_zero(v, 0, 1));
    case CURVE_SOFTPLUS:
        EACH_VALUE(sigmoid(v));
    case -CURVE_SOFTPLUS:
        EACH_VALUE(-exp_minus_one(-v));
    case CURVE_ABS:
        EACH_VALUE(v < 0 ? -1 : step_at_zero(v, 0, 1));
    case CURVE_POWER:
        EACH_VALUE(a + b * v <= LEAST_BASE ? 0 : g * b * power_of(a + b * v, g - 1));
    case CURVE_CLIPPED_RELU:
    case -CURVE_CLIPPED_RELU:
        EACH_VALUE(v >= a ? 0 : step_at_zero(v, 0, 1));
    case CURVE_LEAKY_RELU:
    case -CURVE_LEAKY_RELU:
        EACH_VALUE(step_at_zero(v, a, 1));
    case CURVE_ELU:
        EACH_VALUE(v > 0 ? 1 : a * exp_of(v));
    case -CURVE_ELU:
        EACH_VALUE(v > 0 ? 1 : v + a);
    case CURVE_CLAMP:
    case -CURVE_CLAMP:
        EACH_VALUE(v >= b ? 0 : step_at_zero(v - a, 0, 1));
    case CURVE_SILU:
        EACH_VALUE(sigmoid(v) * (1 + v * (1 - sigmoid(v))));
    case CURVE_GELU:
        EACH_VALUE(normal_cdf(v) + v * 0.39894228F * exp_of(-0.5F * v * v));
    default:
        UNROLL for (int i = 0; i < count; i++) {
            values[i] = 1;
        }
    }
}

DEVICE void follow_curve(float *values, int count, aw_curve_args pass) {
    if (pass.form == AW_CURVE_VALUE)
        curve_values(values, count, pass.curve, pass.a, pass.b, pass.g);
    else
        curve_slopes(values, count, pass.curve, pass.form == AW_CURVE_SLOPE_AT_Y, pass.a, pass.b,
                     pass.g);
}

#endif
