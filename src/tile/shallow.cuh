/* matrix.cuh's product, but never more than 16 deep: for operands that are only that deep.
 *
 * Only MFMA on 16-bit types is deeper. There each lane fills the first half of its fragments, for
 * the 16x16x16 instruction. SHALLOW_B_WORDS, shallow_b_depth and b_column describe a lane's share.
 */
#ifndef AW_TILE_SHALLOW_CUH
#define AW_TILE_SHALLOW_CUH

#include "tile/matrix.cuh"

#if HAS_MFMA && ELEMENT_BYTES == 2
#define SHALLOW_DEPTH 16
#define SHALLOW_B_WORDS 2

DEVICE int shallow_b_depth(int e) {
    return lane_id() / 16 * 4 + e;
}

DEVICE void load_shallow(u32 words[2], shared_tile tile, int row, int depth) {
    const char *from = fragment_address(tile, row, depth, a_row(0), shallow_b_depth(0));
    UNROLL for (int i = 0; i < 2; i++) {
        const char *low = from + 2 * i * tile.pitch;
        words[i] = tile.transposed
                       ? *(const u16 *)low | (u32) * (const u16 *)(low + tile.pitch) << 16
                       : (u32)(*(const u64 *)from >> 32 * i);
    }
}

/* A transposed tile must not be swizzled. */
DEVICE a_fragment load_shallow_a(shared_tile tile, int row, int depth) {
    a_fragment a = {{0}};
    load_shallow(a.words, tile, row, depth);
    return a;
}

DEVICE b_fragment load_shallow_b(shared_tile tile, int column, int depth) {
    b_fragment b = {{0}};
    load_shallow(b.words, tile, column, depth);
    return b;
}

DEVICE void multiply_shallow(sum_fragment *sums, const a_fragment *a, const b_fragment *b) {
    if (ELEMENT == F16)
        amdgcn_mfma_16x16x16_f16(sums->elements, a->words, b->words);
    else
        amdgcn_mfma_16x16x16_bf16(sums->elements, a->words, b->words);
}
#else
#define SHALLOW_DEPTH MMA_DEPTH
#define SHALLOW_B_WORDS (B_ELEMENTS * ELEMENT_BYTES / 4)
#define shallow_b_depth b_depth
#define load_shallow_a load_a
#define load_shallow_b load_b
#define multiply_shallow multiply
#endif

#endif
