/* Pooling's two passes, and the workspace between them. */
#include "handle.h"
#include "pooling/descriptor.h"
#include "pooling/windows.h"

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
    MI_TRY(mi_pooling_check(pooling, y_desc, "y"));
    *bytes = 0;
    return pooling->desc.mode == AW_POOLING_MAX
               ? describe_indices(pooling, &y_desc->desc, &indices, bytes)
               : miopenStatusSuccess;
}

static miopenStatus_t run(miopenHandle_t handle, aw_pooling_pass pass, const mi_windows *windows) {
    MI_TRY(mi_windows_check(windows));
    MI_QUEUE(handle, mi_windows_queue(handle->device, handle->stream, pass, windows));
    return miopenStatusSuccess;
}

miopenStatus_t miopenPoolingForward(miopenHandle_t handle, miopenPoolingDescriptor_t pooling,
                                    const void *alpha, miopenTensorDescriptor_t x_desc,
                                    const void *x, const void *beta,
                                    miopenTensorDescriptor_t y_desc, void *y, bool for_backward,
                                    void *workspace, size_t workspace_bytes) {
    MI_TRY(mi_pooling_check(pooling, x_desc, "x"));
    MI_TRY(mi_pooling_check(pooling, y_desc, "y"));
    MI_TRY(mi_check_unscaled(alpha, beta, y_desc));
    aw_tensor_desc indices = {0};
    size_t bytes = 0;
    if (for_backward && pooling->desc.mode == AW_POOLING_MAX)
        MI_TRY(describe_indices(pooling, &y_desc->desc, &indices, &bytes));
    if (bytes > (workspace ? workspace_bytes : 0))
        return MI_BAD("max pooling needs a workspace of %zu bytes for its backward pass", bytes);
    return run(handle, AW_POOLING_FORWARD,
               &(mi_windows){pooling->desc,
                             {x_desc->desc, y_desc->desc, indices},
                             {x, y, workspace},
                             bytes ? 3 : 2});
}

miopenStatus_t miopenPoolingBackward(miopenHandle_t handle, miopenPoolingDescriptor_t pooling,
                                     const void *alpha, miopenTensorDescriptor_t y_desc,
                                     const void *y, miopenTensorDescriptor_t dy_desc,
                                     const void *dy, miopenTensorDescriptor_t x_desc, const void *x,
                                     const void *beta, miopenTensorDescriptor_t dx_desc, void *dx,
                                     void *workspace) {
    (void)y, (void)x_desc, (void)x;
    MI_TRY(mi_pooling_check(pooling, dy_desc, "dy"));
    MI_TRY(mi_pooling_check(pooling, dx_desc, "dx"));
    MI_TRY(mi_check_unscaled(alpha, beta, dx_desc));
    aw_tensor_desc indices = {0};
    size_t bytes = 0;
    if (pooling->desc.mode == AW_POOLING_MAX) {
        MI_REQUIRE(workspace);
        MI_TRY(mi_pooling_check(pooling, y_desc, "y"));
        MI_TRY(describe_indices(pooling, &y_desc->desc, &indices, &bytes));
    }
    return run(handle, AW_POOLING_BACKWARD,
               &(mi_windows){pooling->desc,
                             {dx_desc->desc, dy_desc->desc, indices},
                             {dx, dy, workspace},
                             bytes ? 3 : 2});
}
