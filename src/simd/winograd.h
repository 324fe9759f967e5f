/* Winograd's transforms along one axis, derived from their points.
 *
 * With n points, the n - r + 1 outputs of a filter of r taps are
 *
 *     collect(evaluate(filter) * spread(inputs))
 *
 * The points are 0, pairs +p and -p, and infinity if n is even. `evaluate` takes a polynomial's
 * values there, `collect` is its transpose, and `spread` applies each point's Lagrange polynomial.
 * Those are left monic, so one of the other two is `scaled` to make up for it. A pair shares its
 * even and odd halves. In an array of values, 0 comes first, then the pairs, then infinity.
 */
#ifndef AW_SIMD_WINOGRAD_H
#define AW_SIMD_WINOGRAD_H

#include "simd/pack.h"

INLINE int pairs_in(int points) {
    return (points - 1) / 2;
}

/* The sixteenths with which random rounding errors grow least. */
INLINE float point_of(int points, int pair) {
    static const float table[AW_MOST_POINTS + 1][3] = {
        [4] = {1},
        [5] = {0.8125F, 2.3125F},
        [6] = {0.6875F, 1.4375F},
        [7] = {0.625F, 1.125F, 2.5F},
        [8] = {0.5625F, 1, 1.8125F},
    };
    return table[points][pair];
}

INLINE float square_of(int points, int pair) {
    return point_of(points, pair) * point_of(points, pair);
}

/* One over a monic Lagrange polynomial at its own point: that of a pair, or 0 for a pair of -1. */
INLINE float scale_of(int points, int pair) {
    double square = pair < 0 ? 0 : square_of(points, pair), product = 1;
    UNROLLED for (int other = 0; other < pairs_in(points); other++) {
        product *= other == pair ? 2 * square : square - square_of(points, other);
    }
    return (float)(1 / product);
}

/* Applies the product of x^2 - p^2, over all pairs but one, to a sequence. */
INLINE vec apply_pairs(int points, int except, const vec *sequence) {
    int degree = pairs_in(points) - (except >= 0);
    vec rest[AW_MOST_POINTS / 2];
    UNROLLED for (int i = 0; i <= degree; i++) {
        rest[i] = sequence[2 * i];
    }
    UNROLLED for (int pair = 0; pair < pairs_in(points); pair++) {
        degree -= pair != except;
        UNROLLED for (int i = 0; i < AW_MOST_POINTS / 2 - 1; i++) {
            if (pair != except && i <= degree)
                rest[i] = rest[i + 1] - rest[i] * square_of(points, pair);
        }
    }
    return rest[0];
}

INLINE void spread(int points, const vec *inputs, vec *values) {
    values[0] = apply_pairs(points, -1, inputs);
    UNROLLED for (int pair = 0; pair < pairs_in(points); pair++) {
        vec odd = apply_pairs(points, pair, inputs + 1),
            even = apply_pairs(points, pair, inputs + 2);
        values[2 * pair + 1] = even + odd * point_of(points, pair);
        values[2 * pair + 2] = even - odd * point_of(points, pair);
    }
    if (points % 2 == 0)
        values[points - 1] = apply_pairs(points, -1, inputs + 1);
}

/* Horner's rule on every other coefficient, from the one at `parity`. */
INLINE vec half_at(float square, int count, int parity, const vec *coefficients) {
    int top = (count - 1 - parity) / 2 * 2 + parity;
    vec value = coefficients[top];
    UNROLLED for (int i = top - 2; i >= 0; i -= 2) {
        value = value * square + coefficients[i];
    }
    return value;
}

INLINE void evaluate(int points, int count, bool scaled, const vec *coefficients, vec *values) {
    values[0] = coefficients[0] * (scaled ? scale_of(points, -1) : 1);
    UNROLLED for (int pair = 0; pair < pairs_in(points); pair++) {
        float scale = scaled ? scale_of(points, pair) : 1, square = square_of(points, pair);
        vec even = half_at(square, count, 0, coefficients) * scale;
        vec odd = half_at(square, count, 1, coefficients);
        values[2 * pair + 1] = even + odd * (point_of(points, pair) * scale);
        values[2 * pair + 2] = even - odd * (point_of(points, pair) * scale);
    }
    if (points % 2 == 0)
        values[points - 1] = coefficients[count - 1];
}

INLINE void collect(int points, int count, bool scaled, const vec *values, vec *sums) {
    UNROLLED for (int pair = 0; pair < pairs_in(points); pair++) {
        vec plus = values[2 * pair + 1], minus = values[2 * pair + 2];
        vec halves_of_pair[2] = {plus + minus, plus - minus};
        double power = scaled ? scale_of(points, pair) : 1;
        UNROLLED for (int i = 0; i < count; i++) {
            vec term = halves_of_pair[i % 2] * (float)power;
            sums[i] = pair ? sums[i] + term : term;
            power *= point_of(points, pair);
        }
    }
    sums[0] += values[0] * (scaled ? scale_of(points, -1) : 1);
    if (points % 2 == 0)
        sums[count - 1] += values[points - 1];
}

/* From `count` values to the points. Inputs are spread, where there are as many as points. */
INLINE void expand_lines(int points, int count, bool scaled, int first, int end,
                         aw_transform pass) {
    for (int64_t line = 0; line < pass.lines.count; line++)
        for (int64_t at = 0; at < pass.bytes; at += VECTOR_BYTES) {
            const char *from = pass.from + line * pass.lines.from + at;
            char *to = pass.to + line * pass.lines.to + at;
            vec given[AW_MOST_POINTS], values[AW_MOST_POINTS];
            UNROLLED for (int i = 0; i < count; i++) {
                given[i] =
                    i >= first && i < end ? load(from + (i - first) * pass.from_step) : splat(0);
            }
            if (count == points)
                spread(points, given, values);
            else
                evaluate(points, count, scaled, given, values);
            UNROLLED for (int i = 0; i < points; i++) {
                store(to + i * pass.to_step, values[i]);
            }
        }
}

INLINE void expand(int points, int count, const aw_transform *pass) {
    bool scaled = count < points && pass->scaled;
    if (pass->first || pass->end < count)
        expand_lines(points, count, scaled, pass->first, pass->end, *pass);
    else if (scaled)
        expand_lines(points, count, true, 0, count, *pass);
    else
        expand_lines(points, count, false, 0, count, *pass);
}

INLINE void contract_lines(int points, int count, bool whole, aw_transform pass) {
    for (int64_t line = 0; line < pass.lines.count; line++)
        for (int64_t at = 0; at < pass.bytes; at += VECTOR_BYTES) {
            const char *from = pass.from + line * pass.lines.from + at;
            char *to = pass.to + line * pass.lines.to + at;
            int lanes = whole ? LANES : (int)aw_min((pass.bytes - at) / 4, LANES);
            vec values[AW_MOST_POINTS], sums[AW_MOST_POINTS];
            UNROLLED for (int i = 0; i < points; i++) {
                values[i] = load(from + i * pass.from_step);
            }
            collect(points, count, !whole && pass.scaled, values, sums);
            UNROLLED for (int i = 0; i < count; i++, to += pass.to_step) {
                if (whole || i < pass.end)
                    store_as(AW_F32, to,
                             pass.accumulate ? sums[i] + load_as(AW_F32, to, lanes) : sums[i],
                             lanes);
            }
        }
}

INLINE void contract(int points, int count, const aw_transform *pass) {
    if (pass->end == count && pass->bytes % VECTOR_BYTES == 0 && !pass->scaled)
        contract_lines(points, count, true, *pass);
    else
        contract_lines(points, count, false, *pass);
}

/* Every count from 2 to one below the points, as X(points, count). */
/* clang-format off */
#define PARTIAL_TRANSFORMS(X)                                                                      \
    X(4, 2) X(4, 3)                                                                                \
    X(5, 2) X(5, 3) X(5, 4)                                                                        \
    X(6, 2) X(6, 3) X(6, 4) X(6, 5)                                                                \
    X(7, 2) X(7, 3) X(7, 4) X(7, 5) X(7, 6)                                                        \
    X(8, 2) X(8, 3) X(8, 4) X(8, 5) X(8, 6) X(8, 7)
#define ALL_TRANSFORMS(X) PARTIAL_TRANSFORMS(X) X(4, 4) X(5, 5) X(6, 6) X(7, 7) X(8, 8)
/* clang-format on */

#define EXPAND_KERNEL(points, count)                                                               \
    static void expand_##points##_##count(const aw_transform *pass) {                              \
        expand(points, count, pass);                                                               \
    }
#define CONTRACT_KERNEL(points, count)                                                             \
    static void contract_##points##_##count(const aw_transform *pass) {                            \
        contract(points, count, pass);                                                             \
    }
#define EXPAND_ENTRY(points, count) [points][count] = expand_##points##_##count,
#define CONTRACT_ENTRY(points, count) [points][count] = contract_##points##_##count,

ALL_TRANSFORMS(EXPAND_KERNEL)
PARTIAL_TRANSFORMS(CONTRACT_KERNEL)

/* One point is no transform: a copy. */
static void pass_through(const aw_transform *pass) {
    for (int64_t line = 0; line < pass->lines.count; line++)
        for (int64_t at = 0; at < pass->bytes; at += VECTOR_BYTES) {
            int lanes = (int)aw_min((pass->bytes - at) / 4, LANES);
            char *to = pass->to + line * pass->lines.to + at;
            vec value = load(pass->from + line * pass->lines.from + at);
            store_as(AW_F32, to, pass->accumulate ? value + load_as(AW_F32, to, lanes) : value,
                     lanes);
        }
}

static const aw_transforms transforms = {
    .expand = {[1][1] = pass_through, ALL_TRANSFORMS(EXPAND_ENTRY)},
    .contract = {[1][1] = pass_through, PARTIAL_TRANSFORMS(CONTRACT_ENTRY)},
};

#endif
