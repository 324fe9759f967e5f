/* x86-64 with AVX2, FMA and F16C. */
#define VECTOR_BYTES 32
#define VECTOR_REGISTERS 16
#include "simd/halves.h"

#include <immintrin.h>

INLINE vec load_part(const void *from, int count) {
    return _mm256_maskload_ps(from, (__m256i)((vec_i32){0, 1, 2, 3, 4, 5, 6, 7} < count));
}

/* In pieces, because a masked store takes AMD's processors tens of cycles. */
INLINE void store_part(void *to, vec value, int count) {
    float *at = to;
    __m128 rest = _mm256_castps256_ps128(value);
    if (count >= 4) {
        _mm_storeu_ps(at, rest);
        rest = _mm256_extractf128_ps(value, 1);
        at += 4;
    }
    if (count == LANES)
        _mm_storeu_ps(at, rest);
    if (count & 2) {
        _mm_storel_pi((__m64 *)at, rest);
        rest = _mm_movehl_ps(rest, rest);
        at += 2;
    }
    if (count & 1)
        _mm_store_ss(at, rest);
}

INLINE vec fused(vec a, vec b, vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE vec greater_of(vec a, vec b) {
    return _mm256_max_ps(a, b);
}

INLINE unsigned lanes_above(vec a, vec b) {
    return (unsigned)_mm256_movemask_ps((vec)(a > b));
}

INLINE halves low_halves(vec_u32 words) {
    return (halves)_mm_packus_epi32(_mm256_castsi256_si128((__m256i)words),
                                    _mm256_extracti128_si256((__m256i)words, 1));
}

INLINE vec_u32 widen_halves(halves value) {
    return (vec_u32)_mm256_cvtepu16_epi32((__m128i)value);
}

INLINE vec from_f16(halves value) {
    return _mm256_cvtph_ps((__m128i)value);
}

INLINE halves to_f16(vec value) {
    return (halves)_mm256_cvtps_ph(value, _MM_FROUND_TO_NEAREST_INT);
}

INLINE vec evens_then_odds(vec low, vec high) {
    __m256d mixed = (__m256d)_mm256_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 2, 0));
    return (vec)_mm256_permute4x64_pd(mixed, _MM_SHUFFLE(3, 1, 2, 0));
}

INLINE uint32_t lane_bits(vec_i32 mask) {
    return (uint32_t)_mm256_movemask_ps((__m256)mask);
}

INLINE vec look_up(const float *table, int size, vec_i32 index) {
    (void)size;
    return _mm256_i32gather_ps(table, (__m256i)index, sizeof *table);
}

/* Squares of four within each half of the registers, and then the halves. */
INLINE void transpose_square(vec rows[LANES]) {
    vec fours[LANES];
    UNROLLED for (int i = 0; i < LANES; i += 4) {
        vec low01 = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        vec high01 = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
        vec low23 = _mm256_unpacklo_ps(rows[i + 2], rows[i + 3]);
        vec high23 = _mm256_unpackhi_ps(rows[i + 2], rows[i + 3]);
        fours[i] = _mm256_shuffle_ps(low01, low23, 0x44);
        fours[i + 1] = _mm256_shuffle_ps(low01, low23, 0xee);
        fours[i + 2] = _mm256_shuffle_ps(high01, high23, 0x44);
        fours[i + 3] = _mm256_shuffle_ps(high01, high23, 0xee);
    }
    UNROLLED for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(fours[i], fours[i + 4], 0x31);
    }
}

#include "simd/kernels.h"

const aw_simd aw_simd_avx2 = {"avx2", KERNELS(NULL)};
