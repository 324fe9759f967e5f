/* PyTorch's tensors, and their descriptors. */
#ifndef AW_TORCH_TENSOR_H
#define AW_TORCH_TENSOR_H

#include "abi.h"

#include <anywave/core.h>

enum { FULL_ALIGNMENT = 16 };

typedef struct place {
    int32_t type, index;
} place;

/* A reference to a tensor, and what was read from it. An absent tensor is all zeros. */
typedef struct tensor {
    torch_tensor *handle;
    place place;
    int32_t dtype;
    int64_t rank;
    const int64_t *sizes, *strides;
    const void *data;
} tensor;

/* Takes over a handle. An undefined tensor keeps only that. */
void tensor_take(torch_tensor *handle, tensor *taken);
void tensor_release(tensor *held);

/* From PyTorch's allocator; false if that has no room. `shape` gives sizes and strides. */
bool tensor_new(place where, int32_t dtype, const aw_tensor_desc *shape, tensor *fresh);

/* The largest power of two, up to FULL_ALIGNMENT, that matters of the tensor's address. */
size_t tensor_alignment(const tensor *given);

/* Gives why the library cannot take the tensor beside `first`, or NULL. */
const char *tensor_describe(const tensor *given, const tensor *first, aw_tensor_desc *desc);

/* A dense tensor of the same type and shape. */
aw_tensor_desc desc_dense(const aw_tensor_desc *like, aw_layout layout);
bool desc_is_dense(const aw_tensor_desc *desc, aw_layout layout);

#endif
