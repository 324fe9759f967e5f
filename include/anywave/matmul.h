/* Matrix products (GEMM), one or a batch, with convolution's epilogue:
 *
 *     c = activation(alpha * a b + bias[column] + residual + beta * c)
 *
 * a is [rows, depth], b is [depth, columns] and c is [rows, columns]; or all three have a batch
 * axis in front, where a's or b's may have size 1. A transpose is a matter of strides.
 */
#ifndef ANYWAVE_MATMUL_H
#define ANYWAVE_MATMUL_H

#include <anywave/plan.h>

typedef enum aw_matmul_operand {
    AW_MATMUL_A = 0,
    AW_MATMUL_B = 1, /* the weights, for aw_packed_create */
    AW_MATMUL_C = 2,
    AW_MATMUL_BIAS = 3,     /* optional; one value for each column, in c's type or f32 */
    AW_MATMUL_RESIDUAL = 4, /* optional; c's shape and type. It may be c itself */
} aw_matmul_operand;

#define AW_MATMUL_OPERANDS 5

typedef struct aw_matmul_desc {
    size_t size;
    aw_activation activation;
    bool allow_tf32;
    bool scaled;  /* use alpha and beta; otherwise they are 1 and 0 */
    double alpha; /* whole numbers for int8 */
    double beta;  /* with 0, c is not read */
    double leaky_slope;
} aw_matmul_desc;

/* Checks the arguments, as aw_conv_problem does. `tensors` is indexed by aw_matmul_operand. a, b
 * and c share a floating-point type, or are int8, int8 and int32. */
AW_API aw_status aw_matmul_problem(const aw_matmul_desc *matmul,
                                   const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                   aw_problem **problem);

/* Queues the product in one call, as aw_conv does. */
AW_API aw_status aw_matmul(aw_stream *stream, const aw_matmul_desc *matmul,
                           const aw_tensor_desc *const *tensors, const void *const *operands,
                           int32_t operand_count);

#endif
