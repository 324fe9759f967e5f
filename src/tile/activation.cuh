/* The activation functions on an accumulator. They call no maths library, which clang lacks. */
#ifndef AW_TILE_ACTIVATION_CUH
#define AW_TILE_ACTIVATION_CUH

#include "tile/element.cuh"

/* As aw_activation. */
#define IDENTITY 0
#define RELU 1
#define LEAKY_RELU 2
#define SILU 3
#define GELU 4

#define LOG2_E 1.4426950408889634

#if ELEMENT == F64
DEVICE double exponential(double x) {
    x = x < -700 ? -700 : x > 700 ? 700 : x;
    int twos = (int)(x * LOG2_E + (x < 0 ? -0.5 : 0.5));
    double rest = x - twos / LOG2_E, series = 1;
    UNROLL for (int n = 13; n > 0; n--) {
        series = 1 + series * rest * (1.0 / n);
    }
    chunk_view power = {{{0, (u32)(twos + 1023) << 20, 0, 0}}};
    return series * power.sums[0];
}

DEVICE double sigmoid(double x) {
    return x < -700 ? 0 : 1 / (1 + exponential(-x));
}

/* 1/2 + density(x) * (x + x^3 / 3 + x^5 / 15 + ...), whose terms all have one sign. */
DEVICE double normal_cdf(double x) {
    if (!(x * x < 70))
        return x > 0;
    double term = x, series = x;
    ROLLED for (int odd = 3; series + term != series; odd += 2) {
        term *= x * x / odd;
        series += term;
    }
    return 0.5 + series * exponential(-0.5 * x * x) * 0.3989422804014327;
}
#else
DEVICE float sigmoid(float x) {
    return fast_reciprocal(1 + fast_exp2(x * (float)-LOG2_E));
}

/* Abramowitz and Stegun, 26.2.17: within 7.5e-8. */
DEVICE float normal_cdf(float x) {
    float t = fast_reciprocal(1 + 0.2316419F * (x < 0 ? -x : x));
    float series = -1.821255978F + t * 1.330274429F;
    series = t * (0.319381530F + t * (-0.356563782F + t * (1.781477937F + t * series)));
    float tail = series * 0.3989422804F * fast_exp2(x * x * (float)(-0.5 * LOG2_E));
    return x < 0 ? tail : 1 - tail;
}
#endif

/* `count` is a constant. The choice is made once for all the values. */
DEVICE void activate(accumulator *values, int count, int activation, accumulator leaky_slope) {
    if (activation == RELU) {
        UNROLL for (int i = 0; i < count; i++) {
            values[i] = values[i] < 0 ? 0 : values[i];
        }
    }
#if ELEMENT != I8
    if (activation == LEAKY_RELU) {
        UNROLL for (int i = 0; i < count; i++) {
            values[i] *= values[i] < 0 ? leaky_slope : 1;
        }
    } else if (activation == SILU) {
        UNROLL for (int i = 0; i < count; i++) {
            values[i] *= sigmoid(values[i]);
        }
    } else if (activation == GELU) {
        UNROLL for (int i = 0; i < count; i++) {
            values[i] *= normal_cdf(values[i]);
        }
    }
#endif
}

#endif
