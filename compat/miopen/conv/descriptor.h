#ifndef MI_CONV_DESCRIPTOR_H
#define MI_CONV_DESCRIPTOR_H

#include "tensor.h"

#include <anywave/conv.h>
#include <miopen/convolution.h>

struct miopenConvolutionDescriptor {
    aw_conv_desc desc;
    int axes;
    miopenConvolutionFindMode_t find_mode; /* 0 until it is set */
    int attributes[MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE + 1];
};

/* Checks that the descriptors are set, and that x has the convolution's number of axes. */
miopenStatus_t mi_conv_check(miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t x,
                             miopenTensorDescriptor_t w);

/* The descriptor's find mode, or else the setting's. */
miopenStatus_t mi_conv_find_mode(miopenConvolutionDescriptor_t conv, aw_find_mode *mode);

#endif
