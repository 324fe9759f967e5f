/* The bounds that let a low-precision product screen rows, for the host and for kernels.
 *
 * Each row b and query q is moved into a frame, with a centre c and a scale s that give a typical
 * row the length AW_KNN_LENGTH:
 *
 *     L2             y = s (b - c)          x = s (q - c)               h = |y|^2 / 2
 *     inner product  y = s (b - c)          x = AW_KNN_LENGTH q / |q|   h = 0
 *     cosine         y = s (b / |b| - c)    the same                    h = 0
 *
 * For one query, the merit x.y - h rises as the exact distance gets nearer. Let G be that same
 * function of the distance that direct f32 arithmetic gives, and P the product of the rounded x and
 * y. Every error between them is at most a multiple of |x| |y| <= (|x|^2 + |y|^2) / 2, or belongs
 * to one vector alone. So
 *
 *     P + lower(row) - slack(query)  <  G  <  P + upper(row) + slack(query).
 *
 * A row whose upper bound is below the G of k other rows is not in the answer. The rest are
 * measured directly. Any centre and scale are right; poor ones only let more rows through.
 *
 * A vector that the frame cannot hold is wild: it is stored as zeros, with infinite bounds.
 */
#ifndef AW_OPS_KNN_BOUNDS_ARGS_H
#define AW_OPS_KNN_BOUNDS_ARGS_H

#include "ops/knn/search_args.h"

#ifndef DEVICE
#include <math.h>
#endif

#define AW_KNN_LENGTH 128.0F

/* The errors below are of the first order, which needs dimension * 2^-21 to be small. */
#define AW_KNN_SCREEN_DIMENSIONS 65536

/* The centre and the scale are medians over so many rows, which outliers do not move. */
#define AW_KNN_SURVEYED 15

typedef struct aw_knn_frame {
    float scale, centre_length;
} aw_knn_frame;

typedef struct aw_knn_precision {
    int metric;
    float dimension;
    float rounding; /* of an element, relative: 2^-11 for f16, 2^-8 for bf16, 0 for f32 */
} aw_knn_precision;

typedef struct aw_knn_bounds {
    float lower, upper;
} aw_knn_bounds;

AW_ENTRY_FUNCTION float aw_knn_infinity(void) {
    aw_knn_word word;
    word.bits = 0x7f800000;
    return word.value;
}

AW_ENTRY_FUNCTION long long aw_knn_surveyed_row(int sample, long long rows) {
    return (2 * sample + 1) * rows / (2LL * AW_KNN_SURVEYED);
}

/* A NaN counts as 0, and magnitudes stop at 2^100. */
AW_ENTRY_FUNCTION float aw_knn_median(float values[AW_KNN_SURVEYED]) {
    float median = 0;
    for (int i = 0; i < AW_KNN_SURVEYED; i++) {
        float value = values[i] == values[i] ? values[i] : 0;
        values[i] = value > 0x1p100F ? 0x1p100F : value < -0x1p100F ? -0x1p100F : value;
    }
    for (int i = 0; i < AW_KNN_SURVEYED; i++) {
        int below = 0, equal = 0;
        for (int j = 0; j < AW_KNN_SURVEYED; j++) {
            below += values[j] < values[i];
            equal += values[j] == values[i];
        }
        if (below <= AW_KNN_SURVEYED / 2 && below + equal > AW_KNN_SURVEYED / 2)
            median = values[i];
    }
    return median;
}

/* From the squared distances of the surveyed rows to the centre, and the centre's own square. */
AW_ENTRY_FUNCTION aw_knn_frame aw_knn_frame_of(float squares[AW_KNN_SURVEYED], float centre) {
    float typical = aw_knn_median(squares);
    for (int i = 0; i < AW_KNN_SURVEYED; i++)
        typical = typical > 0 ? typical : squares[i];
    typical = typical == 0 ? 1 : typical < 0x1p-90F ? 0x1p-90F : typical;
    aw_knn_frame frame = {AW_KNN_LENGTH / sqrtf(typical), sqrtf(centre) + 0x1p-60F};
    return frame;
}

/* What gives a vector the length 1, from its square. */
AW_ENTRY_FUNCTION float aw_knn_unit(float square) {
    return square > 0 ? 1 / sqrtf(square) : 0;
}

/* Of all f32 sums: the direct distance, the squares, and the product's own, which a matrix unit may
 * truncate. They lose less than 2^-24, 2^-24 and 2^-22 for each term. */
AW_ENTRY_FUNCTION float aw_knn_sum_error(aw_knn_precision precision) {
    return (precision.dimension + 32) * 0x1p-21F;
}

/* A vector's share of the error, over its square. An element below 2^-14 may be flushed to zero,
 * which costs 2^-15 here and dimension * 2^-14 in the query's slack. */
AW_ENTRY_FUNCTION float aw_knn_relative_error(aw_knn_precision precision) {
    return 1.01F * precision.rounding + 0x1p-15F + aw_knn_sum_error(precision);
}

/* `raw` is a vector's square as it was given, and `square` is that in the frame. L2 needs only the
 * second, and passes it for both. Below 2^31 every element fits f16; between 2^-80 and 2^120 no
 * direct product overflows, and underflow is negligible. */
AW_ENTRY_FUNCTION int aw_knn_row_is_wild(int metric, float raw, float square) {
    return !(square <= 0x1p31F && raw <= 0x1p120F) ||
           (metric == AW_KNN_COSINE && raw > 0 && raw < 0x1p-80F);
}

AW_ENTRY_FUNCTION int aw_knn_query_is_wild(int metric, float raw, float square) {
    return aw_knn_row_is_wild(metric, raw, square) || (metric != AW_KNN_L2 && raw < 0x1p-80F);
}

/* A row with a NaN has the upper bound -inf, which never passes. */
AW_ENTRY_FUNCTION aw_knn_bounds aw_knn_row_bounds(aw_knn_precision precision, float raw,
                                                  float square) {
    float middle = precision.metric == AW_KNN_L2 ? -square / 2 : 0;
    float error = aw_knn_relative_error(precision) * square;
    aw_knn_bounds bounds = {middle - error, middle + error};
    if (aw_knn_row_is_wild(precision.metric, raw, square)) {
        bounds.lower = -aw_knn_infinity();
        bounds.upper = raw == raw ? aw_knn_infinity() : -aw_knn_infinity();
    }
    return bounds;
}

/* NaN for a query with a NaN, so that no row passes. */
AW_ENTRY_FUNCTION float aw_knn_query_slack(aw_knn_precision precision, aw_knn_frame frame,
                                           float raw, float square) {
    if (aw_knn_query_is_wild(precision.metric, raw, square))
        return raw + aw_knn_infinity();
    float slack = aw_knn_relative_error(precision) * square + precision.dimension * 0x1p-14F;
    if (precision.metric == AW_KNN_L2) /* direct squares may underflow */
        return slack + frame.scale * frame.scale * 0x1p-126F * precision.dimension;
    /* A direct product's error grows with the row's length before it was centred. */
    float beyond = frame.centre_length + (precision.metric == AW_KNN_COSINE ? 1 : 0x1p-60F);
    return slack + aw_knn_sum_error(precision) * AW_KNN_LENGTH * frame.scale * beyond;
}

#endif
