/* matrix.cuh on RDNA's WMMA, at wave 32.
 *
 * On gfx11, lanes l and l + 16 both hold the whole of row l. On gfx12 each holds one chunk of it;
 * the instruction sees the depth in another order than this, but the same order in a and b.
 */
#ifndef AW_TILE_WMMA_CUH
#define AW_TILE_WMMA_CUH

#define HAS_MATRIX_UNIT 1
#define MMA_DEPTH 16
#define A_ELEMENTS (HAS_WMMA == 11 ? 16 : 8)
#define B_ELEMENTS A_ELEMENTS
#define SUM_ELEMENTS 8

DEVICE int a_row(int) {
    return lane_id() % 16;
}

DEVICE int a_depth(int e) {
    return HAS_WMMA == 11 ? e : lane_id() / 16 * 8 + e;
}

#define b_column a_row
#define b_depth a_depth

DEVICE int sum_row(int e) {
    return HAS_WMMA == 11 ? 2 * e + lane_id() / 16 : lane_id() / 16 * 8 + e;
}

DEVICE int sum_column(int) {
    return lane_id() % 16;
}

DEVICE u32 transposed_swizzle(u32 line) {
    return HAS_WMMA == 11 ? 0 : line / 8 * 2;
}

DEVICE void multiply_words(float sums[SUM_ELEMENTS], const u32 *a, const u32 *b) {
#if HAS_WMMA == 11 && ELEMENT == F16
    amdgcn_wmma_gfx11_f16(sums, a, b);
#elif HAS_WMMA == 11
    amdgcn_wmma_gfx11_bf16(sums, a, b);
#elif ELEMENT == F16
    amdgcn_wmma_gfx12_f16(sums, a, b);
#else
    amdgcn_wmma_gfx12_bf16(sums, a, b);
#endif
}

#endif
