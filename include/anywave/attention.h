/* Softmax and attention, in f32, f16 or bf16. */
#ifndef ANYWAVE_ATTENTION_H
#define ANYWAVE_ATTENTION_H

#include <anywave/plan.h>

typedef enum aw_softmax_operand {
    AW_SOFTMAX_X = 0,
    AW_SOFTMAX_Y = 1, /* x's shape, in any of the three types. In x's type it may be x itself */
} aw_softmax_operand;

#define AW_SOFTMAX_OPERANDS 2

/* y = total * exp(scale * x) / sum(exp(scale * x)), along the last axis. For another, permute the
 * descriptors. */
typedef struct aw_softmax_desc {
    size_t size;
    double scale; /* positive; 0 means 1 */
    double total; /* of a row; likewise. A larger one keeps long rows out of f16's subnormals */
} aw_softmax_desc;

/* Checks the arguments, as aw_conv_problem does. `tensors` is indexed by aw_softmax_operand. */
AW_API aw_status aw_softmax_problem(const aw_softmax_desc *softmax,
                                    const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                    aw_problem **problem);

/* Queues the operator in one call, as aw_conv does. */
AW_API aw_status aw_softmax(aw_stream *stream, const aw_softmax_desc *softmax,
                            const aw_tensor_desc *const *tensors, const void *const *operands,
                            int32_t operand_count);

/* All four have one type, and the same batch axes in front: none, one, or batch and heads. */
typedef enum aw_attention_operand {
    AW_ATTENTION_Q = 0, /* [..., queries, width] */
    AW_ATTENTION_K = 1, /* [..., keys, width] */
    AW_ATTENTION_V = 2, /* [..., keys, value width] */
    AW_ATTENTION_Y = 3, /* [..., queries, value width] */
} aw_attention_operand;

#define AW_ATTENTION_OPERANDS 4

/* y = softmax(scale * q k') v. Scores are f32 whatever the type, and only a block of them is kept
 * at a time. */
typedef struct aw_attention_desc {
    size_t size;
    double scale; /* positive; 0 means 1 / sqrt(width) */
} aw_attention_desc;

/* Checks the arguments, as aw_conv_problem does. `tensors` is indexed by aw_attention_operand. */
AW_API aw_status aw_attention_problem(const aw_attention_desc *attention,
                                      const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                      aw_problem **problem);

/* Queues the operator in one call, as aw_conv does. */
AW_API aw_status aw_attention(aw_stream *stream, const aw_attention_desc *attention,
                              const aw_tensor_desc *const *tensors, const void *const *operands,
                              int32_t operand_count);

#endif
