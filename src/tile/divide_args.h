/* A divisor that the host has turned into a multiplication. divide.h makes one; divide.cuh uses it.
 */
#ifndef AW_TILE_DIVIDE_ARGS_H
#define AW_TILE_DIVIDE_ARGS_H

/* For numbers below 2^31. */
typedef struct aw_divisor {
    unsigned value, multiplier, shift;
} aw_divisor;

/* For numbers below 2^63. */
typedef struct aw_divisor64 {
    unsigned long long value, multiplier, shift;
} aw_divisor64;

#endif
