/* Tensor descriptors, and the scalars that go with them. */
#ifndef MI_TENSOR_H
#define MI_TENSOR_H

#include "status.h"

#include <miopen/tensor.h>

struct miopenTensorDescriptor {
    aw_tensor_desc desc; /* of rank 0 until it is set */
    miopenDataType_t type;
};

/* Fails for a descriptor that is NULL or was never set. */
miopenStatus_t mi_tensor_check(miopenTensorDescriptor_t tensor, const char *name);

/* Copies numbers into a caller's ints, and fails if one does not fit. */
miopenStatus_t mi_narrow(int *to, const int64_t *from, int count);

/* Gives each of `count` callers' ints a value. */
miopenStatus_t mi_scatter(int *const *to, const int *from, int count);

/* The alpha or beta that goes with a tensor; NULL means `usual`. */
double mi_scalar(const void *scalar, miopenTensorDescriptor_t tensor, double usual);

/* Fails unless alpha is 1 and beta is 0. */
miopenStatus_t mi_check_unscaled(const void *alpha, const void *beta,
                                 miopenTensorDescriptor_t tensor);

#endif
