/* Where a team's row is, and how its results are written. */
#ifndef AW_OPS_TOPK_ROW_CUH
#define AW_OPS_TOPK_ROW_CUH

#include "ops/common/walk.cuh"
#include "ops/select/entry.cuh"
#include "ops/topk/gpu_args.h"

enum { X, VALUES, INDICES }; /* as aw_topk_operand */

/* `row` counts from the launch's first. */
DEVICE void row_offsets(const aw_topk_args *args, i64 row, i64 offsets[3]) {
    walk_to(&args->rows, args->first_row + row, 3, offsets, 0);
}

/* A key gives back every value but for the sign of a zero and the bits of a NaN. */
DEVICE void write_result(const aw_topk_args *args, const i64 offsets[3], u32 place,
                         aw_entry entry) {
    bool padding = entry == AW_NO_ENTRY;
    float value = padding ? float_from_bits(args->largest ? 0xff800000 : 0x7f800000)
                          : entry_value(entry, args->largest);
    i64 column = padding ? -1 : (i64)aw_entry_index(entry);
    i64 from = offsets[X] + column * args->stride[X];
    i64 to = offsets[VALUES] + place * args->stride[VALUES];
    bool lossy = !(value < 0 || value > 0);
    if (args->dtype == F32)
        ((u32 *)args->values)[to] = lossy ? ((const u32 *)args->x)[from] : float_bits(value);
    else
        ((u16 *)args->values)[to] =
            lossy ? ((const u16 *)args->x)[from] : (u16)to_halves(args->dtype, value, 0);
    to = offsets[INDICES] + place * args->stride[INDICES];
    if (args->wide_indices)
        ((i64 *)args->indices)[to] = column + args->first_index;
    else
        ((i32 *)args->indices)[to] = (i32)(column + args->first_index);
}

#endif
