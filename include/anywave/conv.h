/* Convolution in one, two and three dimensions.
 *
 * With x of shape [N, C, space...] and y of shape [N, K, space...], w is [K, C / groups,
 * filter...], or [C, K / groups, filter...] when transposed. Each pass stores
 *
 *     output = activation(alpha * sum + bias[channel] + residual + beta * output)
 *
 * A forward pass in f32, f16 or bf16 can also take in its neighbours in a network. It then
 * convolves
 *
 *     pad(upsample(input_activation(group_norm(x))))
 *
 * and measures y for the next norm. Each of the four is optional, and every solver takes them.
 */
#ifndef ANYWAVE_CONV_H
#define ANYWAVE_CONV_H

#include <anywave/plan.h>

typedef enum aw_conv_pass {
    AW_CONV_FORWARD = 0,     /* reads x and w, writes y */
    AW_CONV_GRAD_INPUT = 1,  /* reads the gradient in y, and w; writes the gradient in x */
    AW_CONV_GRAD_WEIGHT = 2, /* reads the gradient in y, and x; writes the gradient in w */
    AW_CONV_GRAD_BIAS = 3,   /* reads the gradient in y; writes the gradient in bias */
} aw_conv_pass;

/* The places of descriptors and addresses in the arrays below and in aw_plan_run's. */
typedef enum aw_conv_operand {
    AW_CONV_X = 0,
    AW_CONV_W = 1,
    AW_CONV_Y = 2,
    AW_CONV_BIAS = 3,     /* optional; one value for each output channel, in its type or f32 */
    AW_CONV_RESIDUAL = 4, /* optional; the output's shape and type. It may be the output itself */

    /* With norm_groups, as in AW_GROUP_NORM_APPLY: x's statistics, [parts, N, norm_groups, 3], and
     * an optional weight and bias. */
    AW_CONV_X_STATISTICS = 5,
    AW_CONV_NORM_WEIGHT = 6,
    AW_CONV_NORM_BIAS = 7,
    /* Optional, and written as by AW_GROUP_NORM_MEASURE of y. Its shape, [1, N, groups, 3], gives
     * the number of groups. */
    AW_CONV_Y_STATISTICS = 8,
} aw_conv_operand;

#define AW_CONV_OPERANDS 5       /* up to the residual */
#define AW_CONV_FUSED_OPERANDS 9 /* all of them */

typedef enum aw_pad_mode {
    AW_PAD_ZERO = 0,
    AW_PAD_REFLECT = 1,   /* c b | a b c | b a */
    AW_PAD_REPLICATE = 2, /* a a | a b c | c c */
    AW_PAD_CIRCULAR = 3,  /* b c | a b c | a b */
} aw_pad_mode;

/* Arrays have an entry for each spatial axis, outermost first. */
typedef struct aw_conv_desc {
    size_t size;
    int64_t stride[3];   /* 0 means 1 */
    int64_t dilation[3]; /* 0 means 1 */
    int64_t groups;      /* 0 means 1 */
    int64_t pad_low[3];
    int64_t pad_high[3];
    int64_t output_padding[3]; /* transposed only; below the stride or the dilation */
    aw_pad_mode pad_mode[3];
    aw_activation activation;
    bool transposed;  /* the adjoint of the convolution that takes y to x */
    bool flip_filter; /* true convolution, as in NNlib, instead of cross-correlation */
    bool allow_tf32;
    bool scaled;        /* use alpha and beta; otherwise they are 1 and 0 */
    double alpha;       /* whole numbers for int8 */
    double beta;        /* with 0, the output is not read */
    double leaky_slope; /* of both activations */

    int64_t norm_groups; /* 0 means no norm */
    double norm_epsilon; /* 0 means 1e-5 */
    aw_activation input_activation;
    bool upsample; /* nearest 2x along every spatial axis; not with `transposed` */
} aw_conv_desc;

/* Describes the dense y of a forward pass, channels last if x is. The caller sets y->size. */
AW_API aw_status aw_conv_output(const aw_conv_desc *conv, const aw_tensor_desc *x,
                                const aw_tensor_desc *w, aw_tensor_desc *y);

/* Checks a pass. `tensors` is indexed by aw_conv_operand; absent ones are NULL or past the count.
 * x, w and y share a floating-point type, or are int8, int8 and int32 in a forward pass. */
AW_API aw_status aw_conv_problem(aw_conv_pass pass, const aw_conv_desc *conv,
                                 const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                 aw_problem **problem);

/* Queues a pass in one call, with a cached plan and a workspace of the library's own. Alignments
 * are taken from the addresses. */
AW_API aw_status aw_conv(aw_stream *stream, aw_conv_pass pass, const aw_conv_desc *conv,
                         const aw_tensor_desc *const *tensors, const void *const *operands,
                         int32_t operand_count);

#endif
