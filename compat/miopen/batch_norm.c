#include "handle.h"
#include "tensor.h"

#include <anywave/batch_norm.h>
#include <miopen/batch_norm.h>

#include <float.h>

static miopenStatus_t check_x(miopenTensorDescriptor_t x, miopenBatchNormMode_t mode) {
    MI_TRY(mi_tensor_check(x, "x"));
    if (x->desc.rank < 2)
        return MI_BAD("x has rank 1; batch normalisation needs a batch and channels");
    if ((unsigned)mode > miopenBNSpatial)
        return MI_BAD("%d is no miopenBatchNormMode_t", mode);
    return miopenStatusSuccess;
}

miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t parameters_desc,
                                              miopenTensorDescriptor_t x_desc,
                                              miopenBatchNormMode_t mode) {
    MI_TRY(check_x(x_desc, mode));
    size_t sizes[AW_MAX_RANK] = {1};
    for (int i = 1; i < x_desc->desc.rank; i++)
        sizes[i] = i == 1 || mode == miopenBNPerActivation ? x_desc->desc.shape[i] : 1;
    return miopenSetTensorDescriptorV2(parameters_desc, miopenFloat, x_desc->desc.rank, sizes,
                                       NULL);
}

/* A call's operands as MIOpen describes them, indexed by aw_batch_norm_operand. */
typedef struct operands {
    miopenTensorDescriptor_t tensors[AW_BATCH_NORM_OPERANDS];
    const void *data[AW_BATCH_NORM_OPERANDS];
} operands;

static void give(operands *call, aw_batch_norm_operand place, miopenTensorDescriptor_t tensor,
                 const void *data) {
    call->tensors[place] = tensor;
    call->data[place] = data;
}

/* A mean and its variance count only together. */
static void give_pair(operands *call, aw_batch_norm_operand place,
                      miopenTensorDescriptor_t mean_desc, const void *mean,
                      miopenTensorDescriptor_t variance_desc, const void *variance) {
    if (mean && variance) {
        give(call, place, mean_desc, mean);
        give(call, place + 1, variance_desc, variance);
    }
}

static int64_t count_elements(const aw_tensor_desc *tensor) {
    int64_t count = 1;
    for (int i = 0; i < tensor->rank; i++)
        count *= tensor->shape[i];
    return count;
}

static miopenStatus_t as_vector(aw_tensor_desc *parameter) {
    int64_t count = count_elements(parameter);
    size_t bytes = 0;
    MI_TRY_AW(aw_tensor_bytes(parameter, &bytes));
    if (bytes != (size_t)count * aw_dtype_size(parameter->dtype))
        return MI_BAD("the scale, the bias and the statistics must be dense");
    *parameter = (aw_tensor_desc){sizeof *parameter, parameter->dtype, 1, {count}, {1}};
    return miopenStatusSuccess;
}

/* Makes each activation of a sample a channel. They must lie in the order of the scale's. */
static miopenStatus_t as_matrix(aw_tensor_desc *tensor, const aw_tensor_desc *scale) {
    int64_t step = 1;
    for (int i = 1; i < tensor->rank; i++) {
        if (scale->rank != tensor->rank || scale->shape[i] != tensor->shape[i])
            return MI_BAD("per activation, the scale must have the shape of one sample");
        if (tensor->shape[i] > 1 && scale->strides[i] == 1)
            step = tensor->strides[i];
    }
    for (int i = 1; i < tensor->rank; i++)
        if (tensor->shape[i] > 1 &&
            (double)tensor->strides[i] != (double)step * (double)scale->strides[i])
            return MI_FAIL(miopenStatusNotImplemented,
                           "per activation, a sample must have the layout of the scale");
    *tensor = (aw_tensor_desc){sizeof *tensor,
                               tensor->dtype,
                               2,
                               {tensor->shape[0], count_elements(tensor) / tensor->shape[0]},
                               {tensor->strides[0], step}};
    return miopenStatusSuccess;
}

static miopenStatus_t run(miopenHandle_t handle, aw_batch_norm_pass pass,
                          miopenBatchNormMode_t mode, const operands *call, double epsilon,
                          double momentum) {
    miopenTensorDescriptor_t scale = call->tensors[AW_BATCH_NORM_WEIGHT];
    MI_TRY(mi_tensor_check(scale, "the scale"));
    aw_tensor_desc descs[AW_BATCH_NORM_OPERANDS];
    const aw_tensor_desc *tensors[AW_BATCH_NORM_OPERANDS] = {0};
    for (int i = 0; i < AW_BATCH_NORM_OPERANDS; i++) {
        if (!call->data[i])
            continue;
        MI_TRY(mi_tensor_check(call->tensors[i], "an operand"));
        descs[i] = call->tensors[i]->desc;
        tensors[i] = &descs[i];
        if (i >= AW_BATCH_NORM_WEIGHT)
            MI_TRY(as_vector(&descs[i]));
        else if (mode == miopenBNPerActivation)
            MI_TRY(as_matrix(&descs[i], &scale->desc));
    }
    /* anywave takes an epsilon of 0 for its default. */
    const aw_batch_norm_desc norm = {sizeof norm, epsilon == 0 ? FLT_MIN : epsilon, momentum};
    MI_QUEUE(handle, aw_batch_norm(handle->stream, pass, &norm, tensors, call->data,
                                   AW_BATCH_NORM_OPERANDS));
    return miopenStatusSuccess;
}

miopenStatus_t miopenBatchNormalizationForwardTraining_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc, void *scale,
    void *bias, double momentum, void *running_mean, void *running_variance, double epsilon,
    void *saved_mean, void *saved_inverse_deviation) {
    MI_TRY(check_x(x_desc, mode));
    MI_TRY(mi_check_unscaled(alpha, beta, x_desc));
    operands call = {0};
    give(&call, AW_BATCH_NORM_X, x_desc, x);
    give(&call, AW_BATCH_NORM_Y, y_desc, y);
    give(&call, AW_BATCH_NORM_WEIGHT, scale_desc, scale);
    give(&call, AW_BATCH_NORM_BIAS, bias_desc, bias);
    give_pair(&call, AW_BATCH_NORM_RUNNING_MEAN, mean_desc, running_mean, variance_desc,
              running_variance);
    give_pair(&call, AW_BATCH_NORM_SAVED_MEAN, mean_desc, saved_mean, variance_desc,
              saved_inverse_deviation);
    return run(handle, AW_BATCH_NORM_TRAINING, mode, &call, epsilon, momentum);
}

miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc, void *scale,
    void *bias, void *mean, void *variance, double epsilon) {
    MI_TRY(check_x(x_desc, mode));
    MI_TRY(mi_check_unscaled(alpha, beta, x_desc));
    operands call = {0};
    give(&call, AW_BATCH_NORM_X, x_desc, x);
    give(&call, AW_BATCH_NORM_Y, y_desc, y);
    give(&call, AW_BATCH_NORM_WEIGHT, scale_desc, scale);
    give(&call, AW_BATCH_NORM_BIAS, bias_desc, bias);
    give_pair(&call, AW_BATCH_NORM_RUNNING_MEAN, mean_desc, mean, variance_desc, variance);
    /* Without estimates, MIOpen uses the batch's own statistics. */
    return run(handle, mean && variance ? AW_BATCH_NORM_INFERENCE : AW_BATCH_NORM_TRAINING, mode,
               &call, epsilon, 0);
}

miopenStatus_t miopenBatchNormalizationBackward_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void *dx_alpha, const void *dx_beta,
    const void *parameter_alpha, const void *parameter_beta, miopenTensorDescriptor_t x_desc,
    const void *x, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t dx_desc, void *dx, miopenTensorDescriptor_t scale_desc,
    miopenTensorDescriptor_t bias_desc, miopenTensorDescriptor_t mean_desc,
    miopenTensorDescriptor_t variance_desc, const void *scale, void *dscale, void *dbias,
    double epsilon, const void *saved_mean, const void *saved_inverse_deviation) {
    MI_TRY(check_x(x_desc, mode));
    MI_TRY(mi_check_unscaled(dx_alpha, dx_beta, x_desc));
    MI_TRY(mi_check_unscaled(parameter_alpha, parameter_beta, x_desc));
    operands call = {0};
    give(&call, AW_BATCH_NORM_X, x_desc, x);
    give(&call, AW_BATCH_NORM_DY, dy_desc, dy);
    give(&call, AW_BATCH_NORM_DX, dx_desc, dx);
    give(&call, AW_BATCH_NORM_WEIGHT, scale_desc, scale);
    give(&call, AW_BATCH_NORM_DWEIGHT, scale_desc, dscale);
    give(&call, AW_BATCH_NORM_DBIAS, bias_desc, dbias);
    give_pair(&call, AW_BATCH_NORM_SAVED_MEAN, mean_desc, saved_mean, variance_desc,
              saved_inverse_deviation);
    return run(handle, AW_BATCH_NORM_BACKWARD, mode, &call, epsilon, 0);
}

miopenStatus_t miopenBatchNormalizationForwardTraining(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t parameters_desc, void *scale, void *bias, double momentum,
    void *running_mean, void *running_variance, double epsilon, void *saved_mean,
    void *saved_inverse_deviation) {
    return miopenBatchNormalizationForwardTraining_V2(
        handle, mode, alpha, beta, x_desc, x, y_desc, y, parameters_desc, parameters_desc,
        parameters_desc, parameters_desc, scale, bias, momentum, running_mean, running_variance,
        epsilon, saved_mean, saved_inverse_deviation);
}

miopenStatus_t
miopenBatchNormalizationForwardInference(miopenHandle_t handle, miopenBatchNormMode_t mode,
                                         void *alpha, void *beta, miopenTensorDescriptor_t x_desc,
                                         const void *x, miopenTensorDescriptor_t y_desc, void *y,
                                         miopenTensorDescriptor_t parameters_desc, void *scale,
                                         void *bias, void *mean, void *variance, double epsilon) {
    return miopenBatchNormalizationForwardInference_V2(
        handle, mode, alpha, beta, x_desc, x, y_desc, y, parameters_desc, parameters_desc,
        parameters_desc, parameters_desc, scale, bias, mean, variance, epsilon);
}

miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void *dx_alpha, const void *dx_beta,
    const void *parameter_alpha, const void *parameter_beta, miopenTensorDescriptor_t x_desc,
    const void *x, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t dx_desc, void *dx, miopenTensorDescriptor_t parameters_desc,
    const void *scale, void *dscale, void *dbias, double epsilon, const void *saved_mean,
    const void *saved_inverse_deviation) {
    return miopenBatchNormalizationBackward_V2(
        handle, mode, dx_alpha, dx_beta, parameter_alpha, parameter_beta, x_desc, x, dy_desc, dy,
        dx_desc, dx, parameters_desc, parameters_desc, parameters_desc, parameters_desc, scale,
        dscale, dbias, epsilon, saved_mean, saved_inverse_deviation);
}
