/* The checks on a caller's convolution. Each message names the argument and the numbers. */
#ifndef AW_OPS_CONV_CHECK_H
#define AW_OPS_CONV_CHECK_H

#include "ops/conv/problem.h"

/* Copies a descriptor for `axes` spatial axes, with its defaults filled in and all else zero. */
aw_status aw_conv_read_desc(aw_conv_desc *conv, const aw_conv_desc *theirs, int axes);

/* Checks x and w against each other and the descriptor, and gives y's shape. */
aw_status aw_conv_output_shape(const aw_conv_desc *conv, const aw_tensor_desc *x,
                               const aw_tensor_desc *w, int64_t shape[AW_MAX_RANK]);

/* Checks a whole pass, with the arguments of aw_conv_problem, and fills `conv`. */
aw_status aw_conv_check(aw_conv_spec *conv, aw_conv_pass pass, const aw_conv_desc *desc,
                        const aw_tensor_desc *const *tensors, int32_t tensor_count);

#endif
