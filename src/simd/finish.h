/* aw_epilogue, and the activations as vector arithmetic. */
#ifndef AW_SIMD_FINISH_H
#define AW_SIMD_FINISH_H

#include "simd/pack.h"

INLINE vec magnitude(vec x) {
    return (vec)((vec_u32)x & 0x7fffffff);
}

/* e^-x for x >= 0, to about 2e-7 of itself; 0 where that would be subnormal. */
INLINE vec exp_of_minus(vec x) {
    const float whole = 0x1.8p23F; /* adding it rounds to an integer, left in the low bits */
    vec shifted = x * -1.44269504F + whole, n = shifted - whole;
    vec r = n * -0.693359375F - x + n * 2.12194440e-4F; /* ln 2 in two parts */
    vec series = splat(1.0F / 720);
    static const float coefficients[] = {1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1};
    UNROLLED for (int i = 0; i < 6; i++) {
        series = series * r + coefficients[i];
    }
    vec power = (vec)(((vec_u32)shifted + 127) << 23);
    return choose(x > 87.0F, splat(0), series * power);
}

INLINE vec silu(vec x) {
    vec small = exp_of_minus(magnitude(x));
    return choose(x < 0.0F, x * small, x) / (small + 1.0F);
}

/* erfc is formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7. */
INLINE vec gelu(vec x) {
    vec z = magnitude(x) * 0.707106781F, t = 1.0F / (z * 0.3275911F + 1.0F);
    vec series = splat(1.061405429F);
    static const float coefficients[] = {-1.453152027F, 1.421413741F, -0.284496736F, 0.254829592F};
    UNROLLED for (int i = 0; i < 4; i++) {
        series = series * t + coefficients[i];
    }
    vec tail = series * t * exp_of_minus(z * z) * 0.5F;
    return x * choose(x < 0.0F, tail, 1.0F - tail);
}

INLINE vec activate(aw_activation activation, vec x, float leaky_slope) {
    switch (activation) {
    case AW_RELU:
        return choose(x < 0.0F, splat(0), x);
    case AW_LEAKY_RELU:
        return choose(x < 0.0F, x * leaky_slope, x);
    case AW_SILU:
        return silu(x);
    case AW_GELU:
        return gelu(x);
    default:
        return x;
    }
}

INLINE void finish_vector(const aw_epilogue *epilogue, int64_t row, int64_t column, int count) {
    int64_t at = row * epilogue->pitch + column * (int64_t)sizeof(float);
    vec x = load_as(AW_F32, epilogue->sums + at, count) * epilogue->alpha;
    if (epilogue->bias)
        x += *epilogue->bias;
    if (epilogue->column_bias)
        x += load_as(AW_F32, (const char *)(epilogue->column_bias + column), count);
    if (epilogue->residual)
        x += load_as(AW_F32, epilogue->residual + at, count);
    if (epilogue->previous)
        x += load_as(AW_F32, epilogue->previous + at, count) * epilogue->beta;
    store_as(AW_F32, epilogue->sums + at, activate(epilogue->activation, x, epilogue->leaky_slope),
             count);
}

static void finish(const aw_epilogue *given) {
    const aw_epilogue epilogue = *given;
    for (int64_t row = 0; row < epilogue.rows; row++) {
        int64_t column = 0;
        for (; column + LANES <= epilogue.columns; column += LANES)
            finish_vector(&epilogue, row, column, LANES);
        if (column < epilogue.columns)
            finish_vector(&epilogue, row, column, (int)(epilogue.columns - column));
    }
}

#endif
