/* Batch normalisation of x, of shape [N, C, space...], and its gradients, in f32, f16 or bf16:
 *
 *     y = (x - mean[channel]) / sqrt(variance[channel] + epsilon) * weight[channel] + bias[channel]
 *
 * In training, the mean and the variance are the batch's own, over every axis but the channels. For
 * statistics over the batch alone, describe x as [N, C * space].
 */
#ifndef ANYWAVE_BATCH_NORM_H
#define ANYWAVE_BATCH_NORM_H

#include <anywave/plan.h>

/* A pass ignores the operands that it does not name. Those in brackets are optional. */
typedef enum aw_batch_norm_pass {
    /* Reads x, (weight), (bias); writes y, (the saved statistics); updates (the running ones). */
    AW_BATCH_NORM_TRAINING = 0,
    /* Reads x, (weight), (bias) and both running statistics; writes y. */
    AW_BATCH_NORM_INFERENCE = 1,
    /* The gradients of training. Reads x, dy, (weight), (both saved statistics, or else finds them
     * again); writes dx, (dweight), (dbias). */
    AW_BATCH_NORM_BACKWARD = 2,
} aw_batch_norm_pass;

typedef enum aw_batch_norm_operand {
    /* One shape and one type, and any strides. y may be x, and dx may be x or dy. */
    AW_BATCH_NORM_X = 0,
    AW_BATCH_NORM_Y = 1,
    AW_BATCH_NORM_DY = 2,
    AW_BATCH_NORM_DX = 3,
    /* The rest have shape [C], in f32 or in x's type. */
    AW_BATCH_NORM_WEIGHT = 4,
    AW_BATCH_NORM_BIAS = 5,
    AW_BATCH_NORM_RUNNING_MEAN = 6,
    AW_BATCH_NORM_RUNNING_VARIANCE = 7, /* takes the unbiased variance, where there is one */
    AW_BATCH_NORM_SAVED_MEAN = 8,
    AW_BATCH_NORM_SAVED_SCALE = 9, /* 1 / sqrt(variance + epsilon) */
    AW_BATCH_NORM_DWEIGHT = 10,
    AW_BATCH_NORM_DBIAS = 11,
} aw_batch_norm_operand;

#define AW_BATCH_NORM_OPERANDS 12

typedef struct aw_batch_norm_desc {
    size_t size;
    double epsilon; /* 0 means 1e-5 */
    /* running = (1 - momentum) * running + momentum * the batch's. With 1, they are not read. */
    double momentum;
} aw_batch_norm_desc;

/* Checks a pass, as aw_conv_problem does. `tensors` is indexed by aw_batch_norm_operand. */
AW_API aw_status aw_batch_norm_problem(aw_batch_norm_pass pass, const aw_batch_norm_desc *norm,
                                       const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                       aw_problem **problem);

/* Queues a pass in one call, as aw_conv does. */
AW_API aw_status aw_batch_norm(aw_stream *stream, aw_batch_norm_pass pass,
                               const aw_batch_norm_desc *norm, const aw_tensor_desc *const *tensors,
                               const void *const *operands, int32_t operand_count);

#endif
