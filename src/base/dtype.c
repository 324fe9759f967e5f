#include "base/dtype.h"

#include "base/status.h"

static const struct {
    const char *name;
    size_t size;
} dtypes[] = {
    [AW_F32] = {"f32", 4}, [AW_F16] = {"f16", 2},   [AW_BF16] = {"bf16", 2}, [AW_F64] = {"f64", 8},
    [AW_I8] = {"int8", 1}, [AW_I32] = {"int32", 4}, [AW_I64] = {"int64", 8}, [AW_U8] = {"uint8", 1},
};

size_t aw_dtype_size(aw_dtype dtype) {
    return (unsigned)dtype < AW_COUNT(dtypes) ? dtypes[dtype].size : 0;
}

const char *aw_dtype_name(aw_dtype dtype) {
    return (unsigned)dtype < AW_COUNT(dtypes) ? dtypes[dtype].name : "unknown";
}

double aw_element(aw_dtype dtype, const void *array, int64_t index) {
    switch (dtype) {
    case AW_F32:
        return ((const float *)array)[index];
    case AW_F16:
        return aw_f16_to_float(((const uint16_t *)array)[index]);
    case AW_BF16:
        return aw_bf16_to_float(((const uint16_t *)array)[index]);
    case AW_F64:
        return ((const double *)array)[index];
    case AW_I8:
        return ((const int8_t *)array)[index];
    case AW_U8:
        return ((const uint8_t *)array)[index];
    case AW_I32:
        return ((const int32_t *)array)[index];
    case AW_I64:
        return (double)((const int64_t *)array)[index];
    }
    return 0;
}

void aw_set_element(aw_dtype dtype, void *array, int64_t index, double value) {
    switch (dtype) {
    case AW_F32:
        ((float *)array)[index] = (float)value;
        break;
    case AW_F16:
        ((uint16_t *)array)[index] = aw_float_to_f16((float)value);
        break;
    case AW_BF16:
        ((uint16_t *)array)[index] = aw_float_to_bf16((float)value);
        break;
    case AW_F64:
        ((double *)array)[index] = value;
        break;
    case AW_I8:
        ((int8_t *)array)[index] = (int8_t)value;
        break;
    case AW_U8:
        ((uint8_t *)array)[index] = (uint8_t)value;
        break;
    case AW_I32:
        ((int32_t *)array)[index] = (int32_t)(int64_t)value;
        break;
    case AW_I64:
        ((int64_t *)array)[index] = (int64_t)value;
        break;
    }
}
