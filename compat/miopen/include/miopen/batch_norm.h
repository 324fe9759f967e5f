/* Batch normalisation. Each alpha must be 1 and each beta 0. */
#ifndef AW_MIOPEN_BATCH_NORM_H
#define AW_MIOPEN_BATCH_NORM_H

#include <miopen/tensor.h>

typedef enum {
    miopenBNPerActivation = 0, /* statistics over the batch alone */
    miopenBNSpatial = 1,       /* over the batch and space */
} miopenBatchNormMode_t;

/* Describes the scale, the bias and the statistics for x: always miopenFloat. */
MIOPEN_API miopenStatus_t miopenDeriveBNTensorDescriptor(miopenTensorDescriptor_t parameters_desc,
                                                         miopenTensorDescriptor_t x_desc,
                                                         miopenBatchNormMode_t mode);

/* Training moves the running statistics by `momentum` towards the batch's mean and unbiased
 * variance. The running pair and the saved pair may each be NULL. Without the saved pair, the
 * backward pass computes it again. */
MIOPEN_API miopenStatus_t miopenBatchNormalizationForwardTraining(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t parameters_desc, void *scale, void *bias, double momentum,
    void *running_mean, void *running_variance, double epsilon, void *saved_mean,
    void *saved_inverse_deviation);
MIOPEN_API miopenStatus_t miopenBatchNormalizationForwardInference(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t parameters_desc, void *scale, void *bias, void *mean, void *variance,
    double epsilon);
MIOPEN_API miopenStatus_t miopenBatchNormalizationBackward(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void *dx_alpha, const void *dx_beta,
    const void *parameter_alpha, const void *parameter_beta, miopenTensorDescriptor_t x_desc,
    const void *x, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t dx_desc, void *dx, miopenTensorDescriptor_t parameters_desc,
    const void *scale, void *dscale, void *dbias, double epsilon, const void *saved_mean,
    const void *saved_inverse_deviation);

/* The same, with a descriptor for each parameter. */
MIOPEN_API miopenStatus_t miopenBatchNormalizationForwardTraining_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc, void *scale,
    void *bias, double momentum, void *running_mean, void *running_variance, double epsilon,
    void *saved_mean, void *saved_inverse_deviation);
MIOPEN_API miopenStatus_t miopenBatchNormalizationForwardInference_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, void *alpha, void *beta,
    miopenTensorDescriptor_t x_desc, const void *x, miopenTensorDescriptor_t y_desc, void *y,
    miopenTensorDescriptor_t scale_desc, miopenTensorDescriptor_t bias_desc,
    miopenTensorDescriptor_t mean_desc, miopenTensorDescriptor_t variance_desc, void *scale,
    void *bias, void *mean, void *variance, double epsilon);
MIOPEN_API miopenStatus_t miopenBatchNormalizationBackward_V2(
    miopenHandle_t handle, miopenBatchNormMode_t mode, const void *dx_alpha, const void *dx_beta,
    const void *parameter_alpha, const void *parameter_beta, miopenTensorDescriptor_t x_desc,
    const void *x, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t dx_desc, void *dx, miopenTensorDescriptor_t scale_desc,
    miopenTensorDescriptor_t bias_desc, miopenTensorDescriptor_t mean_desc,
    miopenTensorDescriptor_t variance_desc, const void *scale, void *dscale, void *dbias,
    double epsilon, const void *saved_mean, const void *saved_inverse_deviation);

#endif
