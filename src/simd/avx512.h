/* The vocabulary in AVX-512 F, BW, DQ and VL. */
#ifndef AW_SIMD_AVX512_H
#define AW_SIMD_AVX512_H

#define VECTOR_BYTES 64
#define VECTOR_REGISTERS 32
#include "simd/vector.h"

#include <immintrin.h>

void aw_multiply_pairs_amx(const aw_product *product);
void aw_multiply_pairs_avx512bf16(const aw_product *product);

INLINE __mmask16 first_lanes(int count) {
    return (__mmask16)((1U << count) - 1);
}

INLINE vec load_part(const void *from, int count) {
    return _mm512_maskz_loadu_ps(first_lanes(count), from);
}

INLINE void store_part(void *to, vec value, int count) {
    _mm512_mask_storeu_ps(to, first_lanes(count), value);
}

INLINE halves load_halves_part(const void *from, int count) {
    return (halves)_mm256_maskz_loadu_epi16(first_lanes(count), from);
}

INLINE void store_halves_part(void *to, halves value, int count) {
    _mm256_mask_storeu_epi16(to, first_lanes(count), (__m256i)value);
}

INLINE vec fused(vec a, vec b, vec c) {
    return _mm512_fmadd_ps(a, b, c);
}

INLINE vec greater_of(vec a, vec b) {
    return _mm512_max_ps(a, b);
}

INLINE unsigned lanes_above(vec a, vec b) {
    return _mm512_cmp_ps_mask(a, b, _CMP_GT_OQ);
}

INLINE halves low_halves(vec_u32 words) {
    return (halves)_mm512_cvtepi32_epi16((__m512i)words);
}

INLINE vec_u32 widen_halves(halves value) {
    return (vec_u32)_mm512_cvtepu16_epi32((__m256i)value);
}

INLINE vec from_f16(halves value) {
    return _mm512_cvtph_ps((__m256i)value);
}

INLINE halves to_f16(vec value) {
    return (halves)_mm512_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

INLINE vec evens_then_odds(vec low, vec high) {
    const vec_i32 lanes = {0, 2, 4, 6, 8, 10, 12, 14, 17, 19, 21, 23, 25, 27, 29, 31};
    return _mm512_permutex2var_ps(low, (__m512i)lanes, high);
}

INLINE uint32_t lane_bits(vec_i32 mask) {
    return _mm512_movepi32_mask((__m512i)mask);
}

/* Permuting a table of up to 16 registers is quicker than a gather. */
INLINE vec look_up(const float *table, int size, vec_i32 index) {
    enum { PAIRS = 8 };
    if (size <= LANES)
        return _mm512_permutexvar_ps((__m512i)index, load_part(table, size));
    if (size != PAIRS * 2 * LANES)
        return _mm512_i32gather_ps((__m512i)index, table, sizeof *table);
    vec found[PAIRS];
    UNROLLED for (int64_t i = 0; i < PAIRS; i++) {
        found[i] = _mm512_permutex2var_ps(load(table + 2 * i * LANES), (__m512i)index,
                                          load(table + (2 * i + 1) * LANES));
    }
    UNROLLED for (int level = 0; level < 3; level++) {
        __mmask16 odd =
            _mm512_test_epi32_mask((__m512i)index, _mm512_set1_epi32(2 * LANES << level));
        UNROLLED for (int64_t i = 0; i < PAIRS / 2 >> level; i++) {
            found[i] = _mm512_mask_blend_ps(odd, found[2 * i], found[2 * i + 1]);
        }
    }
    return found[0];
}

/* Four perfect shuffles of the two halves of the square. */
INLINE void transpose_square(vec rows[LANES]) {
    const vec_i32 low = {0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23}, high = low + 8;
    UNROLLED for (int round = 0; round < 4; round++) {
        vec mixed[LANES];
        UNROLLED for (int i = 0; i < LANES; i++) {
            mixed[i] = _mm512_permutex2var_ps(rows[i / 2], (__m512i)(i % 2 ? high : low),
                                              rows[i / 2 + LANES / 2]);
        }
        UNROLLED for (int i = 0; i < LANES; i++) {
            rows[i] = mixed[i];
        }
    }
}

#endif
