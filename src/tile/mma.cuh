/* matrix.cuh on NVIDIA's mma.sync: two 16x8 products side by side, 32 bytes deep.
 *
 * A word of a fragment belongs to one 8-row, 16-byte quarter of its matrix, where lane l holds word
 * l % 4 of row l / 4. The quarters of a run down first; those of b run deeper first.
 */
#ifndef AW_TILE_MMA_CUH
#define AW_TILE_MMA_CUH

#define HAS_LOAD_MATRIX
#define HAS_MATRIX_UNIT 1
#define MMA_DEPTH (2 * CHUNK_ELEMENTS)
#define A_ELEMENTS CHUNK_ELEMENTS
#define B_ELEMENTS CHUNK_ELEMENTS
#define SUM_ELEMENTS 8
#define WORD_ELEMENTS (4 / ELEMENT_BYTES)

DEVICE int depth_in_quarter(int e) {
    return lane_id() % 4 * WORD_ELEMENTS + e % WORD_ELEMENTS;
}

DEVICE int a_row(int e) {
    return e / WORD_ELEMENTS % 2 * 8 + lane_id() / 4;
}

DEVICE int a_depth(int e) {
    return e / WORD_ELEMENTS / 2 * CHUNK_ELEMENTS + depth_in_quarter(e);
}

DEVICE int b_column(int e) {
    return e / WORD_ELEMENTS / 2 * 8 + lane_id() / 4;
}

DEVICE int b_depth(int e) {
    return e / WORD_ELEMENTS % 2 * CHUNK_ELEMENTS + depth_in_quarter(e);
}

DEVICE int sum_row(int e) {
    return e / 2 % 2 * 8 + lane_id() / 4;
}

DEVICE int sum_column(int e) {
    return e / 4 * 8 + lane_id() % 4 * 2 + e % 2;
}

/* ldmatrix reads one chunk of eight lines; TF32 reads two chunks of four. */
DEVICE u32 transposed_swizzle(u32 line) {
    return ELEMENT_BYTES == 2 ? line : line * 2;
}

DEVICE void multiply_half(accumulator sums[4], const u32 a[4], const u32 b[2]) {
#if TF32
    /* The instruction alone would truncate, and so shrink every sum. */
    u32 left[4] = {ptx_cvt_tf32(a[0]), ptx_cvt_tf32(a[1]), ptx_cvt_tf32(a[2]), ptx_cvt_tf32(a[3])};
    u32 right[2] = {ptx_cvt_tf32(b[0]), ptx_cvt_tf32(b[1])};
    ptx_mma_m16n8k8_tf32(sums, left, right);
#elif ELEMENT == BF16
    ptx_mma_m16n8k16_bf16(sums, a, b);
#elif ELEMENT == F16 && HAS_MMA_SM80
    ptx_mma_m16n8k16_f16(sums, a, b);
#elif ELEMENT == F16
    ptx_mma_m16n8k8_f16(sums, a, b[0]);
    ptx_mma_m16n8k8_f16(sums, a + 2, b[1]);
#elif HAS_MMA_SM80
    ptx_mma_m16n8k32_s8(sums, a, b);
#else
    UNROLL for (int quarter = 0; quarter < 4; quarter++) {
        ptx_mma_m8n8k16_s8(sums + quarter % 2 * 2, a[quarter], b[quarter / 2]);
    }
#endif
}

DEVICE void multiply_words(accumulator sums[SUM_ELEMENTS], const u32 a[4], const u32 b[4]) {
    multiply_half(sums, a, b);
    multiply_half(sums + 4, a, b + 2);
}

#endif
