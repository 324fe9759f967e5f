#include "tensor.h"

void tensor_take(torch_tensor *handle, tensor *taken) {
    bool defined = false;
    *taken = (tensor){handle};
    if (torch.is_defined(handle, &defined) || !defined)
        return;
    torch.device_type(handle, &taken->place.type);
    torch.device_index(handle, &taken->place.index);
    torch.dtype(handle, &taken->dtype);
    torch.dim(handle, &taken->rank);
    if (torch.sizes(handle, &taken->sizes) || torch.strides(handle, &taken->strides) ||
        torch.data(handle, &taken->data))
        taken->rank = 0;
    if (taken->place.type == TORCH_CPU)
        taken->place.index = -1;
}

void tensor_release(tensor *held) {
    if (held->handle)
        torch.tensor_delete(held->handle);
    held->handle = NULL;
}

bool tensor_new(place where, int32_t dtype, const aw_tensor_desc *shape, tensor *fresh) {
    *fresh = (tensor){.place = where, .dtype = dtype};
    return !torch.empty(shape->rank, shape->shape, shape->strides, dtype, where.type, where.index,
                        &fresh->handle) &&
           !torch.data(fresh->handle, &fresh->data);
}

size_t tensor_alignment(const tensor *given) {
    uintptr_t bits = (given->place.type == TORCH_CPU ? 0 : (uintptr_t)given->data) | FULL_ALIGNMENT;
    return bits & -bits;
}

static bool floating_type(int32_t theirs, aw_dtype *ours) {
    *ours = theirs == TORCH_F16    ? AW_F16
            : theirs == TORCH_BF16 ? AW_BF16
            : theirs == TORCH_F64  ? AW_F64
                                   : AW_F32;
    return *ours != AW_F32 || theirs == TORCH_F32;
}

const char *tensor_describe(const tensor *given, const tensor *first, aw_tensor_desc *desc) {
    *desc = (aw_tensor_desc){sizeof *desc, .alignment = tensor_alignment(given)};
    if (given->rank < 1 || given->rank > AW_MAX_RANK)
        return "a tensor has no axes, or too many";
    if (given->place.type != first->place.type || given->place.index != first->place.index)
        return "the tensors are on different devices";
    if (given->dtype != first->dtype)
        return "the tensors have different types";
    if (!floating_type(given->dtype, &desc->dtype))
        return "the type is not float16, bfloat16, float32 or float64";
    desc->rank = (int32_t)given->rank;
    for (int axis = 0; axis < desc->rank; axis++) {
        desc->shape[axis] = given->sizes[axis];
        desc->strides[axis] = given->strides[axis];
        if (!desc->shape[axis])
            return "a tensor is empty";
    }
    return NULL;
}

aw_tensor_desc desc_dense(const aw_tensor_desc *like, aw_layout layout) {
    aw_tensor_desc dense = {0};
    aw_tensor_init(&dense, sizeof dense, like->dtype, like->rank, like->shape, layout);
    return dense;
}

bool desc_is_dense(const aw_tensor_desc *desc, aw_layout layout) {
    aw_tensor_desc dense = desc_dense(desc, layout);
    for (int axis = 0; axis < desc->rank; axis++)
        if (desc->shape[axis] > 1 && desc->strides[axis] != dense.strides[axis])
            return false;
    return true;
}
