#include "base/tensor.h"

#include "base/arithmetic.h"
#include "base/text.h"

#include <inttypes.h>

#define LARGEST_TENSOR (INT64_C(1) << 58) /* elements */

aw_shape_text aw_shape(int rank, const int64_t *values) {
    aw_shape_text shape = {"["};
    for (int i = 0; i < rank; i++)
        aw_append(shape.text, sizeof shape.text, "%s%" PRId64, i ? ", " : "", values[i]);
    aw_append(shape.text, sizeof shape.text, "]");
    return shape;
}

static aw_status check_rank(int32_t rank, const char *name) {
    if (rank < 0 || rank > AW_MAX_RANK)
        return AW_FAIL(AW_INVALID, "%s has rank %d; it must be 0 to %d", name, rank, AW_MAX_RANK);
    return AW_OK;
}

static aw_status check_shape(const aw_tensor_desc *tensor, const char *name) {
    if (!aw_dtype_size(tensor->dtype))
        return AW_FAIL(AW_INVALID, "%s has dtype %d, which is no aw_dtype", name, tensor->dtype);
    AW_TRY(check_rank(tensor->rank, name));
    int64_t elements = 1;
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] < 0)
            return AW_FAIL(AW_INVALID, "%s has shape %s; sizes cannot be negative", name,
                           aw_shape(tensor->rank, tensor->shape).text);
        if (__builtin_mul_overflow(elements, aw_max(tensor->shape[i], 1), &elements) ||
            elements > LARGEST_TENSOR)
            return AW_FAIL(AW_INVALID, "%s has shape %s, more than 2^58 elements", name,
                           aw_shape(tensor->rank, tensor->shape).text);
    }
    return AW_OK;
}

static bool strides_fit(const aw_tensor_desc *tensor) {
    int64_t reach = 0;
    for (int i = 0; i < tensor->rank; i++)
        if (tensor->shape[i] > 1 &&
            (tensor->strides[i] == INT64_MIN ||
             !aw_add_product(&reach, tensor->shape[i] - 1, aw_abs(tensor->strides[i]))))
            return false;
    return reach <= LARGEST_TENSOR;
}

aw_status aw_tensor_read(aw_tensor_desc *tensor, const aw_tensor_desc *given, const char *name) {
    AW_TRY(aw_desc_read(tensor, sizeof *tensor, given, name));
    AW_TRY(check_shape(tensor, name));
    if (!strides_fit(tensor))
        return AW_FAIL(AW_INVALID, "%s has shape %s and strides %s, which span over 2^58 elements",
                       name, aw_shape(tensor->rank, tensor->shape).text,
                       aw_shape(tensor->rank, tensor->strides).text);
    size_t alignment = tensor->alignment ? tensor->alignment : AW_VECTOR_BYTES;
    if ((alignment & (alignment - 1)) || alignment < aw_dtype_size(tensor->dtype))
        return AW_FAIL(AW_INVALID,
                       "%s has alignment %zu; %s needs a power of two that is at least %zu", name,
                       alignment, aw_dtype_name(tensor->dtype), aw_dtype_size(tensor->dtype));
    tensor->alignment = alignment < AW_VECTOR_BYTES ? alignment : AW_VECTOR_BYTES;
    return AW_OK;
}

int64_t aw_tensor_elements(const aw_tensor_desc *tensor) {
    int64_t elements = 1;
    for (int i = 0; i < tensor->rank; i++)
        elements *= tensor->shape[i];
    return elements;
}

void aw_tensor_span(const aw_tensor_desc *tensor, int64_t *begin, int64_t *end) {
    *begin = 0;
    *end = aw_tensor_elements(tensor) ? 1 : 0;
    for (int i = 0; i < tensor->rank && *end; i++) {
        int64_t reach = (tensor->shape[i] - 1) * tensor->strides[i];
        *(reach < 0 ? begin : end) += reach;
    }
}

aw_status aw_tensor_check_writable(const aw_tensor_desc *tensor, const char *name) {
    if (!aw_tensor_elements(tensor))
        return AW_OK;
    /* Each axis must step over everything that the axes with smaller strides reach. */
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->shape[i] == 1)
            continue;
        int64_t inner = 0;
        for (int j = 0; j < tensor->rank; j++)
            if (j != i && tensor->strides[j] > 0 && tensor->strides[j] <= tensor->strides[i])
                inner += (tensor->shape[j] - 1) * tensor->strides[j];
        if (tensor->strides[i] <= inner)
            return AW_FAIL(AW_INVALID,
                           "the output %s has shape %s and strides %s; an output's strides must be "
                           "positive and keep its elements apart",
                           name, aw_shape(tensor->rank, tensor->shape).text,
                           aw_shape(tensor->rank, tensor->strides).text);
    }
    return AW_OK;
}

bool aw_tensor_has_layout(const aw_tensor_desc *tensor, aw_layout layout) {
    aw_tensor_desc dense;
    bool same = aw_tensor_init(&dense, sizeof dense, tensor->dtype, tensor->rank, tensor->shape,
                               layout) == AW_OK;
    for (int i = 0; i < tensor->rank && same; i++)
        same = tensor->shape[i] <= 1 || tensor->strides[i] == dense.strides[i];
    return same;
}

size_t aw_address_alignment(const void *address) {
    uintptr_t bits = (uintptr_t)address | AW_VECTOR_BYTES;
    return bits & (~bits + 1);
}

aw_status aw_tensor_init(aw_tensor_desc *desc, size_t desc_size, aw_dtype dtype, int32_t rank,
                         const int64_t *shape, aw_layout layout) {
    AW_REQUIRE(desc);
    AW_TRY(check_rank(rank, "the tensor"));
    if (rank)
        AW_REQUIRE(shape);
    if (layout != AW_CHANNELS_FIRST && layout != AW_CHANNELS_LAST)
        return AW_FAIL(AW_INVALID, "layout is %d, which is no aw_layout", layout);
    aw_tensor_desc tensor = {.dtype = dtype, .rank = rank};
    for (int i = 0; i < rank; i++)
        tensor.shape[i] = shape[i];
    AW_TRY(check_shape(&tensor, "the tensor"));

    bool channels_last = layout == AW_CHANNELS_LAST && rank > 2;
    int64_t stride = channels_last ? aw_max(shape[1], 1) : 1;
    for (int i = rank - 1; i >= 0; i--) {
        if (channels_last && i == 1) {
            tensor.strides[i] = 1;
            continue;
        }
        tensor.strides[i] = stride;
        stride *= aw_max(shape[i], 1);
    }
    desc->size = desc_size;
    return aw_desc_write(desc, &tensor, sizeof tensor, "desc");
}

aw_status aw_tensor_bytes(const aw_tensor_desc *desc, size_t *bytes) {
    AW_REQUIRE(bytes);
    aw_tensor_desc tensor;
    AW_TRY(aw_tensor_read(&tensor, desc, "desc"));
    int64_t begin = 0, end = 0;
    aw_tensor_span(&tensor, &begin, &end);
    *bytes = (size_t)(end - begin) * aw_dtype_size(tensor.dtype);
    return AW_OK;
}
