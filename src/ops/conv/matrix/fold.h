/* A data gradient under a pad mode other than zeros, by way of the workspace: the gradient of the
 * padded x is an ordinary one, and a last step folds its border inwards. */
#ifndef AW_OPS_CONV_MATRIX_FOLD_H
#define AW_OPS_CONV_MATRIX_FOLD_H

#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/matrix/padding_args.h"

aw_fold aw_fold_of(const aw_conv_axis *axis);

/* The same axis of a tensor that has such padding written out. */
aw_conv_axis aw_axis_with_padding_inside(const aw_conv_axis *axis);

bool aw_fold_fits(const aw_conv_spec *conv);

/* Sets aside accumulators for the padded x, and describes them in `padded`. */
aw_conv_result aw_fold_reserve(aw_program *program, const aw_conv_spec *conv, aw_conv_view *padded);

aw_status aw_fold_add(aw_program *program, const aw_conv_spec *conv, const aw_conv_view *padded);

aw_kernel_spec aw_fold_kernel(aw_dtype dtype);

#endif
