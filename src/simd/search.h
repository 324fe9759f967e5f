/* The microkernels of exact search. They work on rows of adjacent f32.
 *
 * A distance has the same bits with every instruction set, and on a GPU. Element i goes into sum
 * i % 16 by one fused multiply-add; then the upper half of the sums is added to the lower, until
 * one is left.
 */
#ifndef AW_SIMD_SEARCH_H
#define AW_SIMD_SEARCH_H

#include "simd/rows.h"

#include <anywave/knn.h>

/* to = (from * unit - centre) * scale, for each row. */
typedef struct aw_reframing {
    aw_rows from;
    const float *centre; /* optional */
    const float *units;  /* optional: one for each row */
    float scale;
    bool bf16;        /* or else f32 */
    char *to;         /* rows of whole vectors, whose spare elements become zeros */
    int64_t to_pitch; /* bytes */
    float *squares;   /* of each result, before it was rounded to bf16 */
} aw_reframing;

enum { AW_SIFT_ROWS = 4 };

/* A place in a matrix of products. */
typedef struct aw_hit {
    uint16_t row, column;
} aw_hit;

typedef struct aw_search_kernels {
    void (*distances)(aw_metric metric, const float *query, aw_rows x, float *distances);

    /* Each row's product with itself. */
    void (*squares)(aw_rows x, float *squares);

    void (*widen_bytes)(float *to, const void *from, int64_t count, bool is_signed);
    void (*reframe)(const aw_reframing *job);

    /* These two take rows in whole groups of AW_SIFT_ROWS, and columns in whole vectors.
     * Raises each column's threshold to the most of product + lower[row] - 2 * slack[column]. */
    void (*raise)(aw_rows products, const float *lower, const float *slack, float *thresholds);

    /* Lists where product + upper[row] > thresholds[column], and returns the count. */
    int64_t (*sift)(aw_rows products, const float *upper, const float *thresholds, aw_hit *hits);
} aw_search_kernels;

#endif
