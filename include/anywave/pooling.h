/* Pooling of x, of shape [N, C, space...] with one to three axes of space, and its gradient, in
 * f32, f16 or bf16. Along each axis y has
 *
 *     (size + pad_low + pad_high - window) / stride + 1
 *
 * elements, rounded down. Tensors may have any strides.
 */
#ifndef ANYWAVE_POOLING_H
#define ANYWAVE_POOLING_H

#include <anywave/plan.h>

/* The numbers are MIOpen's. */
typedef enum aw_pooling_mode {
    AW_POOLING_MAX = 0,         /* the first of the largest, or the first NaN; never padding */
    AW_POOLING_MEAN = 1,        /* of the elements inside x */
    AW_POOLING_PADDED_MEAN = 2, /* of the whole window, in which padding is zeros */
} aw_pooling_mode;

typedef enum aw_pooling_pass {
    AW_POOLING_FORWARD = 0,  /* reads x; writes y, and indices if they are given */
    AW_POOLING_BACKWARD = 1, /* reads dy, and a maximum's indices; writes dx */
} aw_pooling_pass;

typedef enum aw_pooling_operand {
    AW_POOLING_X = 0, /* or dx */
    AW_POOLING_Y = 1, /* or dy */
    /* y's shape: where each maximum is in its window, counted in row-major order with the padding.
     * int32, or int8 for a window of at most 128 elements. Means ignore it. */
    AW_POOLING_INDICES = 2,
} aw_pooling_operand;

#define AW_POOLING_OPERANDS 3

/* Arrays have a value for each axis of space, outermost first. Padding is less than the window. */
typedef struct aw_pooling_desc {
    size_t size;
    aw_pooling_mode mode;
    int64_t window[3]; /* 0 means 1 */
    int64_t stride[3]; /* 0 means the window */
    int64_t pad_low[3], pad_high[3];
} aw_pooling_desc;

/* Checks a pass, as aw_conv_problem does. `tensors` is indexed by aw_pooling_operand. */
AW_API aw_status aw_pooling_problem(aw_pooling_pass pass, const aw_pooling_desc *pooling,
                                    const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                    aw_problem **problem);

/* Queues a pass in one call, as aw_conv does. */
AW_API aw_status aw_pooling(aw_stream *stream, aw_pooling_pass pass, const aw_pooling_desc *pooling,
                            const aw_tensor_desc *const *tensors, const void *const *operands,
                            int32_t operand_count);

#endif
