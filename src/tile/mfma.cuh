/* matrix.cuh on CDNA's MFMA, 64 bytes deep.
 *
 * Lane l holds chunk l / 16 of row l % 16, and feeds it to as many instructions as it takes. They
 * see the depth in another order than this, but the same order in a and b.
 */
#ifndef AW_TILE_MFMA_CUH
#define AW_TILE_MFMA_CUH

#define HAS_MATRIX_UNIT 1
#define MMA_DEPTH (4 * CHUNK_ELEMENTS)
#define A_ELEMENTS CHUNK_ELEMENTS
#define B_ELEMENTS CHUNK_ELEMENTS
#define SUM_ELEMENTS 4

DEVICE int a_row(int) {
    return lane_id() % 16;
}

DEVICE int a_depth(int e) {
    return lane_id() / 16 * CHUNK_ELEMENTS + e;
}

#define b_column a_row
#define b_depth a_depth

DEVICE int sum_row(int e) {
    return lane_id() / 16 * 4 + e;
}

DEVICE int sum_column(int) {
    return lane_id() % 16;
}

DEVICE u32 transposed_swizzle(u32 line) {
    return line / CHUNK_ELEMENTS * ELEMENT_BYTES;
}

DEVICE void multiply_words(float sums[SUM_ELEMENTS], const u32 a[4], const u32 b[4]) {
#if ELEMENT == F32
    UNROLL for (int i = 0; i < 4; i++) {
        amdgcn_mfma_16x16x4_f32(sums, a + i, b + i);
    }
#elif defined(__gfx950__) && ELEMENT == F16
    amdgcn_mfma_16x16x32_f16(sums, a, b);
#elif defined(__gfx950__)
    amdgcn_mfma_16x16x32_bf16(sums, a, b);
#elif ELEMENT == F16
    amdgcn_mfma_16x16x16_f16(sums, a, b);
    amdgcn_mfma_16x16x16_f16(sums, a + 2, b + 2);
#else
    amdgcn_mfma_16x16x16_bf16(sums, a, b);
    amdgcn_mfma_16x16x16_bf16(sums, a + 2, b + 2);
#endif
}

#endif
