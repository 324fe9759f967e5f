/* Adding a bias, and its gradient. */
#include "handle.h"
#include "tensor.h"

#include <anywave/conv.h>
#include <anywave/elementwise.h>

static miopenStatus_t check_bias(miopenTensorDescriptor_t bias, miopenTensorDescriptor_t y) {
    MI_TRY(mi_tensor_check(bias, "the bias"));
    MI_TRY(mi_tensor_check(y, "y"));
    bool fits = bias->desc.rank == y->desc.rank && y->desc.rank > 1;
    for (int i = 0; i < y->desc.rank && fits; i++)
        fits = bias->desc.shape[i] == (i == 1 ? y->desc.shape[i] : 1);
    return fits ? miopenStatusSuccess
                : MI_BAD("a bias must have y's rank and channels, and a size of 1 elsewhere");
}

miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle, const void *alpha,
                                            miopenTensorDescriptor_t b_desc, const void *b,
                                            const void *beta, miopenTensorDescriptor_t y_desc,
                                            void *y) {
    MI_TRY(check_bias(b_desc, y_desc));
    const aw_elementwise_desc sum = {.size = sizeof sum,
                                     .scaled = true,
                                     .alpha =
                                         mi_scalar(alpha, y_desc, 1) + mi_scalar(beta, y_desc, 0),
                                     .beta = mi_scalar(alpha, y_desc, 1)};
    const aw_tensor_desc *tensors[] = {&y_desc->desc, &y_desc->desc, &b_desc->desc};
    MI_QUEUE(handle, aw_elementwise(handle->stream, &sum, tensors, (const void *[]){y, y, b}, 3));
    return miopenStatusSuccess;
}

miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle, const void *alpha,
                                             miopenTensorDescriptor_t dy_desc, const void *dy,
                                             const void *beta, miopenTensorDescriptor_t db_desc,
                                             void *db) {
    MI_TRY(check_bias(db_desc, dy_desc));
    const aw_conv_desc conv = {.size = sizeof conv,
                               .scaled = true,
                               .alpha = mi_scalar(alpha, dy_desc, 1),
                               .beta = mi_scalar(beta, dy_desc, 0)};
    const aw_tensor_desc bias = {
        sizeof bias, db_desc->desc.dtype, 1, {db_desc->desc.shape[1]}, {db_desc->desc.strides[1]}};
    const aw_tensor_desc *tensors[] = {[AW_CONV_Y] = &dy_desc->desc, [AW_CONV_BIAS] = &bias};
    const void *data[] = {[AW_CONV_Y] = dy, [AW_CONV_BIAS] = db};
    MI_QUEUE(handle, aw_conv(handle->stream, AW_CONV_GRAD_BIAS, &conv, tensors, data, 4));
    return miopenStatusSuccess;
}
