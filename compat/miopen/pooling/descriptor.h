#ifndef MI_POOLING_DESCRIPTOR_H
#define MI_POOLING_DESCRIPTOR_H

#include "tensor.h"

#include <anywave/pooling.h>
#include <miopen/pooling.h>

struct miopenPoolingDescriptor {
    aw_pooling_desc desc;
    int axes; /* 0 until it is set */
    miopenIndexType_t index_type;
    miopenPoolingWorkspaceIndexMode_t index_mode;
};

/* Checks that the descriptors are set, and that the tensor has the pooling's number of axes. */
miopenStatus_t mi_pooling_check(miopenPoolingDescriptor_t pooling, miopenTensorDescriptor_t tensor,
                                const char *name);

#endif
