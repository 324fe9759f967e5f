/* Any processor: the compiler maps vectors of four lanes to whatever its baseline has. */
#define VECTOR_REGISTERS 16
#include "simd/quad.h"

INLINE vec from_f16(halves value) {
    vec wide = {0};
    for (int i = 0; i < LANES; i++)
        wide[i] = aw_f16_to_float(value[i]);
    return wide;
}

INLINE halves to_f16(vec value) {
    halves narrow = {0};
    for (int i = 0; i < LANES; i++)
        narrow[i] = aw_float_to_f16(value[i]);
    return narrow;
}

INLINE void transpose_square(vec rows[LANES]) {
    vec a = rows[0], b = rows[1], c = rows[2], d = rows[3];
    UNROLLED for (int i = 0; i < LANES; i++) {
        rows[i] = (vec){a[i], b[i], c[i], d[i]};
    }
}

/* No faster than f32, but it lets any machine test the solvers' paths for pairs. */
#define VECTOR_HAS_PAIRS

INLINE vec multiply_add_pairs(vec a, vec b, vec sum) {
    sum += (vec)((vec_u32)a << 16) * (vec)((vec_u32)b << 16);
    return sum + (vec)((vec_u32)a & 0xffff0000) * (vec)((vec_u32)b & 0xffff0000);
}

#include "simd/kernels.h"

static void multiply_pairs(const aw_product *product);
DEFINE_MULTIPLY(multiply_pairs, AW_PRODUCT_PAIRS)

const aw_simd aw_simd_portable = {"portable", KERNELS(multiply_pairs), .pairs = AW_PAIRS_EMULATED};
