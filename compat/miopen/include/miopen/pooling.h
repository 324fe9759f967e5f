/* Pooling over one, two or three axes. alpha must be 1 and beta 0. */
#ifndef AW_MIOPEN_POOLING_H
#define AW_MIOPEN_POOLING_H

#include <miopen/tensor.h>

typedef struct miopenPoolingDescriptor *miopenPoolingDescriptor_t;

typedef enum {
    miopenPoolingMax = 0,
    miopenPoolingAverage = 1,
    miopenPoolingAverageInclusive = 2, /* counts the padding */
} miopenPoolingMode_t;

/* These two are remembered, and have no effect: the workspace's contents are private. */
typedef enum {
    miopenIndexUint8 = 0,
    miopenIndexUint16 = 1,
    miopenIndexUint32 = 2,
    miopenIndexUint64 = 3,
} miopenIndexType_t;

typedef enum {
    miopenPoolingWorkspaceIndexMask = 0,
    miopenPoolingWorkspaceIndexImage = 1,
} miopenPoolingWorkspaceIndexMode_t;

MIOPEN_API miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t *pooling);
MIOPEN_API miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t pooling);
MIOPEN_API miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                                       miopenPoolingMode_t mode, int window_h,
                                                       int window_w, int pad_h, int pad_w,
                                                       int stride_h, int stride_w);
MIOPEN_API miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                                       miopenPoolingMode_t mode, int axes,
                                                       const int *window, const int *pads,
                                                       const int *strides);
MIOPEN_API miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t pooling,
                                                    miopenIndexType_t type);
MIOPEN_API miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t pooling, miopenPoolingWorkspaceIndexMode_t mode);

MIOPEN_API miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                                       miopenPoolingMode_t *mode, int *window_h,
                                                       int *window_w, int *pad_h, int *pad_w,
                                                       int *stride_h, int *stride_w);
MIOPEN_API miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                                       int wanted_axes, miopenPoolingMode_t *mode,
                                                       int *axes, int *window, int *pads,
                                                       int *strides);
MIOPEN_API miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t pooling,
                                                    miopenIndexType_t *type);
MIOPEN_API miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(
    miopenPoolingDescriptor_t pooling, miopenPoolingWorkspaceIndexMode_t *mode);

MIOPEN_API miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t pooling,
                                                           miopenTensorDescriptor_t x_desc, int *n,
                                                           int *c, int *h, int *w);
MIOPEN_API miopenStatus_t miopenGetPoolingNdForwardOutputDim(miopenPoolingDescriptor_t pooling,
                                                             miopenTensorDescriptor_t x_desc,
                                                             int rank, int *sizes);

/* The workspace carries the places of the maxima from the forward pass to the backward one. The
 * first form is enough for any descriptor. */
MIOPEN_API miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t y_desc,
                                                        size_t *bytes);
MIOPEN_API miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t pooling,
                                                          miopenTensorDescriptor_t y_desc,
                                                          size_t *bytes);

/* The workspace is needed only with `for_backward`. The backward pass reads neither x nor y. */
MIOPEN_API miopenStatus_t miopenPoolingForward(miopenHandle_t handle,
                                               miopenPoolingDescriptor_t pooling, const void *alpha,
                                               miopenTensorDescriptor_t x_desc, const void *x,
                                               const void *beta, miopenTensorDescriptor_t y_desc,
                                               void *y, bool for_backward, void *workspace,
                                               size_t workspace_bytes);
MIOPEN_API miopenStatus_t miopenPoolingBackward(
    miopenHandle_t handle, miopenPoolingDescriptor_t pooling, const void *alpha,
    miopenTensorDescriptor_t y_desc, const void *y, miopenTensorDescriptor_t dy_desc,
    const void *dy, miopenTensorDescriptor_t x_desc, const void *x, const void *beta,
    miopenTensorDescriptor_t dx_desc, void *dx, void *workspace);

#endif
