/* One of the two tensors that a pass multiplies, where it lies or repacked for the chunk kernels.
 */
#ifndef AW_OPS_CONV_MATRIX_FACTOR_H
#define AW_OPS_CONV_MATRIX_FACTOR_H

#include "ops/conv/matrix/product_args.h"
#include "ops/conv/problem.h"

typedef struct aw_factor_axis {
    int64_t size, stride;
    int64_t pad_low, pad_high, pad_mode; /* all zero where the padding is zeros */
} aw_factor_axis;

enum { AW_FACTOR_GROUP, AW_FACTOR_OUTER, AW_FACTOR_SPACE, AW_FACTOR_AXES = AW_FACTOR_SPACE + 3 };

typedef struct aw_factor {
    aw_place place;
    aw_dtype dtype;
    int32_t alignment;
    bool weights;
    int64_t channels, channel_stride; /* in one group: what a chunk runs along */
    aw_factor_axis axis[AW_FACTOR_AXES];
} aw_factor;

aw_factor aw_factor_x(const aw_conv_spec *conv);
aw_factor aw_factor_y(const aw_conv_spec *conv);

/* Its channels are those that the pass sums over, and its outer axis is the others. */
aw_factor aw_factor_w(const aw_conv_spec *conv);

/* Whether the chunk kernels can read it where it lies. */
bool aw_factor_in_chunks(const aw_factor *factor);

/* The same image with its channels and its inner axis exchanged. */
aw_factor aw_factor_planes(const aw_factor *factor);

/* The stride between pixels, where the outer axis and space are one run. */
bool aw_factor_pixel_stride(const aw_factor *factor, int64_t *stride);

double aw_factor_bytes(const aw_factor *factor);
double aw_factor_repacked_bytes(const aw_factor *factor);
bool aw_factor_can_repack(const aw_factor *factor);

/* The copy, were it at `place`. */
aw_factor aw_factor_repacked(const aw_factor *factor, aw_place place);

/* Adds the step that repacks it, and describes the copy instead. */
aw_status aw_factor_repack(aw_program *program, aw_factor *factor);

aw_kernel_spec aw_repack_kernel(aw_dtype dtype);

/* Fills `args`, which lies in step->arguments, with strides in units of `unit` elements. */
void aw_factor_bind(aw_step *step, aw_factor_args *args, const aw_factor *factor, int64_t unit);

#endif
