#include "handle.h"
#include "tensor.h"

#include <anywave/activate.h>
#include <miopen/activation.h>

struct miopenActivationDescriptor {
    aw_activate_desc desc;
};

miopenStatus_t miopenCreateActivationDescriptor(miopenActivationDescriptor_t *activation) {
    MI_NEW(activation);
    return miopenSetActivationDescriptor(*activation, miopenActivationPASTHRU, 0, 0, 0);
}

miopenStatus_t miopenDestroyActivationDescriptor(miopenActivationDescriptor_t activation) {
    free(activation);
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetActivationDescriptor(miopenActivationDescriptor_t activation,
                                             miopenActivationMode_t mode, double a, double b,
                                             double g) {
    MI_REQUIRE(activation);
    if ((unsigned)mode > miopenActivationCLAMP)
        return MI_BAD("%d is no miopenActivationMode_t", mode);
    activation->desc = (aw_activate_desc){sizeof activation->desc, (aw_curve)mode, a, b, g};
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetActivationDescriptor(miopenActivationDescriptor_t activation,
                                             miopenActivationMode_t *mode, double *a, double *b,
                                             double *g) {
    MI_REQUIRE(activation);
    MI_REQUIRE(mode);
    MI_REQUIRE(a);
    MI_REQUIRE(b);
    MI_REQUIRE(g);
    *mode = (miopenActivationMode_t)activation->desc.curve;
    *a = activation->desc.a;
    *b = activation->desc.b;
    *g = activation->desc.g;
    return miopenStatusSuccess;
}

miopenStatus_t miopenActivationForward(miopenHandle_t handle,
                                       miopenActivationDescriptor_t activation, const void *alpha,
                                       miopenTensorDescriptor_t x_desc, const void *x,
                                       const void *beta, miopenTensorDescriptor_t y_desc, void *y) {
    MI_REQUIRE(activation);
    MI_TRY(mi_tensor_check(x_desc, "x"));
    MI_TRY(mi_tensor_check(y_desc, "y"));
    MI_TRY(mi_check_unscaled(alpha, beta, y_desc));
    const aw_tensor_desc *tensors[] = {&x_desc->desc, &y_desc->desc};
    const void *data[] = {x, y};
    MI_QUEUE(handle,
             aw_activate(handle->stream, AW_ACTIVATE_FORWARD, &activation->desc, tensors, data, 2));
    return miopenStatusSuccess;
}

/* Where MIOpen takes the slope from y, a program may have overwritten x. */
static bool slope_is_in_y(const aw_activate_desc *desc, const void *x, const void *y) {
    if (!x || !y)
        return !x;
    return desc->curve == AW_CURVE_LOGISTIC || desc->curve == AW_CURVE_TANH ||
           (desc->curve == AW_CURVE_ELU && x == y);
}

miopenStatus_t miopenActivationBackward(miopenHandle_t handle,
                                        miopenActivationDescriptor_t activation, const void *alpha,
                                        miopenTensorDescriptor_t y_desc, const void *y,
                                        miopenTensorDescriptor_t dy_desc, const void *dy,
                                        miopenTensorDescriptor_t x_desc, const void *x,
                                        const void *beta, miopenTensorDescriptor_t dx_desc,
                                        void *dx) {
    MI_REQUIRE(activation);
    bool from_y = slope_is_in_y(&activation->desc, x, y);
    MI_TRY(from_y ? mi_tensor_check(y_desc, "y") : mi_tensor_check(x_desc, "x"));
    MI_TRY(mi_tensor_check(dy_desc, "dy"));
    MI_TRY(mi_tensor_check(dx_desc, "dx"));
    MI_TRY(mi_check_unscaled(alpha, beta, dx_desc));
    const aw_tensor_desc *tensors[] = {from_y ? NULL : &x_desc->desc, from_y ? &y_desc->desc : NULL,
                                       &dy_desc->desc, &dx_desc->desc};
    const void *data[] = {x, y, dy, dx};
    MI_QUEUE(handle, aw_activate(handle->stream, AW_ACTIVATE_BACKWARD, &activation->desc, tensors,
                                 data, AW_ACTIVATE_OPERANDS));
    return miopenStatusSuccess;
}
