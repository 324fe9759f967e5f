/* Nearest 2x upsampling, folded into the filter.
 *
 * Upsampling and then a filter of F taps is a transposed convolution of stride 2 with F + 1 taps,
 * whose tap u is the sum of taps F - 1 - u and F - u. A 3x3 filter then takes 4/9 of the products.
 */
#ifndef AW_OPS_CONV_FUSION_UPSAMPLE_H
#define AW_OPS_CONV_FUSION_UPSAMPLE_H

#include "ops/conv/problem.h"
#include "plan/solver.h"

/* Whether the problem upsamples, with a window that has such a form. */
bool aw_upsample_folds(const aw_conv_spec *conv);

/* The positions of wrapped border that x must be given before that, on the low (0) or the high (1)
 * side of an axis. The transposed form then has zero padding, at which solvers are far quicker. */
static inline int64_t aw_upsample_border(const aw_conv_desc *desc, int axis, int side) {
    int64_t padding = side ? desc->pad_high[axis] : desc->pad_low[axis];
    return desc->pad_mode[axis] == AW_PAD_CIRCULAR ? (padding + 1) / 2 : 0;
}

/* Turns a copy of the problem's descriptor into the transposed one, and describes its filter. */
aw_status aw_upsample_describe(const aw_conv_spec *conv, aw_conv_desc *desc,
                               aw_tensor_desc *filter);

/* Adds the packing step that writes the filter, and gives its place. */
aw_status aw_upsample_add(aw_program *program, const aw_conv_spec *conv,
                          const aw_device_info *device, aw_place *filter);

double aw_upsample_microseconds(const aw_conv_spec *conv, const aw_device_info *device);

extern const aw_kernel_spec aw_upsample_kernel;

#endif
