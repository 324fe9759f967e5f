/* matrix.cuh with no matrix unit: fused multiply-adds, or packed dot products where there are some.
 *
 * A lane owns LANE_ROWS x 4 neighbouring sums, and holds one chunk of each row and column in them.
 */
#ifndef AW_TILE_FMA_CUH
#define AW_TILE_FMA_CUH

#define HAS_MATRIX_UNIT 0
#define LANE_ROWS (64 / AW_WAVE_SIZE)
#define MMA_DEPTH CHUNK_ELEMENTS
#define A_ELEMENTS (LANE_ROWS * CHUNK_ELEMENTS)
#define B_ELEMENTS (4 * CHUNK_ELEMENTS)
#define SUM_ELEMENTS (LANE_ROWS * 4)

DEVICE int a_row(int e) {
    return lane_id() / 4 * LANE_ROWS + e / CHUNK_ELEMENTS;
}

DEVICE int b_column(int e) {
    return lane_id() % 4 * 4 + e / CHUNK_ELEMENTS;
}

DEVICE int a_depth(int e) {
    return e % CHUNK_ELEMENTS;
}

#define b_depth a_depth

DEVICE int sum_row(int e) {
    return a_row(e / 4 * CHUNK_ELEMENTS);
}

DEVICE int sum_column(int e) {
    return b_column(e % 4 * CHUNK_ELEMENTS);
}

/* All lanes read the same line. */
DEVICE u32 transposed_swizzle(u32) {
    return 0;
}

#define DOT_WORDS (ELEMENT == F64 ? 2 : 1)

/* sum + the dot product of the elements in DOT_WORDS words. */
DEVICE accumulator dot(const u32 *a, const u32 *b, accumulator sum) {
#if ELEMENT == F64
    chunk_view both = {{{a[0], a[1], b[0], b[1]}}};
    return both.elements[0] * both.elements[1] + sum;
#elif ELEMENT == F32
    return float_from_bits(*a) * float_from_bits(*b) + sum;
#elif ELEMENT == F16 && HAS_PACKED_DOT
    return amdgcn_dot2_f16(*a, *b, sum);
#elif ELEMENT_BYTES == 2
    return pair_high(*a) * pair_high(*b) + (pair_low(*a) * pair_low(*b) + sum);
#elif HAS_PACKED_DOT
    return amdgcn_dot4_i8(*a, *b, sum);
#elif HAS_DP4A
    return ptx_dp4a(*a, *b, sum);
#else
    UNROLL for (int shift = 0; shift < 32; shift += 8) {
        sum = (i32)((u32)sum + (u32)((i8)(*a >> shift) * (i8)(*b >> shift)));
    }
    return sum;
#endif
}

DEVICE void multiply_words(accumulator sums[SUM_ELEMENTS], const u32 *a, const u32 *b) {
    UNROLL for (int word = 0; word < 4; word += DOT_WORDS) {
        UNROLL for (int e = 0; e < SUM_ELEMENTS; e++) {
            sums[e] = dot(a + e / 4 * 4 + word, b + e % 4 * 4 + word, sums[e]);
        }
    }
}

#endif
