/* Copies into a tile that is not transposed: a thread takes the same chunk of several lines. */
#ifndef AW_OPS_CONV_MATRIX_LINES_CUH
#define AW_OPS_CONV_MATRIX_LINES_CUH

#include "ops/conv/matrix/block.cuh"
#include "tile/copy.cuh"

#define LINES_AT_ONCE (THREADS / DEPTH_CHUNKS)
#define COPIES_FOR(lines) CEIL_DIV(lines, LINES_AT_ONCE)

DEVICE int line_of(int copy) {
    return thread_id() / DEPTH_CHUNKS + copy * LINES_AT_ONCE;
}

DEVICE int chunk_in_line(void) {
    return thread_id() % DEPTH_CHUNKS;
}

DEVICE bool has_line(int copy, int lines) {
    return lines % LINES_AT_ONCE == 0 || line_of(copy) < lines;
}

DEVICE char *slot_of(shared_tile tile, int copy) {
    return tile_address_down(tile, line_of(0), copy * LINES_AT_ONCE,
                             chunk_in_line() * CHUNK_ELEMENTS);
}

DEVICE void finish_lines(shared_tile tile, int lines, const chunk *held) {
    UNROLL for (int i = 0; i < COPIES_FOR(lines); i++) {
        if (has_line(i, lines))
            copy_finish(slot_of(tile, i), held[i]);
    }
}

/* The offset of a line of an operand. Lines past `end` repeat the last, and are never stored. */
DEVICE u32 line_offset(position first, int copy, i64 end, i64 stride) {
    return (u32)MIN(first + line_of(copy), (position)end - 1) * (u32)stride;
}

#endif
