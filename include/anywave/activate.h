/* Activation functions and their gradients, element by element, in f32, f16 or bf16. All tensors
 * have one shape and one type, and any strides. An output may be one of the inputs.
 */
#ifndef ANYWAVE_ACTIVATE_H
#define ANYWAVE_ACTIVATE_H

#include <anywave/plan.h>

/* Up to clamp, the numbers are MIOpen's. At a corner, the slope is that on its flat side. */
typedef enum aw_curve {
    AW_CURVE_IDENTITY = 0,
    AW_CURVE_LOGISTIC = 1,     /* 1 / (1 + exp(-x)) */
    AW_CURVE_TANH = 2,         /* b * tanh(a * x) */
    AW_CURVE_RELU = 3,         /* max(x, 0) */
    AW_CURVE_SOFTPLUS = 4,     /* log(1 + exp(x)) */
    AW_CURVE_ABS = 5,          /* |x|, whose slope at 0 is 0 */
    AW_CURVE_POWER = 6,        /* (a + b * x)^g, or 0 where a + b * x is at most 2^-23 */
    AW_CURVE_CLIPPED_RELU = 7, /* min(max(x, 0), a) */
    AW_CURVE_LEAKY_RELU = 8,   /* x where it is positive, and else a * x */
    AW_CURVE_ELU = 9,          /* x where it is positive, and else a * (exp(x) - 1) */
    AW_CURVE_CLAMP = 10,       /* min(max(x, a), b) */
    AW_CURVE_SILU = 11,
    AW_CURVE_GELU = 12, /* the exact form, with erf */
} aw_curve;

typedef enum aw_activate_pass {
    AW_ACTIVATE_FORWARD = 0,  /* reads x; writes y */
    AW_ACTIVATE_BACKWARD = 1, /* reads dy, and x or else y; writes dx */
} aw_activate_pass;

/* The backward pass finds the slope from y where there is no x, as after a forward pass in place.
 * That is refused for abs, power, SiLU and GELU, and for leaky ReLU and ELU with a negative a. */
typedef enum aw_activate_operand {
    AW_ACTIVATE_X = 0,
    AW_ACTIVATE_Y = 1,
    AW_ACTIVATE_DY = 2,
    AW_ACTIVATE_DX = 3,
} aw_activate_operand;

#define AW_ACTIVATE_OPERANDS 4

typedef struct aw_activate_desc {
    size_t size;
    aw_curve curve;
    double a, b, g; /* taken as they are: 0 is 0 */
} aw_activate_desc;

/* Checks a pass, as aw_conv_problem does. `tensors` is indexed by aw_activate_operand. */
AW_API aw_status aw_activate_problem(aw_activate_pass pass, const aw_activate_desc *activate,
                                     const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                     aw_problem **problem);

/* Queues a pass in one call, as aw_conv does. */
AW_API aw_status aw_activate(aw_stream *stream, aw_activate_pass pass,
                             const aw_activate_desc *activate, const aw_tensor_desc *const *tensors,
                             const void *const *operands, int32_t operand_count);

#endif
