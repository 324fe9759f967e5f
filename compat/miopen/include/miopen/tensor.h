/* Tensor descriptors. */
#ifndef AW_MIOPEN_TENSOR_H
#define AW_MIOPEN_TENSOR_H

#include <miopen/core.h>

typedef struct miopenTensorDescriptor *miopenTensorDescriptor_t;

typedef enum {
    miopenHalf = 0,
    miopenFloat = 1,
    miopenInt32 = 2,
    miopenInt8 = 3,
    miopenBFloat16 = 5,
    miopenDouble = 6,
    miopenFloat8_fnuz = 7, /* this and the next two are not implemented */
    miopenBFloat8_fnuz = 8,
    miopenInt64 = 9,
} miopenDataType_t;

/* Those that begin with N and have no vector at the end are implemented. */
typedef enum {
    miopenTensorNCHW = 0,
    miopenTensorNHWC = 1,
    miopenTensorCHWN = 2,
    miopenTensorNCHWc4 = 3,
    miopenTensorNCHWc8 = 4,
    miopenTensorCHWNc4 = 5,
    miopenTensorCHWNc8 = 6,
    miopenTensorNCDHW = 7,
    miopenTensorNDHWC = 8,
} miopenTensorLayout_t;

MIOPEN_API miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t *tensor);
MIOPEN_API miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensor);

/* Without strides the tensor is dense and row-major. */
MIOPEN_API miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensor,
                                                    miopenDataType_t type, int rank,
                                                    const int *sizes, const int *strides);
MIOPEN_API miopenStatus_t miopenSetTensorDescriptorV2(miopenTensorDescriptor_t tensor,
                                                      miopenDataType_t type, int rank,
                                                      const size_t *sizes, const size_t *strides);
MIOPEN_API miopenStatus_t miopenSetNdTensorDescriptorWithLayout(miopenTensorDescriptor_t tensor,
                                                                miopenDataType_t type,
                                                                miopenTensorLayout_t layout,
                                                                const int *sizes, int rank);
MIOPEN_API miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensor,
                                                      miopenDataType_t type, int n, int c, int h,
                                                      int w);
MIOPEN_API miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensor,
                                                        miopenDataType_t type, int n, int c, int h,
                                                        int w, int n_stride, int c_stride,
                                                        int h_stride, int w_stride);

/* Gives the rank. */
MIOPEN_API miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensor, int *rank);

/* Each of the three results may be NULL. */
MIOPEN_API miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensor,
                                                    miopenDataType_t *type, int *sizes,
                                                    int *strides);
MIOPEN_API miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensor,
                                                      miopenDataType_t *type, int *n, int *c,
                                                      int *h, int *w, int *n_stride, int *c_stride,
                                                      int *h_stride, int *w_stride);
MIOPEN_API miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensor, size_t *bytes);

#endif
