/* IEEE half precision, for compilers without _Float16. */
#ifndef DENOISE_HALF_H
#define DENOISE_HALF_H

#include <math.h>
#include <stdint.h>

enum { HALF_SIGN = 0x8000, HALF_INFINITY = 0x7c00 };

/* For finite values. Rounds to the nearest; a carry out of the fraction raises the exponent. */
static inline uint16_t half_from_float(float value) {
    float size = fminf(fabsf(value), 0x1p16f);
    int exponent = size < 0x1p-14f ? -14 : ilogbf(size);
    long bits = ((exponent + 14L) << 10) + lrintf(ldexpf(size, 10 - exponent));
    return (uint16_t)(bits | (signbit(value) ? HALF_SIGN : 0));
}

static inline float half_to_float(uint16_t bits) {
    int exponent = (bits & HALF_INFINITY) >> 10, fraction = bits & 0x3ff;
    float size = exponent ? ldexpf(fraction + 1024, exponent - 25) : ldexpf(fraction, -24);
    if (exponent == 31)
        size = fraction ? NAN : INFINITY;
    return bits & HALF_SIGN ? -size : size;
}

#endif
