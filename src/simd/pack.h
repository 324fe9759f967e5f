/* Packers: converting copies, transposition, and pairs of bf16. */
#ifndef AW_SIMD_PACK_H
#define AW_SIMD_PACK_H

#include "simd/vector.h"

INLINE int64_t size_of(aw_dtype type) {
    return type == AW_F32 ? 4 : 2;
}

INLINE vec load_as(aw_dtype type, const char *from, int count) {
    if (type == AW_F32)
        return count == LANES ? load(from) : load_part(from, count);
    halves value;
    if (count == LANES)
        memcpy(&value, from, sizeof value);
    else
        value = load_halves_part(from, count);
    return type == AW_F16 ? from_f16(value) : (vec)(widen_halves(value) << 16);
}

/* Rounds to nearest, ties to even, and keeps a NaN a NaN. */
INLINE halves to_bf16(vec value) {
    vec_u32 bits = (vec_u32)value;
    vec rounded = (vec)(bits + 0x7fff + (bits >> 16 & 1)), quiet = (vec)(bits | 0x400000);
    vec_i32 is_nan = (vec_i32)(bits & 0x7fffffff) > 0x7f800000;
    return low_halves((vec_u32)choose(is_nan, quiet, rounded) >> 16);
}

INLINE void store_as(aw_dtype type, char *to, vec value, int count) {
    if (type == AW_F32) {
        count == LANES ? store(to, value) : store_part(to, value, count);
        return;
    }
    halves narrow = type == AW_F16 ? to_f16(value) : to_bf16(value);
    if (count == LANES)
        memcpy(to, &narrow, sizeof narrow);
    else
        store_halves_part(to, narrow, count);
}

/* Every other element. The second load starts one early, so that it ends on the last one wanted. */
INLINE vec load_alternate(aw_dtype type, const char *from, int count) {
    int span = 2 * count - 1;
    vec low = load_as(type, from, span < LANES ? span : LANES), high = splat(0);
    if (span > LANES)
        high = load_as(type, from + (LANES - 1) * size_of(type), span - (LANES - 1));
    return evens_then_odds(low, high);
}

INLINE vec load_stepping(aw_dtype type, int step, const char *from, int count) {
    return step == 1 ? load_as(type, from, count) : load_alternate(type, from, count);
}

INLINE void copy_vector(aw_dtype to_type, aw_dtype from_type, int step, char *to, const char *from,
                        int64_t at, int count) {
    from += at * step * size_of(from_type);
    vec value = load_stepping(from_type, step, from, count);
    store_as(to_type, to + at * size_of(to_type), value, count);
}

/* A row's last vector overlaps the one before it, where a partial one would be slower. */
INLINE void copy_rows(aw_dtype to_type, aw_dtype from_type, int step, aw_copy_loops loops) {
    int64_t columns = loops.column.count;
    for (int64_t p = 0; p < loops.plane.count; p++) {
        char *to = loops.to + p * loops.plane.to;
        const char *from = loops.from + p * loops.plane.from;
        for (int64_t r = 0; r < loops.row.count; r++, to += loops.row.to, from += loops.row.from) {
            if (columns < LANES) {
                copy_vector(to_type, from_type, step, to, from, 0, (int)columns);
                continue;
            }
            for (int64_t c = 0; c < columns - LANES; c += LANES)
                copy_vector(to_type, from_type, step, to, from, c, LANES);
            copy_vector(to_type, from_type, step, to, from, columns - LANES, LANES);
        }
    }
}

INLINE void copy_as(aw_dtype to_type, aw_dtype from_type, const aw_copy_loops *loops) {
    if (loops->column.from == size_of(from_type))
        copy_rows(to_type, from_type, 1, *loops);
    else
        copy_rows(to_type, from_type, 2, *loops);
}

INLINE void transpose_block(aw_dtype to_type, aw_dtype from_type, int step, char *to,
                            int64_t to_pitch, const char *from, int64_t from_pitch, int rows,
                            int columns) {
    vec square[LANES];
    UNROLLED for (int i = 0; i < LANES; i++, from += from_pitch) {
        square[i] = i < columns ? load_stepping(from_type, step, from, rows) : splat(0);
    }
    transpose_square(square);
    UNROLLED for (int i = 0; i < LANES; i++, to += to_pitch) {
        if (i < rows)
            store_as(to_type, to, square[i], columns);
    }
}

/* The side with the longer pitch is the one in main memory, so each of its lines is followed to the
 * end before the next are begun. */
INLINE void transpose_rows(aw_dtype to_type, aw_dtype from_type, int step, aw_copy_loops loops) {
    int rows = (int)aw_min(loops.row.count, LANES),
        columns = (int)aw_min(loops.column.count, LANES);
    bool along_rows = aw_abs(loops.column.from) > aw_abs(loops.row.to);
    aw_extent outer = along_rows ? loops.column : loops.row;
    aw_extent inner = along_rows ? loops.row : loops.column;
    for (int64_t i = 0; i < outer.count; i += LANES)
        for (int64_t p = 0; p < loops.plane.count; p++)
            for (int64_t j = 0; j < inner.count; j += LANES) {
                int64_t at = aw_max(aw_min(i, outer.count - LANES), 0);
                int64_t along = aw_max(aw_min(j, inner.count - LANES), 0);
                char *to = loops.to + at * outer.to + p * loops.plane.to + along * inner.to;
                const char *from =
                    loops.from + at * outer.from + p * loops.plane.from + along * inner.from;
                if (rows == LANES && columns == LANES)
                    transpose_block(to_type, from_type, step, to, loops.row.to, from,
                                    loops.column.from, LANES, LANES);
                else
                    transpose_block(to_type, from_type, step, to, loops.row.to, from,
                                    loops.column.from, rows, columns);
            }
}

INLINE void transpose_as(aw_dtype to_type, aw_dtype from_type, const aw_copy_loops *loops) {
    if (loops->row.from == size_of(from_type))
        transpose_rows(to_type, from_type, 1, *loops);
    else
        transpose_rows(to_type, from_type, 2, *loops);
}

/* Calls an inlined function with the two types as constants. */
#define WITH_TYPES(function, loops)                                                                \
    ((loops)->from_type == AW_F16 ? function(AW_F32, AW_F16, loops)                                \
     : (loops)->from_type == AW_BF16                                                               \
         ? ((loops)->to_type == AW_F32 ? function(AW_F32, AW_BF16, loops)                          \
                                       : function(AW_BF16, AW_BF16, loops))                        \
     : (loops)->to_type == AW_F16  ? function(AW_F16, AW_F32, loops)                               \
     : (loops)->to_type == AW_BF16 ? function(AW_BF16, AW_F32, loops)                              \
                                   : function(AW_F32, AW_F32, loops))

static void copy(const aw_copy_loops *loops) {
    WITH_TYPES(copy_as, loops);
}

static void transpose(const aw_copy_loops *loops) {
    WITH_TYPES(transpose_as, loops);
}

static void pair(char *to, const char *first, const char *second, int64_t bytes) {
    for (int64_t i = 0; i < bytes; i += VECTOR_BYTES) {
        int count = (int)aw_min((bytes - i) / 4, LANES);
        vec_u32 low = (vec_u32)load_as(AW_F32, first + i, count);
        vec_u32 high = (vec_u32)load_as(AW_F32, second + i, count);
        store_as(AW_F32, to + i, (vec)(low >> 16 | (high & 0xffff0000)), count);
    }
}

#endif
