/* One wave's matrix product, on whatever the target has for ELEMENT (and TF32, where that is 1):
 *
 *     sums[16][16] += a[16][MMA_DEPTH] x transpose(b[16][MMA_DEPTH])
 *
 * Each family's file defines HAS_MATRIX_UNIT, MMA_DEPTH and, for a lane's share of the three
 * matrices:
 *
 *     A_ELEMENTS, a_row(e), a_depth(e)
 *     B_ELEMENTS, b_column(e), b_depth(e)
 *     SUM_ELEMENTS, sum_row(e), sum_column(e)
 *     multiply_words(sums, a, b)
 *     transposed_swizzle(line)           what spreads its loads from a transposed tile over banks
 *
 * Several lanes may hold one element of a or b. The whole wave must call what is below.
 */
#ifndef AW_TILE_MATRIX_CUH
#define AW_TILE_MATRIX_CUH

#include "tile/element.cuh"
#include "tile/target.cuh"

#ifndef TF32
#define TF32 0
#endif

#define MMA_SIDE 16

#if HAS_MMA && (ELEMENT == F16 || ELEMENT == I8) || HAS_MMA_SM80 && (ELEMENT == BF16 || TF32)
#include "tile/mma.cuh"
#elif HAS_MFMA && (ELEMENT_BYTES == 2 || ELEMENT == F32)
#include "tile/mfma.cuh"
#elif HAS_WMMA && ELEMENT_BYTES == 2
#include "tile/wmma.cuh"
#else
#include "tile/fma.cuh"
#endif

typedef union a_fragment {
    u32 words[A_ELEMENTS * ELEMENT_BYTES / 4];
    chunk chunks[A_ELEMENTS / CHUNK_ELEMENTS];
    element elements[A_ELEMENTS];
} a_fragment;

typedef union b_fragment {
    u32 words[B_ELEMENTS * ELEMENT_BYTES / 4];
    chunk chunks[B_ELEMENTS / CHUNK_ELEMENTS];
    element elements[B_ELEMENTS];
} b_fragment;

typedef struct sum_fragment {
    accumulator elements[SUM_ELEMENTS];
} sum_fragment;

/* An operand in shared memory, as lines of aligned chunks. A line is one row of a (or column of b)
 * along the depth; in a transposed tile it is one depth along the rows. All but `base` and `origin`
 * should be constants, so that the compiler resolves the layout. */
typedef struct shared_tile {
    char *base;
    int pitch; /* bytes between lines */
    bool transposed;
    bool swizzled; /* chunks trade places within a line; needs a power of two as the pitch */
    int origin;    /* added to each fragment's row; a wave's own rows are cheapest given here */
} shared_tile;

/* The swizzle repeats after this many lines. */
DEVICE u32 swizzle_period(shared_tile tile) {
    return tile.transposed ? MMA_DEPTH : MMA_SIDE;
}

/* The address of element `at` of a line. */
DEVICE char *tile_address(shared_tile tile, int line, int at) {
    u32 byte = (u32)at * ELEMENT_BYTES, chunks = (u32)tile.pitch / CHUNK_BYTES;
    if (tile.swizzled) {
        /* Short lines share one pass over the banks. Bit 3 parts the lines that fma.cuh reads. */
        u32 turn = (u32)line % swizzle_period(tile), pass = turn / (chunks < 8 ? 8 / chunks : 1);
        u32 swizzle = tile.transposed ? transposed_swizzle(pass) : pass ^ turn / 8;
        byte ^= swizzle % MIN(chunks, 8) * CHUNK_BYTES;
    }
    return tile.base + (line * tile.pitch + (int)byte);
}

/* The same, `down` lines further. Compilers do not see that whole periods leave the swizzle alone,
 * and would keep a register for every address. */
DEVICE char *tile_address_down(shared_tile tile, int line, int down, int at) {
    int rest = (int)((u32)down % swizzle_period(tile));
    return tile_address(tile, line + rest, at) + (down - rest) * tile.pitch;
}

/* An element of the fragment that begins at (row, depth). In a swizzled tile, those are multiples
 * of a fragment's sides. */
DEVICE const char *fragment_address(shared_tile tile, int row, int depth, int down, int deeper) {
    if (!tile.transposed)
        return tile_address(tile, down, depth + deeper) + tile.origin * tile.pitch +
               row * tile.pitch;
    int rest = (int)((u32)row % (8 * CHUNK_ELEMENTS));
    return tile_address(tile, deeper, tile.origin + rest + down) +
           (depth * tile.pitch + (row - rest) * ELEMENT_BYTES);
}

#ifdef HAS_LOAD_MATRIX
/* Lane l names a line of quarter l / 8, which lies `down` 8 rows or `deeper` by a chunk. */
DEVICE void load_quarters(u32 words[4], shared_tile tile, int row, int depth, int down,
                          int deeper) {
    int line = lane_id() % 8;
    down *= 8;
    deeper *= CHUNK_ELEMENTS;
    if (tile.transposed)
        ptx_ldmatrix_x4_trans(words, fragment_address(tile, row, depth, down, deeper + line));
    else
        ptx_ldmatrix_x4(words, fragment_address(tile, row, depth, down + line, deeper));
}
#endif

/* The fragment whose first element is at (row, depth) of the tile. */
DEVICE a_fragment load_a(shared_tile tile, int row, int depth) {
    a_fragment a;
#ifdef HAS_LOAD_MATRIX
    if (!tile.transposed || ELEMENT_BYTES == 2) {
        load_quarters(a.words, tile, row, depth, lane_id() / 8 % 2, lane_id() / 16);
        return a;
    }
#endif
    UNROLL for (int e = 0; e < A_ELEMENTS; e++) {
        const char *from = fragment_address(tile, row, depth, a_row(e), a_depth(e));
        if (tile.transposed)
            a.elements[e] = *(const element *)from;
        else if (e % CHUNK_ELEMENTS == 0)
            a.chunks[e / CHUNK_ELEMENTS] = *(const chunk *)from;
    }
    return a;
}

DEVICE b_fragment load_b(shared_tile tile, int column, int depth) {
    b_fragment b;
#ifdef HAS_LOAD_MATRIX
    if (!tile.transposed || ELEMENT_BYTES == 2) {
        load_quarters(b.words, tile, column, depth, lane_id() / 16, lane_id() / 8 % 2);
        return b;
    }
#endif
    UNROLL for (int e = 0; e < B_ELEMENTS; e++) {
        const char *from = fragment_address(tile, column, depth, b_column(e), b_depth(e));
        if (tile.transposed)
            b.elements[e] = *(const element *)from;
        else if (e % CHUNK_ELEMENTS == 0)
            b.chunks[e / CHUNK_ELEMENTS] = *(const chunk *)from;
    }
    return b;
}

DEVICE sum_fragment zero_sums(void) {
    sum_fragment zero = {{0}};
    return zero;
}

DEVICE void multiply(sum_fragment *sums, const a_fragment *a, const b_fragment *b) {
    multiply_words(sums->elements, a->words, b->words);
}

#endif
