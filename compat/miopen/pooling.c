#include "handle.h"
#include "tensor.h"

#include <anywave/pooling.h>
#include <miopen/pooling.h>

struct miopenPoolingDescriptor {
    aw_pooling_desc desc;
    int axes; /* 0 until it is set */
    miopenIndexType_t index_type;
    miopenPoolingWorkspaceIndexMode_t index_mode;
};

miopenStatus_t miopenCreatePoolingDescriptor(miopenPoolingDescriptor_t *pooling) {
    MI_NEW(pooling);
    return miopenStatusSuccess;
}

miopenStatus_t miopenDestroyPoolingDescriptor(miopenPoolingDescriptor_t pooling) {
    free(pooling);
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetNdPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                            miopenPoolingMode_t mode, int axes, const int *window,
                                            const int *pads, const int *strides) {
    MI_REQUIRE(pooling);
    MI_REQUIRE(window);
    MI_REQUIRE(pads);
    MI_REQUIRE(strides);
    if (axes < 1 || axes > 3)
        return MI_BAD("pooling has 1 to 3 spatial axes, not %d", axes);
    if ((unsigned)mode > miopenPoolingAverageInclusive)
        return MI_BAD("%d is no miopenPoolingMode_t", mode);
    aw_pooling_desc desc = {.size = sizeof desc, .mode = (aw_pooling_mode)mode};
    for (int i = 0; i < axes; i++) {
        if (window[i] < 1 || pads[i] < 0 || strides[i] < 1)
            return MI_BAD(
                "axis %d has window %d, padding %d and stride %d; the least are 1, 0 and 1", i,
                window[i], pads[i], strides[i]);
        desc.window[i] = window[i];
        desc.stride[i] = strides[i];
        desc.pad_low[i] = desc.pad_high[i] = pads[i];
    }
    *pooling = (struct miopenPoolingDescriptor){desc, axes, miopenIndexUint8,
                                                axes == 3 ? miopenPoolingWorkspaceIndexImage
                                                          : miopenPoolingWorkspaceIndexMask};
    return miopenStatusSuccess;
}

miopenStatus_t miopenSet2dPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                            miopenPoolingMode_t mode, int window_h, int window_w,
                                            int pad_h, int pad_w, int stride_h, int stride_w) {
    return miopenSetNdPoolingDescriptor(pooling, mode, 2, (int[]){window_h, window_w},
                                        (int[]){pad_h, pad_w}, (int[]){stride_h, stride_w});
}

miopenStatus_t miopenGetNdPoolingDescriptor(miopenPoolingDescriptor_t pooling, int wanted_axes,
                                            miopenPoolingMode_t *mode, int *axes, int *window,
                                            int *pads, int *strides) {
    MI_REQUIRE(pooling);
    if (wanted_axes > pooling->axes)
        return MI_BAD("the pooling has %d spatial axes, not %d", pooling->axes, wanted_axes);
    if (mode)
        *mode = (miopenPoolingMode_t)pooling->desc.mode;
    if (axes)
        *axes = pooling->axes;
    MI_TRY(mi_narrow(window, pooling->desc.window, window ? wanted_axes : 0));
    MI_TRY(mi_narrow(pads, pooling->desc.pad_low, pads ? wanted_axes : 0));
    return mi_narrow(strides, pooling->desc.stride, strides ? wanted_axes : 0);
}

miopenStatus_t miopenGet2dPoolingDescriptor(miopenPoolingDescriptor_t pooling,
                                            miopenPoolingMode_t *mode, int *window_h, int *window_w,
                                            int *pad_h, int *pad_w, int *stride_h, int *stride_w) {
    int values[6] = {0};
    MI_TRY(miopenGetNdPoolingDescriptor(pooling, 2, mode, NULL, values, values + 2, values + 4));
    return mi_scatter((int *[]){window_h, window_w, pad_h, pad_w, stride_h, stride_w}, values, 6);
}

miopenStatus_t miopenSetPoolingIndexType(miopenPoolingDescriptor_t pooling,
                                         miopenIndexType_t type) {
    MI_REQUIRE(pooling);
    if ((unsigned)type > miopenIndexUint64)
        return MI_BAD("%d is no miopenIndexType_t", type);
    pooling->index_type = type;
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetPoolingIndexType(miopenPoolingDescriptor_t pooling,
                                         miopenIndexType_t *type) {
    MI_REQUIRE(pooling);
    MI_REQUIRE(type);
    *type = pooling->index_type;
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetPoolingWorkSpaceIndexMode(miopenPoolingDescriptor_t pooling,
                                                  miopenPoolingWorkspaceIndexMode_t mode) {
    MI_REQUIRE(pooling);
    if ((unsigned)mode > miopenPoolingWorkspaceIndexImage)
        return MI_BAD("%d is no miopenPoolingWorkspaceIndexMode_t", mode);
    pooling->index_mode = mode;
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetPoolingWorkSpaceIndexMode(miopenPoolingDescriptor_t pooling,
                                                  miopenPoolingWorkspaceIndexMode_t *mode) {
    MI_REQUIRE(pooling);
    MI_REQUIRE(mode);
    *mode = pooling->index_mode;
    return miopenStatusSuccess;
}

static miopenStatus_t check(miopenPoolingDescriptor_t pooling, miopenTensorDescriptor_t tensor,
                            const char *name) {
    MI_REQUIRE(pooling);
    MI_TRY(mi_tensor_check(tensor, name));
    if (!pooling->axes || tensor->desc.rank != pooling->axes + 2)
        return MI_BAD("%s has rank %d, but the pooling has %d spatial axes", name,
                      tensor->desc.rank, pooling->axes);
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetPoolingNdForwardOutputDim(miopenPoolingDescriptor_t pooling,
                                                  miopenTensorDescriptor_t x_desc, int rank,
                                                  int *sizes) {
    MI_REQUIRE(sizes);
    MI_TRY(check(pooling, x_desc, "x"));
    if (rank != x_desc->desc.rank)
        return MI_BAD("y has rank %d, not %d", x_desc->desc.rank, rank);
    aw_tensor_desc y = x_desc->desc;
    const aw_pooling_desc *desc = &pooling->desc;
    for (int i = 0; i < pooling->axes; i++) {
        int64_t slack = y.shape[i + 2] + 2 * desc->pad_low[i] - desc->window[i];
        if (slack < 0)
            return MI_BAD("along spatial axis %d, the window is longer than the padded x", i);
        y.shape[i + 2] = slack / desc->stride[i] + 1;
    }
    return mi_narrow(sizes, y.shape, rank);
}

miopenStatus_t miopenGetPoolingForwardOutputDim(miopenPoolingDescriptor_t pooling,
                                                miopenTensorDescriptor_t x_desc, int *n, int *c,
                                                int *h, int *w) {
    int sizes[4] = {0};
    MI_TRY(miopenGetPoolingNdForwardOutputDim(pooling, x_desc, 4, sizes));
    return mi_scatter((int *[]){n, c, h, w}, sizes, 4);
}

/* What the workspace holds: dense, and channels last if y is. Without a pooling, the widest kind.
 */
static miopenStatus_t describe_indices(miopenPoolingDescriptor_t pooling, const aw_tensor_desc *y,
                                       aw_tensor_desc *indices, size_t *bytes) {
    double window = 1;
    for (int i = 0; pooling && i < pooling->axes; i++)
        window *= (double)pooling->desc.window[i];
    MI_TRY_AW(aw_tensor_init(indices, sizeof *indices, pooling && window <= 128 ? AW_I8 : AW_I32,
                             y->rank, y->shape,
                             y->strides[1] == 1 ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST));
    return mi_translate(aw_tensor_bytes(indices, bytes));
}

miopenStatus_t miopenPoolingGetWorkSpaceSize(miopenTensorDescriptor_t y_desc, size_t *bytes) {
    aw_tensor_desc indices;
    MI_TRY(mi_tensor_check(y_desc, "y"));
    return describe_indices(NULL, &y_desc->desc, &indices, bytes);
}

miopenStatus_t miopenPoolingGetWorkSpaceSizeV2(miopenPoolingDescriptor_t pooling,
                                               miopenTensorDescriptor_t y_desc, size_t *bytes) {
    aw_tensor_desc indices;
    MI_REQUIRE(bytes);
    MI_TRY(check(pooling, y_desc, "y"));
    *bytes = 0;
    return pooling->desc.mode == AW_POOLING_MAX
               ? describe_indices(pooling, &y_desc->desc, &indices, bytes)
               : miopenStatusSuccess;
}

miopenStatus_t miopenPoolingForward(miopenHandle_t handle, miopenPoolingDescriptor_t pooling,
                                    const void *alpha, miopenTensorDescriptor_t x_desc,
                                    const void *x, const void *beta,
                                    miopenTensorDescriptor_t y_desc, void *y, bool for_backward,
                                    void *workspace, size_t workspace_bytes) {
    MI_TRY(check(pooling, x_desc, "x"));
    MI_TRY(check(pooling, y_desc, "y"));
    MI_TRY(mi_check_unscaled(alpha, beta, y_desc));
    aw_tensor_desc indices;
    size_t bytes = 0;
    if (for_backward && pooling->desc.mode == AW_POOLING_MAX)
        MI_TRY(describe_indices(pooling, &y_desc->desc, &indices, &bytes));
    if (bytes > (workspace ? workspace_bytes : 0))
        return MI_BAD("max pooling needs a workspace of %zu bytes for its backward pass", bytes);
    const aw_tensor_desc *tensors[] = {&x_desc->desc, &y_desc->desc, &indices};
    const void *data[] = {x, y, workspace};
    MI_QUEUE(handle, aw_pooling(handle->stream, AW_POOLING_FORWARD, &pooling->desc, tensors, data,
                                bytes ? 3 : 2));
    return miopenStatusSuccess;
}

miopenStatus_t miopenPoolingBackward(miopenHandle_t handle, miopenPoolingDescriptor_t pooling,
                                     const void *alpha, miopenTensorDescriptor_t y_desc,
                                     const void *y, miopenTensorDescriptor_t dy_desc,
                                     const void *dy, miopenTensorDescriptor_t x_desc, const void *x,
                                     const void *beta, miopenTensorDescriptor_t dx_desc, void *dx,
                                     void *workspace) {
    (void)y, (void)x_desc, (void)x;
    MI_TRY(check(pooling, dy_desc, "dy"));
    MI_TRY(check(pooling, dx_desc, "dx"));
    MI_TRY(mi_check_unscaled(alpha, beta, dx_desc));
    aw_tensor_desc indices;
    size_t bytes = 0;
    if (pooling->desc.mode == AW_POOLING_MAX) {
        MI_REQUIRE(workspace);
        MI_TRY(check(pooling, y_desc, "y"));
        MI_TRY(describe_indices(pooling, &y_desc->desc, &indices, &bytes));
    }
    const aw_tensor_desc *tensors[] = {&dx_desc->desc, &dy_desc->desc, &indices};
    const void *data[] = {dx, dy, workspace};
    MI_QUEUE(handle, aw_pooling(handle->stream, AW_POOLING_BACKWARD, &pooling->desc, tensors, data,
                                bytes ? 3 : 2));
    return miopenStatusSuccess;
}
