/* The vocabulary's partial moves of 16-bit lanes, for instruction sets that have no masks. */
#ifndef AW_SIMD_HALVES_H
#define AW_SIMD_HALVES_H

#include "simd/vector.h"

INLINE halves load_halves_part(const void *from, int count) {
    halves value = {0};
    memcpy(&value, from, (size_t)count * sizeof(uint16_t));
    return value;
}

INLINE void store_halves_part(void *to, halves value, int count) {
    memcpy(to, &value, (size_t)count * sizeof(uint16_t));
}

#endif
