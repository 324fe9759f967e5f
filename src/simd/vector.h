/* The vocabulary that the kernels are written in.
 *
 * An instruction set's file defines VECTOR_BYTES and VECTOR_REGISTERS, includes this, defines the
 * functions declared at the end, and includes kernels.h. Arithmetic is the compiler's own, on
 * vector types, with products and sums fused.
 */
#ifndef AW_SIMD_VECTOR_H
#define AW_SIMD_VECTOR_H

#include "base/arithmetic.h"
#include "base/dtype.h"
#include "simd/simd.h"

#define INLINE static inline __attribute__((always_inline))

/* For loops whose counts are constants once inlined, so that their arrays become registers. */
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 32")
#endif

enum { LANES = VECTOR_BYTES / 4 };

typedef float vec __attribute__((vector_size(VECTOR_BYTES)));
typedef double vec_f64 __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t vec_i32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t vec_u32 __attribute__((vector_size(VECTOR_BYTES)));
typedef uint16_t halves __attribute__((vector_size(VECTOR_BYTES / 2))); /* one for each lane */

INLINE vec load(const void *from) {
    vec value;
    memcpy(&value, from, sizeof value);
    return value;
}

INLINE void store(void *to, vec value) {
    memcpy(to, &value, sizeof value);
}

/* Subtracting zero keeps every value, the negative zero too, so it costs no instruction. */
INLINE vec splat(float value) {
    return value - (vec){0};
}

/* `mask` is a comparison's result. */
INLINE vec choose(vec_i32 mask, vec yes, vec no) {
    return (vec)((mask & (vec_i32)yes) | (~mask & (vec_i32)no));
}

/* The first `count` lanes, from 1 to LANES, touching no other memory. Other lanes load as zero. */
INLINE vec load_part(const void *from, int count);
INLINE void store_part(void *to, vec value, int count);
INLINE halves load_halves_part(const void *from, int count);
INLINE void store_halves_part(void *to, halves value, int count);

/* a * b + c with one rounding, whatever the compiler would choose. */
INLINE vec fused(vec a, vec b, vec c);

INLINE vec greater_of(vec a, vec b);

/* A bit for each lane in which a > b. */
INLINE unsigned lanes_above(vec a, vec b);

INLINE halves low_halves(vec_u32 words);
INLINE vec_u32 widen_halves(halves value);
INLINE vec from_f16(halves value);
INLINE halves to_f16(vec value);

/* Lanes 0, 2, 4... of `low`, then lanes 1, 3, 5... of `high`. */
INLINE vec evens_then_odds(vec low, vec high);

INLINE void transpose_square(vec rows[LANES]);

/* A bit for each lane of a comparison's result. */
INLINE uint32_t lane_bits(vec_i32 mask);

/* table[index], where the table has `size` entries. */
INLINE vec look_up(const float *table, int size, vec_i32 index);

#endif
