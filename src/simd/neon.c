/* 64-bit Arm. */
#define VECTOR_REGISTERS 32
#include "simd/quad.h"

#include <arm_neon.h>

INLINE vec from_f16(halves value) {
    return (vec)vcvt_f32_f16((float16x4_t)value);
}

INLINE halves to_f16(vec value) {
    return (halves)vcvt_f16_f32((float32x4_t)value);
}

/* Two perfect shuffles of the two halves of the square. */
INLINE void transpose_square(vec rows[LANES]) {
    UNROLLED for (int round = 0; round < 2; round++) {
        float32x4x2_t even = vzipq_f32((float32x4_t)rows[0], (float32x4_t)rows[2]);
        float32x4x2_t odd = vzipq_f32((float32x4_t)rows[1], (float32x4_t)rows[3]);
        rows[0] = (vec)even.val[0];
        rows[1] = (vec)even.val[1];
        rows[2] = (vec)odd.val[0];
        rows[3] = (vec)odd.val[1];
    }
}

#include "simd/kernels.h"

const aw_simd aw_simd_neon = {"neon", KERNELS(NULL)};
