#include "pooling/descriptor.h"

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

miopenStatus_t mi_pooling_check(miopenPoolingDescriptor_t pooling, miopenTensorDescriptor_t tensor,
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
    MI_TRY(mi_pooling_check(pooling, x_desc, "x"));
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
