/* Prepares divisors for kernels, by Granlund and Montgomery's method: with 2^shift the least power
 * of two that reaches the divisor, n / divisor is (the high half of n * multiplier, plus n) >>
 * shift.
 */
#ifndef AW_TILE_DIVIDE_H
#define AW_TILE_DIVIDE_H

#include "tile/divide_args.h"

#include <stdint.h>

static inline unsigned aw_divisor_shift(int64_t value) {
    return value > 1 ? 64 - (unsigned)__builtin_clzll((uint64_t)value - 1) : 0;
}

/* For 1 <= value < 2^63. */
static inline aw_divisor64 aw_divisor64_of(int64_t value) {
    unsigned shift = aw_divisor_shift(value);
    unsigned __int128 excess = (UINT64_C(1) << shift) - (uint64_t)value;
    return (aw_divisor64){(uint64_t)value, (uint64_t)((excess << 64) / (uint64_t)value) + 1, shift};
}

/* For 1 <= value < 2^31. */
static inline aw_divisor aw_divisor_of(int64_t value) {
    unsigned shift = aw_divisor_shift(value);
    uint64_t excess = (UINT64_C(1) << shift) - (uint64_t)value;
    return (aw_divisor){(unsigned)value, (unsigned)((excess << 32) / (uint64_t)value) + 1, shift};
}

#endif
