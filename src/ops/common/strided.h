/* On the CPU: a strided matrix of any type, brought to and from the row kernels. */
#ifndef AW_OPS_COMMON_STRIDED_H
#define AW_OPS_COMMON_STRIDED_H

#include "simd/rows.h"
#include "simd/simd.h"

/* A patch has at most so many elements, which stay in the second-level cache. */
enum { AW_PATCH_ELEMENTS = 1 << 14 };

typedef struct aw_strided {
    char *base;
    aw_dtype dtype;
    int64_t offset; /* of the first element; like the strides, in elements */
    int64_t rows, columns, row_stride, column_stride;
} aw_strided;

/* The patch's own memory where that is rows of f32, and otherwise `buffer`. Nothing is copied. */
aw_rows aw_strided_stage(const aw_strided *patch, float *buffer);

/* The same, with the patch's values in it. */
aw_rows aw_strided_read(const aw_simd *simd, const aw_strided *patch, float *buffer);

/* Stores what aw_strided_stage gave. */
void aw_strided_write(const aw_simd *simd, const aw_strided *patch, aw_rows staged);

/* A solver's estimate for going through so many elements of all its tensors. */
double aw_cpu_pass_microseconds(double elements, int32_t threads);

#endif
