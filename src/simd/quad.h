/* The part of the vocabulary that any compiler can spell for vectors of four lanes. */
#ifndef AW_SIMD_QUAD_H
#define AW_SIMD_QUAD_H

#define VECTOR_BYTES 16
#include "simd/halves.h"

INLINE vec load_part(const void *from, int count) {
    vec value = {0};
    UNROLLED for (int i = 0; i < LANES; i++) {
        if (i < count)
            value[i] = ((const float *)from)[i];
    }
    return value;
}

INLINE void store_part(void *to, vec value, int count) {
    UNROLLED for (int i = 0; i < LANES; i++) {
        if (i < count)
            ((float *)to)[i] = value[i];
    }
}

INLINE vec fused(vec a, vec b, vec c) {
    UNROLLED for (int i = 0; i < LANES; i++) {
        c[i] = __builtin_fmaf(a[i], b[i], c[i]);
    }
    return c;
}

INLINE vec greater_of(vec a, vec b) {
    return choose(a > b, a, b);
}

INLINE unsigned lanes_above(vec a, vec b) {
    vec_i32 bits = (a > b) & (vec_i32){1, 2, 4, 8};
    return (unsigned)(bits[0] | bits[1] | bits[2] | bits[3]);
}

INLINE halves low_halves(vec_u32 words) {
    return __builtin_convertvector(words, halves);
}

INLINE vec_u32 widen_halves(halves value) {
    return __builtin_convertvector(value, vec_u32);
}

INLINE uint32_t lane_bits(vec_i32 mask) {
    vec_i32 bits = mask & (vec_i32){1, 2, 4, 8};
    return (uint32_t)(bits[0] | bits[1] | bits[2] | bits[3]);
}

INLINE vec look_up(const float *table, int size, vec_i32 index) {
    (void)size;
    return (vec){table[index[0]], table[index[1]], table[index[2]], table[index[3]]};
}

INLINE vec evens_then_odds(vec low, vec high) {
    return (vec){low[0], low[2], high[1], high[3]};
}

#endif
