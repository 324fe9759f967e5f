/* A thread's tile, where the last two axes both have the constants WINDOW, STRIDE and PAD.
 *
 * It is ROWS x COLUMNS positions of x for LANES channels, and the positions of y whose windows
 * begin there. Either the channels are a run, or the columns are.
 */
#ifndef AW_OPS_POOLING_TILE_CUH
#define AW_OPS_POOLING_TILE_CUH

#define WIDTH AW_RUN
#define ROWS AW_POOLING_TILE
#define COLUMNS (LANES > 1 ? AW_POOLING_TILE : AW_RUN)
#define Y_ROWS (ROWS / STRIDE)
#define Y_COLUMNS (COLUMNS / STRIDE)

#define GROUP (LANES > 1 ? LANES : Y_COLUMNS)

#include "ops/pooling/group.cuh"
#include "tile/reread.cuh"

/* Overlapping maxima take many registers, so with a stride of 1 the means have kernels apart. */
#if STRIDE == 1
#define RESIDENT_BLOCKS (SELECTS ? 1 : LANES == 1 && ELEMENT_BYTES == 2 ? 3 : 2)
#else
#define SELECTS (args->shape.mode == MAXIMUM)
#define RESIDENT_BLOCKS 2
#endif

DEVICE bool is_inside(const aw_pooling_args *args, int t, int i, int position) {
    return (u32)position < (u32)args->shape.axis[i].size[t];
}

/* One axis's factor of share_of, at a position of y; 0 outside y. */
DEVICE float axis_share(const aw_pooling_args *args, int i, int y) {
    int start = y * STRIDE - PAD;
    int count = MIN(start + WINDOW, args->shape.axis[i].size[X]) - MAX(start, 0);
    float share = args->shape.mode == PADDED_MEAN ? 1.0F / WINDOW
                  : count == 1                    ? 1
                  : count == 2                    ? 0.5F
                                                  : 1.0F / 3;
    return is_inside(args, Y, i, y) ? share : 0;
}

DEVICE float plane_share(const aw_pooling_args *args, int d) {
    range planes = window_of(args, 0, d);
    bool padded = args->shape.mode == PADDED_MEAN;
    return fast_reciprocal(
        (float)(padded ? args->shape.axis[0].window : planes.end - planes.begin));
}

/* `count` adjacent fields of so many bytes, both constants. Unless `inside`, each is `absent`. */
DEVICE void load_fields(u32 *fields, int count, int bytes, const char *from, bool inside,
                        u32 absent) {
    u32 word = bytes == 4 ? absent : absent * (bytes == 2 ? 0x10001U : 0x1010101U);
    chunk parts[2] = {{{word, word, word, word}}, {{word, word, word, word}}};
    if (inside && count * bytes >= CHUNK_BYTES) {
        UNROLL for (int i = 0; i < count * bytes / CHUNK_BYTES; i++) {
            parts[i] = ((const chunk *)from)[i];
        }
    } else if (inside && count * bytes == 8) {
        u64 pair = *(const u64 *)from;
        parts[0].word[0] = (u32)pair;
        parts[0].word[1] = (u32)(pair >> 32);
    } else if (inside) {
        parts[0].word[0] = count * bytes == 4   ? *(const u32 *)from
                           : count * bytes == 2 ? *(const u16 *)from
                                                : *(const u8 *)from;
    }
    UNROLL for (int i = 0; i < count; i++) {
        int at = i * bytes;
        fields[i] =
            parts[at / CHUNK_BYTES].word[at / 4 % 4] >> at % 4 * 8 & ~0U >> (32 - 8 * bytes);
    }
}

/* The columns that are read of a row: the tile's own, and neighbours on each side. All constants.
 */
typedef struct reach {
    int before, own, after;
} reach;

/* Reads fields[columns][LANES] of tensor t, where the tile's own columns begin at `column`. */
DEVICE void load_row(u32 *fields, reach columns, int bytes, const aw_pooling_args *args,
                     const seat *mine, int t, int plane, int row, int column, u32 absent) {
    const void *base = t == X ? args->x : t == Y ? args->y : args->indices;
    offset step = LANES > 1 ? (offset)args->shape.axis[2].step[t] : 1;
    if (LANES > 1 && STRIDE == 1) /* or every address and condition is kept across the planes */
        column = (int)rework(column);
    bool row_inside = is_inside(args, MIN(t, Y), 1, row);
    const char *from = (const char *)base +
                       (i64)offset_of(args, mine, t, plane, row_inside ? row : 0, column) * bytes;
    UNROLL for (int c = -columns.before; c < columns.own + columns.after; c++) {
        bool in_run = LANES == 1 && c >= 0 && c < columns.own;
        if (in_run && c)
            continue;
        load_fields(fields + (columns.before + c) * LANES, in_run ? columns.own : LANES, bytes,
                    from + (i64)(c * step) * bytes,
                    row_inside && (in_run || is_inside(args, MIN(t, Y), 2, column + c)), absent);
    }
}

DEVICE float value_of(u32 field) {
    return ELEMENT == F32 ? float_from_bits(field) : from_half(ELEMENT, field);
}

#endif
