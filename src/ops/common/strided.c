#include "ops/common/strided.h"

static char *start_of(const aw_strided *patch) {
    return patch->base + patch->offset * (int64_t)aw_dtype_size(patch->dtype);
}

static bool is_rows(const aw_strided *patch) {
    return patch->dtype == AW_F32 && (patch->column_stride == 1 || patch->columns == 1);
}

aw_rows aw_strided_stage(const aw_strided *patch, float *buffer) {
    if (is_rows(patch))
        return (aw_rows){(float *)start_of(patch), patch->rows, patch->columns, patch->row_stride};
    return (aw_rows){buffer, patch->rows, patch->columns, patch->columns};
}

static void copy(const aw_simd *simd, const aw_strided *to, const aw_strided *from) {
    int64_t to_bytes = (int64_t)aw_dtype_size(to->dtype);
    int64_t from_bytes = (int64_t)aw_dtype_size(from->dtype);
    aw_extent extents[AW_MAX_EXTENTS] = {
        {to->rows, to->row_stride * to_bytes, from->row_stride * from_bytes},
        {to->columns, to->column_stride * to_bytes, from->column_stride * from_bytes}};
    for (int i = 2; i < AW_MAX_EXTENTS; i++)
        extents[i].count = 1;
    aw_simd_copy(simd, start_of(to), to->dtype, start_of(from), from->dtype, extents);
}

static aw_strided strided_of(aw_rows rows) {
    return (aw_strided){(char *)rows.at, AW_F32, 0, rows.count, rows.columns, rows.pitch, 1};
}

aw_rows aw_strided_read(const aw_simd *simd, const aw_strided *patch, float *buffer) {
    aw_rows rows = aw_strided_stage(patch, buffer);
    aw_strided staged = strided_of(rows);
    if (!is_rows(patch))
        copy(simd, &staged, patch);
    return rows;
}

void aw_strided_write(const aw_simd *simd, const aw_strided *patch, aw_rows staged) {
    aw_strided from = strided_of(staged);
    if (!is_rows(patch))
        copy(simd, patch, &from);
}

double aw_cpu_pass_microseconds(double elements, int32_t threads) {
    const double elements_per_microsecond = 2000; /* of one thread: 8 GB/s of f32 */
    return 2 + elements / elements_per_microsecond / threads;
}
