#include "pooling/windows.h"

#include <anywave/elementwise.h>
#include <anywave/pool.h>

#include <float.h>
#include <inttypes.h>

enum { X = AW_POOLING_X, Y = AW_POOLING_Y };

miopenStatus_t mi_windows_check(const mi_windows *windows) {
    if (!windows->data[X] || !windows->data[Y])
        return MI_BAD("the address of x, of y or of a gradient is NULL");
    const aw_pooling_desc *desc = &windows->desc;
    for (int axis = 0, i = -2; axis < windows->tensors[X].rank; axis++, i++) {
        int64_t size = windows->tensors[X].shape[axis];
        if (i >= 0) {
            int64_t slack = size + 2 * desc->pad_low[i] - desc->window[i];
            size = slack < 0 ? 0 : slack / desc->stride[i] + 1;
        }
        if (windows->tensors[Y].shape[axis] != size)
            return MI_BAD("axis %d of y has size %" PRId64 "; this pooling gives %" PRId64, axis,
                          windows->tensors[Y].shape[axis], size);
    }
    return miopenStatusSuccess;
}

static int64_t at_least_0(int64_t value) {
    return value > 0 ? value : 0;
}

static void narrow(mi_windows *windows, int operand, int axis, int64_t first, int64_t count) {
    aw_tensor_desc *tensor = &windows->tensors[operand];
    size_t skipped = (size_t)(first * tensor->strides[axis]) * aw_dtype_size(tensor->dtype);
    windows->data[operand] = (const char *)windows->data[operand] + skipped;
    tensor->shape[axis] = count;
}

/* Keeps the windows that touch x along spatial axis i, and says whether there are any. */
static bool crop(mi_windows *windows, int i) {
    aw_pooling_desc *desc = &windows->desc;
    int64_t window = desc->window[i], stride = desc->stride[i], pad = desc->pad_low[i];
    int64_t size = windows->tensors[X].shape[i + 2], outputs = windows->tensors[Y].shape[i + 2];
    int64_t first = pad < window ? 0 : (pad - window) / stride + 1;
    int64_t last = (size - 1 + pad) / stride < outputs ? (size - 1 + pad) / stride : outputs - 1;
    if (first > last)
        return false;
    int64_t start = first * stride - pad;
    desc->pad_low[i] = at_least_0(-start);
    desc->pad_high[i] = at_least_0(last * stride - pad + window - size);
    narrow(windows, X, i + 2, at_least_0(start), size - at_least_0(start));
    for (int operand = Y; operand < windows->count; operand++)
        narrow(windows, operand, i + 2, first, last - first + 1);
    return true;
}

/* As one zero, stretched over the tensor and shifted. */
static aw_status fill(aw_device *device, aw_stream *stream, const aw_tensor_desc *tensor,
                      const void *data, double value) {
    aw_tensor_desc single = {sizeof single, AW_F32, tensor->rank, {1, 1, 1, 1, 1}};
    const aw_elementwise_desc shift = {.size = sizeof shift, .shift = value};
    aw_pool *pool = NULL;
    void *zero = NULL;
    aw_status status = aw_device_pool(device, &pool);
    if (status == AW_OK)
        status = aw_pool_alloc(pool, stream, sizeof(float), &zero);
    if (status != AW_OK)
        return status;
    status = aw_fill(stream, zero, 0, sizeof(float));
    if (status == AW_OK)
        status = aw_elementwise(stream, &shift, (const aw_tensor_desc *[]){&single, tensor},
                                (const void *[]){zero, data}, 2);
    aw_status freed = aw_pool_free(pool, stream, zero);
    return status == AW_OK ? freed : status;
}

static double lowest(aw_dtype dtype) {
    return dtype == AW_F16 ? -65504 : dtype == AW_BF16 ? -0x1.fep127 : -FLT_MAX;
}

aw_status mi_windows_queue(aw_device *device, aw_stream *stream, aw_pooling_pass pass,
                           const mi_windows *windows) {
    mi_windows kept = *windows;
    bool cropped = false, any = true;
    for (int i = 0; i + 2 < windows->tensors[X].rank && any; i++) {
        if (windows->desc.pad_low[i] >= windows->desc.window[i]) {
            cropped = true;
            any = crop(&kept, i);
        }
    }
    aw_status status = AW_OK;
    if (cropped) {
        int output = pass == AW_POOLING_FORWARD ? Y : X;
        const aw_tensor_desc *tensor = &windows->tensors[output];
        bool maximum = output == Y && windows->desc.mode == AW_POOLING_MAX;
        status = fill(device, stream, tensor, windows->data[output],
                      maximum ? lowest(tensor->dtype) : 0);
    }
    if (status != AW_OK || !any)
        return status;
    const aw_tensor_desc *tensors[] = {&kept.tensors[0], &kept.tensors[1], &kept.tensors[2]};
    return aw_pooling(stream, pass, &kept.desc, tensors, kept.data, kept.count);
}
