/* Activations, on tensors of any rank. alpha must be 1 and beta 0. */
#ifndef AW_MIOPEN_ACTIVATION_H
#define AW_MIOPEN_ACTIVATION_H

#include <miopen/tensor.h>

typedef struct miopenActivationDescriptor *miopenActivationDescriptor_t;

/* a, b and g are the descriptor's parameters. */
typedef enum {
    miopenActivationPASTHRU = 0,
    miopenActivationLOGISTIC = 1,
    miopenActivationTANH = 2, /* b * tanh(a * x) */
    miopenActivationRELU = 3,
    miopenActivationSOFTRELU = 4, /* log(1 + exp(x)) */
    miopenActivationABS = 5,
    miopenActivationPOWER = 6,       /* (a + b * x)^g */
    miopenActivationCLIPPEDRELU = 7, /* between 0 and a */
    miopenActivationLEAKYRELU = 8,   /* a * x below 0 */
    miopenActivationELU = 9,         /* a * (exp(x) - 1) below 0 */
    miopenActivationCLAMP = 10,      /* between a and b */
} miopenActivationMode_t;

MIOPEN_API miopenStatus_t
miopenCreateActivationDescriptor(miopenActivationDescriptor_t *activation);
MIOPEN_API miopenStatus_t
miopenDestroyActivationDescriptor(miopenActivationDescriptor_t activation);
MIOPEN_API miopenStatus_t miopenSetActivationDescriptor(miopenActivationDescriptor_t activation,
                                                        miopenActivationMode_t mode, double a,
                                                        double b, double g);
MIOPEN_API miopenStatus_t miopenGetActivationDescriptor(miopenActivationDescriptor_t activation,
                                                        miopenActivationMode_t *mode, double *a,
                                                        double *b, double *g);

MIOPEN_API miopenStatus_t miopenActivationForward(miopenHandle_t handle,
                                                  miopenActivationDescriptor_t activation,
                                                  const void *alpha,
                                                  miopenTensorDescriptor_t x_desc, const void *x,
                                                  const void *beta, miopenTensorDescriptor_t y_desc,
                                                  void *y);
MIOPEN_API miopenStatus_t miopenActivationBackward(
    miopenHandle_t handle, miopenActivationDescriptor_t activation, const void *alpha,
    miopenTensorDescriptor_t y_desc, const void *y, miopenTensorDescriptor_t dy_desc,
    const void *dy, miopenTensorDescriptor_t x_desc, const void *x, const void *beta,
    miopenTensorDescriptor_t dx_desc, void *dx);

#endif
