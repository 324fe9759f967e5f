/* Activations, sums, products, nearest upsampling and changes of type or layout, as one operator:
 *
 *     y = limit(activation(alpha * x * factor + beta * addend + shift))
 *
 * The tensors have one rank, and each has its own strides and its own type: f32, f16 or bf16.
 */
#ifndef ANYWAVE_ELEMENTWISE_H
#define ANYWAVE_ELEMENTWISE_H

#include <anywave/plan.h>

/* An input with y's shape, strides and type may be y itself. */
typedef enum aw_elementwise_operand {
    /* Each of its sizes divides y's. Where y is r times longer, y[i] reads x[i / r]. */
    AW_ELEMENTWISE_X = 0,
    AW_ELEMENTWISE_Y = 1,
    AW_ELEMENTWISE_ADDEND = 2, /* optional; each of its sizes is y's, or 1 */
    AW_ELEMENTWISE_FACTOR = 3, /* likewise */
} aw_elementwise_operand;

#define AW_ELEMENTWISE_OPERANDS 4

/* How values are kept between `low` and `high`. */
typedef enum aw_limit {
    AW_LIMIT_NONE = 0,
    AW_LIMIT_CLAMP = 1,
    AW_LIMIT_TANH = 2, /* smoothly, with slope 1 in the middle: -3 and 3 give 3 * tanh(v / 3) */
} aw_limit;

typedef struct aw_elementwise_desc {
    size_t size;
    aw_activation activation;
    aw_limit limit;
    bool scaled; /* use alpha and beta; otherwise both are 1 */
    double alpha;
    double beta;
    double shift;
    double leaky_slope;
    double low;
    double high;
} aw_elementwise_desc;

/* Checks the arguments, as aw_conv_problem does. `tensors` is indexed by aw_elementwise_operand. */
AW_API aw_status aw_elementwise_problem(const aw_elementwise_desc *elementwise,
                                        const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                        aw_problem **problem);

/* Queues the operator in one call, as aw_conv does. */
AW_API aw_status aw_elementwise(aw_stream *stream, const aw_elementwise_desc *elementwise,
                                const aw_tensor_desc *const *tensors, const void *const *operands,
                                int32_t operand_count);

#endif
