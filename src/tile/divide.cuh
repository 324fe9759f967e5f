/* Division by a number that is fixed for a launch. */
#ifndef AW_TILE_DIVIDE_CUH
#define AW_TILE_DIVIDE_CUH

#include "tile/base.cuh"
#include "tile/divide_args.h"

DEVICE u32 divide(u32 n, aw_divisor by) {
    return (multiply_high(n, by.multiplier) + n) >> by.shift;
}

DEVICE u64 divide64(u64 n, aw_divisor64 by) {
    return (multiply_high64(n, by.multiplier) + n) >> (u32)by.shift;
}

/* For a divisor that is known to be below 2^31. */
DEVICE aw_divisor narrow_divisor(aw_divisor64 wide) {
    aw_divisor same = {(u32)wide.value, (u32)(wide.multiplier >> 32) + 1, (u32)wide.shift};
    return same;
}

/* Takes the lowest digit off a mixed-radix number. */
DEVICE u32 take_digit(u32 *n, aw_divisor radix) {
    u32 whole = *n;
    *n = divide(whole, radix);
    return whole - *n * radix.value;
}

DEVICE u64 take_digit64(u64 *n, aw_divisor64 radix) {
    u64 whole = *n;
    *n = divide64(whole, radix);
    return whole - *n * radix.value;
}

#endif
