/* aw_row_kernels. */
#ifndef AW_SIMD_ROW_KERNELS_H
#define AW_SIMD_ROW_KERNELS_H

#include "simd/finish.h"
#include "simd/rows.h"

#include <math.h>

/* Runs the statements for each vector of a row, which has `count` lanes from column `at`. They are
 * compiled twice, so that for whole vectors the count is a constant. */
#define EACH_VECTOR(columns, ...)                                                                  \
    do {                                                                                           \
        int64_t at = 0;                                                                            \
        for (const int count = LANES; at + LANES <= (columns); at += LANES) {                      \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        const int count = (int)((columns)-at);                                                     \
        if (count) {                                                                               \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
    } while (0)

INLINE vec get(const float *from, int count) {
    return load_as(AW_F32, (const char *)from, count);
}

INLINE void put(float *to, vec value, int count) {
    store_as(AW_F32, (char *)to, value, count);
}

INLINE float *row_of(aw_rows rows, int64_t row) {
    return rows.at + row * rows.pitch;
}

/* Replaces the lanes from `count` on. */
INLINE vec padded(vec value, int count, float filler) {
    for (int i = count; i < LANES; i++)
        value[i] = filler;
    return value;
}

INLINE float sum_of_lanes(vec value) {
    float sum = 0;
    for (int i = 0; i < LANES; i++)
        sum += value[i];
    return sum;
}

INLINE vec limited(aw_limit limit, vec x, float low, float high) {
    if (limit == AW_LIMIT_CLAMP)
        return choose(x < low, splat(low), choose(x > high, splat(high), x));
    if (limit != AW_LIMIT_TANH)
        return x;
    float middle = low / 2 + high / 2, reach = high / 2 - low / 2;
    vec small = exp_of_minus(magnitude(x - middle) * (2 / reach));
    vec distance = (1.0F - small) / (1.0F + small) * reach;
    return choose(x < middle, -distance, distance) + middle;
}

static void map_rows(const aw_elementwise_desc *formula, aw_rows y, aw_rows x, aw_rows factor,
                     aw_rows addend) {
    const aw_activation activation = formula->activation;
    const aw_limit limit = formula->limit;
    const float alpha = (float)formula->alpha, beta = (float)formula->beta;
    const float low = (float)formula->low, high = (float)formula->high;
    const float slope = (float)formula->leaky_slope;
    const float shift = formula->shift != 0 ? (float)formula->shift : -0.0F; /* which keeps a -0 */
    for (int64_t r = 0; r < y.count; r++)
        EACH_VECTOR(y.columns, {
            vec value = get(row_of(x, r) + at, count);
            if (factor.at)
                value *= get(row_of(factor, r) + at, count);
            value = value * alpha + shift;
            if (addend.at)
                value += get(row_of(addend, r) + at, count) * beta;
            value = limited(limit, activate(activation, value, slope), low, high);
            put(row_of(y, r) + at, value, count);
        });
}

/* Both kinds of moments sum distances from the first value, and then from the mean, so that data
 * far from zero loses nothing. */
INLINE void moments_of_columns(aw_rows x, float *mean, float *squares) {
    memset(mean, 0, (size_t)x.columns * sizeof *mean);
    memset(squares, 0, (size_t)x.columns * sizeof *squares);
    for (int64_t r = 1; r < x.count; r++)
        EACH_VECTOR(x.columns, {
            vec distance = get(row_of(x, r) + at, count) - get(x.at + at, count);
            put(mean + at, get(mean + at, count) + distance, count);
        });
    EACH_VECTOR(
        x.columns,
        put(mean + at, get(x.at + at, count) + get(mean + at, count) / (float)x.count, count));
    for (int64_t r = 0; r < x.count; r++)
        EACH_VECTOR(x.columns, {
            vec distance = get(row_of(x, r) + at, count) - get(mean + at, count);
            put(squares + at, get(squares + at, count) + distance * distance, count);
        });
}

INLINE void moments_of_row(const float *x, int64_t columns, float *mean, float *squares) {
    vec sums = {0};
    EACH_VECTOR(columns, sums += padded(get(x + at, count) - x[0], count, 0));
    float middle = x[0] + sum_of_lanes(sums) / (float)columns;
    sums = splat(0);
    EACH_VECTOR(columns, {
        vec distance = padded(get(x + at, count) - middle, count, 0);
        sums += distance * distance;
    });
    *mean = middle;
    *squares = sum_of_lanes(sums);
}

static void moments_of_rows(aw_rows x, bool channel_columns, float *mean, float *squares) {
    if (channel_columns)
        moments_of_columns(x, mean, squares);
    for (int64_t r = 0; r < x.count && !channel_columns; r++)
        moments_of_row(row_of(x, r), x.columns, mean + r, squares + r);
}

static void normalize_rows(const aw_rows_norm *given, aw_rows y, aw_rows x) {
    const aw_rows_norm norm = *given;
    for (int64_t r = 0; r < y.count; r++)
        EACH_VECTOR(y.columns, {
            vec value = get(row_of(x, r) + at, count);
            if (norm.channel_columns)
                value = (value - get(norm.mean + at, count)) * get(norm.scale + at, count) +
                        get(norm.shift + at, count);
            else
                value = (value - norm.mean[r]) * norm.scale[r] + norm.shift[r];
            put(row_of(y, r) + at, activate(norm.activation, value, norm.leaky_slope), count);
        });
}

static float largest_of(const float *x, int64_t columns) {
    vec most = splat(-INFINITY);
    EACH_VECTOR(columns, {
        vec value = padded(get(x + at, count), count, -INFINITY);
        most = choose(value > most, value, most);
    });
    float largest = most[0];
    for (int i = 1; i < LANES; i++)
        largest = most[i] > largest ? most[i] : largest;
    return largest;
}

static double exponentials_of(float *y, const float *x, int64_t columns, float largest,
                              float scale) {
    vec sums = {0};
    EACH_VECTOR(columns, {
        vec power = padded(exp_of_minus((largest - get(x + at, count)) * scale), count, 0);
        put(y + at, power, count);
        sums += power;
    });
    return sum_of_lanes(sums);
}

static const aw_row_kernels row_kernels = {map_rows, moments_of_rows, normalize_rows, largest_of,
                                           exponentials_of};

#endif
