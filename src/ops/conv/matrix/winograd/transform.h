/* The steps that take tiles of a tensor to Winograd's points, and back. */
#ifndef AW_OPS_CONV_MATRIX_WINOGRAD_TRANSFORM_H
#define AW_OPS_CONV_MATRIX_WINOGRAD_TRANSFORM_H

#include "ops/conv/matrix/winograd/transform_args.h"
#include "ops/conv/problem.h"

enum { AW_WINOGRAD_POINTS = AW_INPUT_SIDE * AW_INPUT_SIDE };

/* A tensor cut into tiles, and the place of some of them as points. Filters are a tile each. */
typedef struct aw_tiling {
    aw_conv_view view;
    int side;
    int64_t channels;
    aw_transform_axis axis[2];
    int64_t first_tile, tiles;
    aw_place points; /* [tile][point][channel], but [point][tile][channel] for filters */
} aw_tiling;

aw_status aw_add_to_points(aw_program *program, const aw_tiling *tiling);

/* The tensor is the result of `conv`, and gets its epilogue. */
aw_status aw_add_from_points(aw_program *program, const aw_tiling *tiling,
                             const aw_conv_spec *conv);

aw_kernel_spec aw_transform_kernel(int side, bool to_points);

#endif
