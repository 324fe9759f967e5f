/* The microkernels of the memory-bound operators. They work on rows of adjacent f32, and may write
 * over the very rows that they read. */
#ifndef AW_SIMD_ROWS_H
#define AW_SIMD_ROWS_H

#include <anywave/elementwise.h>

typedef struct aw_rows {
    float *at;
    int64_t count, columns;
    int64_t pitch; /* in elements */
} aw_rows;

/* A norm's channels are either the rows or the columns. Arrays have a value for each channel. */
typedef struct aw_rows_norm {
    bool channel_columns;
    const float *mean, *scale, *shift;
    aw_activation activation;
    float leaky_slope;
} aw_rows_norm;

typedef struct aw_row_kernels {
    /* The element-wise operator's formula. An absent factor or addend has a NULL address. */
    void (*map)(const aw_elementwise_desc *formula, aw_rows y, aw_rows x, aw_rows factor,
                aw_rows addend);

    /* Each channel's mean, and its sum of squared distances from that. */
    void (*moments)(aw_rows x, bool channel_columns, float *mean, float *squares);

    /* y = activation((x - mean) * scale + shift) */
    void (*normalize)(const aw_rows_norm *norm, aw_rows y, aw_rows x);

    float (*largest)(const float *x, int64_t count);

    /* y = exp((x - largest) * scale), for a positive scale. Returns their sum. */
    double (*exponentials)(float *y, const float *x, int64_t count, float largest, float scale);
} aw_row_kernels;

#endif
