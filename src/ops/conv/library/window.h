/* Steps that move rows between a tensor and the dense matrices that a GEMM library takes. */
#ifndef AW_OPS_CONV_LIBRARY_WINDOW_H
#define AW_OPS_CONV_LIBRARY_WINDOW_H

#include "ops/conv/library/window_args.h"
#include "ops/conv/problem.h"

typedef struct aw_windowed {
    aw_conv_view view;
    aw_window window;
} aw_windowed;

/* One row-major matrix for each group. */
typedef struct aw_matrices {
    aw_place place;
    int64_t pitch, group_stride; /* elements */
} aw_matrices;

int64_t aw_window_row_count(const aw_windowed *tensor);
int64_t aw_window_column_count(const aw_windowed *tensor);

/* Dense matrices at `place`, for so many rows of a tensor. */
aw_matrices aw_window_buffer(const aw_windowed *tensor, aw_place place, int64_t rows);

/* Whether the tensor is such matrices as it stands. If so, gives them from row `first` on. */
bool aw_window_in_place(const aw_windowed *tensor, int64_t first, aw_matrices *matrices);

aw_status aw_window_add_unfold(aw_program *program, const aw_conv_spec *conv,
                               const aw_windowed *tensor, int64_t first, int64_t rows, aw_place to);

/* Takes sums through the epilogue into the result. With AW_SLOT_NONE they are all zero. */
aw_status aw_window_add_finish(aw_program *program, const aw_conv_spec *conv,
                               const aw_windowed *result, int64_t first, int64_t rows,
                               aw_place sums);

#endif
