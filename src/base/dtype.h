/* Element types on the host. */
#ifndef AW_BASE_DTYPE_H
#define AW_BASE_DTYPE_H

#include <anywave/core.h>

#include <string.h>

static inline float aw_float_from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t aw_float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

static inline float aw_bf16_to_float(uint16_t half) {
    return aw_float_from_bits((uint32_t)half << 16);
}

/* Both narrowings round to nearest, ties to even. */
static inline uint16_t aw_float_to_bf16(float value) {
    uint32_t bits = aw_float_bits(value);
    if (value != value)
        return (uint16_t)(bits >> 16 | 0x40);
    return (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static inline float aw_f16_to_float(uint16_t half) {
    uint32_t sign = (uint32_t)(half & 0x8000) << 16, rest = half & 0x7fff;
    if (rest < 0x400) /* subnormal */
        return aw_float_from_bits(sign | aw_float_bits((float)rest * 0x1p-24F));
    uint32_t rebias = rest >= 0x7c00 ? 255 - 31 : 127 - 15;
    return aw_float_from_bits(sign | ((rest << 13) + (rebias << 23)));
}

static inline uint16_t aw_float_to_f16(float value) {
    uint32_t bits = aw_float_bits(value), sign = bits >> 16 & 0x8000, rest = bits & 0x7fffffff;
    if (rest >= aw_float_bits(65520.0F))
        return (uint16_t)(sign | (value != value ? 0x7e00 : 0x7c00));
    if (rest < aw_float_bits(0x1p-14F)) /* adding 0.5 rounds to the subnormals' step, 2^-24 */
        return (uint16_t)(sign | (aw_float_bits(aw_float_from_bits(rest) + 0.5F) & 0x7ff));
    return (uint16_t)(sign | (rest - ((127 - 15) << 23) + 0xfff + (rest >> 13 & 1)) >> 13);
}

/* Element `index` of an array, for code where speed does not matter. */
double aw_element(aw_dtype dtype, const void *array, int64_t index);
void aw_set_element(aw_dtype dtype, void *array, int64_t index, double value);

#endif
