/* x86-64 with AVX-512 BF16: two products for each lane in one instruction. */
#include "simd/avx512.h"

#define VECTOR_HAS_PAIRS

INLINE vec multiply_add_pairs(vec a, vec b, vec sum) {
    return _mm512_dpbf16_ps(sum, (__m512bh)a, (__m512bh)b);
}

#include "simd/multiply.h"

DEFINE_MULTIPLY(aw_multiply_pairs_avx512bf16, AW_PRODUCT_PAIRS)
