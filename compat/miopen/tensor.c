#include "tensor.h"

#include <inttypes.h>
#include <limits.h>

miopenStatus_t mi_tensor_check(miopenTensorDescriptor_t tensor, const char *name) {
    if (!tensor || !tensor->desc.rank)
        return MI_BAD("the descriptor of %s %s", name, tensor ? "was never set" : "is NULL");
    return miopenStatusSuccess;
}

miopenStatus_t mi_narrow(int *to, const int64_t *from, int count) {
    for (int i = 0; i < count; i++) {
        if (from[i] > INT_MAX)
            return MI_BAD("%" PRId64 " does not fit the int that is to receive it", from[i]);
        to[i] = (int)from[i];
    }
    return miopenStatusSuccess;
}

miopenStatus_t mi_scatter(int *const *to, const int *from, int count) {
    for (int i = 0; i < count; i++) {
        if (!to[i])
            return MI_BAD("the place for a result is NULL");
        *to[i] = from[i];
    }
    return miopenStatusSuccess;
}

double mi_scalar(const void *scalar, miopenTensorDescriptor_t tensor, double usual) {
    if (!scalar)
        return usual;
    return tensor->type == miopenDouble ? *(const double *)scalar : *(const float *)scalar;
}

miopenStatus_t mi_check_unscaled(const void *alpha, const void *beta,
                                 miopenTensorDescriptor_t tensor) {
    if (mi_scalar(alpha, tensor, 1) != 1 || mi_scalar(beta, tensor, 0) != 0)
        return MI_FAIL(miopenStatusNotImplemented,
                       "only convolution takes an alpha other than 1 or a beta other than 0");
    return miopenStatusSuccess;
}

miopenStatus_t miopenCreateTensorDescriptor(miopenTensorDescriptor_t *tensor) {
    MI_NEW(tensor);
    (*tensor)->type = miopenFloat;
    return miopenStatusSuccess;
}

miopenStatus_t miopenDestroyTensorDescriptor(miopenTensorDescriptor_t tensor) {
    free(tensor);
    return miopenStatusSuccess;
}

static miopenStatus_t element_type(miopenDataType_t type, aw_dtype *dtype) {
    static const struct {
        miopenDataType_t theirs;
        aw_dtype ours;
    } types[] = {{miopenHalf, AW_F16}, {miopenFloat, AW_F32},     {miopenInt32, AW_I32},
                 {miopenInt8, AW_I8},  {miopenBFloat16, AW_BF16}, {miopenDouble, AW_F64}};
    for (size_t i = 0; i < sizeof types / sizeof *types; i++) {
        if (types[i].theirs == type) {
            *dtype = types[i].ours;
            return miopenStatusSuccess;
        }
    }
    if ((unsigned)type <= miopenInt64)
        return MI_FAIL(miopenStatusNotImplemented, "no operator takes the data type %d", type);
    return MI_BAD("%d is no miopenDataType_t", type);
}

static miopenStatus_t check_rank(int rank) {
    if (rank < 1 || rank > AW_MAX_RANK)
        return MI_BAD("a tensor has rank %d; it must be 1 to %d", rank, AW_MAX_RANK);
    return miopenStatusSuccess;
}

/* The layout counts only without strides. A failure leaves the descriptor as it was. */
static miopenStatus_t set(miopenTensorDescriptor_t tensor, miopenDataType_t type, int rank,
                          const int64_t *sizes, const int64_t *strides, aw_layout layout) {
    MI_REQUIRE(tensor);
    aw_dtype dtype = AW_F32;
    aw_tensor_desc desc;
    MI_TRY(element_type(type, &dtype));
    MI_TRY_AW(aw_tensor_init(&desc, sizeof desc, dtype, rank, sizes, layout));
    for (int i = 0; i < rank; i++) {
        if (strides)
            desc.strides[i] = strides[i];
        if (sizes[i] < 1 || desc.strides[i] < 0)
            return MI_BAD("axis %d has size %" PRId64 " and stride %" PRId64
                          "; a size must be positive, and a stride cannot be negative",
                          i, sizes[i], desc.strides[i]);
    }
    size_t bytes = 0;
    MI_TRY_AW(aw_tensor_bytes(&desc, &bytes));
    *tensor = (struct miopenTensorDescriptor){desc, type};
    return miopenStatusSuccess;
}

static miopenStatus_t set_from_ints(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                    int rank, const int *sizes, const int *strides,
                                    aw_layout layout) {
    MI_REQUIRE(sizes);
    MI_TRY(check_rank(rank));
    int64_t wide_sizes[AW_MAX_RANK], wide_strides[AW_MAX_RANK];
    for (int i = 0; i < rank; i++) {
        wide_sizes[i] = sizes[i];
        wide_strides[i] = strides ? strides[i] : 0;
    }
    return set(tensor, type, rank, wide_sizes, strides ? wide_strides : NULL, layout);
}

miopenStatus_t miopenSetTensorDescriptor(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                         int rank, const int *sizes, const int *strides) {
    return set_from_ints(tensor, type, rank, sizes, strides, AW_CHANNELS_FIRST);
}

miopenStatus_t miopenSetTensorDescriptorV2(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                           int rank, const size_t *sizes, const size_t *strides) {
    _Static_assert(sizeof(size_t) == sizeof(int64_t), "the arrays are read as they are");
    MI_REQUIRE(sizes);
    MI_TRY(check_rank(rank));
    return set(tensor, type, rank, (const int64_t *)sizes, (const int64_t *)strides,
               AW_CHANNELS_FIRST);
}

miopenStatus_t miopenSetNdTensorDescriptorWithLayout(miopenTensorDescriptor_t tensor,
                                                     miopenDataType_t type,
                                                     miopenTensorLayout_t layout, const int *sizes,
                                                     int rank) {
    bool last = layout == miopenTensorNHWC || layout == miopenTensorNDHWC;
    if ((unsigned)layout > miopenTensorNDHWC)
        return MI_BAD("%d is no miopenTensorLayout_t", layout);
    if (!last && layout != miopenTensorNCHW && layout != miopenTensorNCDHW)
        return MI_FAIL(miopenStatusNotImplemented, "the layout %d is not implemented; give strides",
                       layout);
    return set_from_ints(tensor, type, rank, sizes, NULL,
                         last ? AW_CHANNELS_LAST : AW_CHANNELS_FIRST);
}

miopenStatus_t miopenSet4dTensorDescriptor(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                           int n, int c, int h, int w) {
    return miopenSetTensorDescriptor(tensor, type, 4, (int[]){n, c, h, w}, NULL);
}

miopenStatus_t miopenSet4dTensorDescriptorEx(miopenTensorDescriptor_t tensor, miopenDataType_t type,
                                             int n, int c, int h, int w, int n_stride, int c_stride,
                                             int h_stride, int w_stride) {
    return miopenSetTensorDescriptor(tensor, type, 4, (int[]){n, c, h, w},
                                     (int[]){n_stride, c_stride, h_stride, w_stride});
}

miopenStatus_t miopenGetTensorDescriptorSize(miopenTensorDescriptor_t tensor, int *rank) {
    MI_REQUIRE(tensor);
    MI_REQUIRE(rank);
    *rank = tensor->desc.rank;
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetTensorDescriptor(miopenTensorDescriptor_t tensor, miopenDataType_t *type,
                                         int *sizes, int *strides) {
    MI_REQUIRE(tensor);
    if (type)
        *type = tensor->type;
    MI_TRY(mi_narrow(sizes, tensor->desc.shape, sizes ? tensor->desc.rank : 0));
    return mi_narrow(strides, tensor->desc.strides, strides ? tensor->desc.rank : 0);
}

miopenStatus_t miopenGet4dTensorDescriptor(miopenTensorDescriptor_t tensor, miopenDataType_t *type,
                                           int *n, int *c, int *h, int *w, int *n_stride,
                                           int *c_stride, int *h_stride, int *w_stride) {
    MI_REQUIRE(tensor);
    if (tensor->desc.rank != 4)
        return MI_BAD("the tensor has rank %d, not 4", tensor->desc.rank);
    int values[8] = {0};
    MI_TRY(miopenGetTensorDescriptor(tensor, type, values, values + 4));
    return mi_scatter((int *[]){n, c, h, w, n_stride, c_stride, h_stride, w_stride}, values, 8);
}

miopenStatus_t miopenGetTensorNumBytes(miopenTensorDescriptor_t tensor, size_t *bytes) {
    MI_TRY(mi_tensor_check(tensor, "the tensor"));
    return mi_translate(aw_tensor_bytes(&tensor->desc, bytes));
}
