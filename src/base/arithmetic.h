/* Integer helpers, and sizes that are checked for overflow. */
#ifndef AW_BASE_ARITHMETIC_H
#define AW_BASE_ARITHMETIC_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline int64_t aw_min(int64_t a, int64_t b) {
    return a < b ? a : b;
}

static inline int64_t aw_max(int64_t a, int64_t b) {
    return a > b ? a : b;
}

static inline int64_t aw_abs(int64_t a) {
    return a < 0 ? -a : a;
}

/* For a >= 0 and b > 0. */
static inline int64_t aw_ceil_div(int64_t a, int64_t b) {
    return (a + b - 1) / b;
}

static inline int64_t aw_round_up(int64_t a, int64_t multiple) {
    return aw_ceil_div(a, multiple) * multiple;
}

/* For any a, and b > 0. */
static inline int64_t aw_floor_div(int64_t a, int64_t b) {
    return a / b - (a % b < 0);
}

static inline int64_t aw_gcd(int64_t a, int64_t b) {
    while (b) {
        int64_t rest = a % b;
        a = b;
        b = rest;
    }
    return aw_abs(a);
}

/* *sum += a * b; false if that overflows. */
static inline bool aw_add_product(int64_t *sum, int64_t a, int64_t b) {
    int64_t product = 0;
    return !__builtin_mul_overflow(a, b, &product) && !__builtin_add_overflow(*sum, product, sum);
}

#define AW_HASH_START UINT64_C(0xcbf29ce484222325)

/* FNV-1a, for tables in memory. Pass one result as the next `hash` to join several pieces. */
static inline uint64_t aw_hash(uint64_t hash, const void *bytes, size_t count) {
    for (size_t i = 0; i < count; i++)
        hash = (hash ^ ((const uint8_t *)bytes)[i]) * UINT64_C(0x100000001b3);
    return hash;
}

#endif
