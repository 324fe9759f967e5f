/* The k largest or smallest elements of each row of x, best first. A row is the last axis.
 *
 * The order is the same on every device: by value, then by lower index. Every NaN ranks above +inf
 * and ties with any other NaN, and -0 ties with +0. Each value has the bits of the element that its
 * index names. A row shorter than k is padded with the index -1 and the value -inf, or +inf for the
 * smallest.
 */
#ifndef ANYWAVE_TOPK_H
#define ANYWAVE_TOPK_H

#include <anywave/plan.h>

typedef enum aw_topk_operand {
    AW_TOPK_X = 0,       /* [..., n] in f32, f16 or bf16, with n below 2^32 - 1 */
    AW_TOPK_VALUES = 1,  /* [..., k] in x's type. Its shape gives k */
    AW_TOPK_INDICES = 2, /* [..., k] in int64, or in int32 where n is at most 2^31 */
} aw_topk_operand;

#define AW_TOPK_OPERANDS 3

typedef struct aw_topk_desc {
    size_t size;
    bool smallest;
    int64_t first_index; /* added to every index, that of padding too: 1 for Julia or Fortran */
} aw_topk_desc;

/* The largest k, which is the same on every device: 65,536. */
AW_API int64_t aw_topk_limit(void);

/* Checks a selection, as aw_conv_problem does. `tensors` is indexed by aw_topk_operand, and may
 * have any strides. */
AW_API aw_status aw_topk_problem(const aw_topk_desc *topk, const aw_tensor_desc *const *tensors,
                                 int32_t tensor_count, aw_problem **problem);

/* Queues a selection in one call, as aw_conv does. */
AW_API aw_status aw_topk(aw_stream *stream, const aw_topk_desc *topk,
                         const aw_tensor_desc *const *tensors, const void *const *operands,
                         int32_t operand_count);

#endif
