#include "conv/descriptor.h"

#include <anywave/settings.h>

#include <string.h>

miopenStatus_t miopenCreateConvolutionDescriptor(miopenConvolutionDescriptor_t *conv) {
    MI_NEW(conv);
    return miopenInitConvolutionDescriptor(*conv, miopenConvolution, 0, 0, 1, 1, 1, 1);
}

miopenStatus_t miopenDestroyConvolutionDescriptor(miopenConvolutionDescriptor_t conv) {
    free(conv);
    return miopenStatusSuccess;
}

/* As in MIOpen, this also resets the groups, the output padding, the attributes and the find mode.
 */
miopenStatus_t miopenInitConvolutionNdDescriptor(miopenConvolutionDescriptor_t conv, int axes,
                                                 const int *pads, const int *strides,
                                                 const int *dilations,
                                                 miopenConvolutionMode_t mode) {
    MI_REQUIRE(conv);
    MI_REQUIRE(pads);
    MI_REQUIRE(strides);
    MI_REQUIRE(dilations);
    if (axes < 1 || axes > 3)
        return MI_BAD("a convolution has 1 to 3 spatial axes, not %d", axes);
    if ((unsigned)mode > miopenDepthwise)
        return MI_BAD("%d is no miopenConvolutionMode_t", mode);
    for (int i = 0; i < axes; i++)
        if (pads[i] < 0 || strides[i] < 1 || dilations[i] < 1)
            return MI_BAD(
                "axis %d has padding %d, stride %d and dilation %d; the least are 0, 1 and 1", i,
                pads[i], strides[i], dilations[i]);

    memset(conv, 0, sizeof *conv); /* its gaps too, since it is compared as bytes */
    conv->axes = axes;
    conv->attributes[MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL] = -1;
    conv->attributes[MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE] = miopenMathPedantic;
    conv->desc.size = sizeof conv->desc;
    conv->desc.groups = 1;
    conv->desc.transposed = mode == miopenTranspose;
    for (int i = 0; i < axes; i++) {
        conv->desc.pad_low[i] = conv->desc.pad_high[i] = pads[i];
        conv->desc.stride[i] = strides[i];
        conv->desc.dilation[i] = dilations[i];
    }
    return miopenStatusSuccess;
}

miopenStatus_t miopenInitConvolutionDescriptor(miopenConvolutionDescriptor_t conv,
                                               miopenConvolutionMode_t mode, int pad_h, int pad_w,
                                               int stride_h, int stride_w, int dilation_h,
                                               int dilation_w) {
    return miopenInitConvolutionNdDescriptor(conv, 2, (int[]){pad_h, pad_w},
                                             (int[]){stride_h, stride_w},
                                             (int[]){dilation_h, dilation_w}, mode);
}

miopenStatus_t miopenGetConvolutionNdDescriptor(miopenConvolutionDescriptor_t conv, int wanted_axes,
                                                int *axes, int *pads, int *strides, int *dilations,
                                                miopenConvolutionMode_t *mode) {
    MI_REQUIRE(conv);
    MI_REQUIRE(pads);
    MI_REQUIRE(strides);
    MI_REQUIRE(dilations);
    if (wanted_axes > conv->axes)
        return MI_BAD("the convolution has %d spatial axes, not %d", conv->axes, wanted_axes);
    if (axes)
        *axes = conv->axes;
    if (mode)
        *mode = conv->desc.transposed ? miopenTranspose : miopenConvolution;
    MI_TRY(mi_narrow(pads, conv->desc.pad_low, wanted_axes));
    MI_TRY(mi_narrow(strides, conv->desc.stride, wanted_axes));
    return mi_narrow(dilations, conv->desc.dilation, wanted_axes);
}

miopenStatus_t miopenGetConvolutionDescriptor(miopenConvolutionDescriptor_t conv,
                                              miopenConvolutionMode_t *mode, int *pad_h, int *pad_w,
                                              int *stride_h, int *stride_w, int *dilation_h,
                                              int *dilation_w) {
    int values[6] = {0};
    MI_TRY(miopenGetConvolutionNdDescriptor(conv, 2, NULL, values, values + 2, values + 4, mode));
    return mi_scatter((int *[]){pad_h, pad_w, stride_h, stride_w, dilation_h, dilation_w}, values,
                      6);
}

miopenStatus_t miopenGetConvolutionSpatialDim(miopenConvolutionDescriptor_t conv, int *axes) {
    MI_REQUIRE(conv);
    return mi_scatter(&axes, &conv->axes, 1);
}

miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t conv, int groups) {
    MI_REQUIRE(conv);
    if (groups < 1)
        return MI_BAD("the number of groups is %d; it must be positive", groups);
    conv->desc.groups = groups;
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetConvolutionGroupCount(miopenConvolutionDescriptor_t conv, int *groups) {
    MI_REQUIRE(conv);
    MI_REQUIRE(groups);
    return mi_narrow(groups, &conv->desc.groups, 1);
}

miopenStatus_t miopenSetTransposeConvNdOutputPadding(miopenConvolutionDescriptor_t conv, int axes,
                                                     const int *pads) {
    MI_REQUIRE(conv);
    MI_REQUIRE(pads);
    if (axes != conv->axes)
        return MI_BAD("the convolution has %d spatial axes, not %d", conv->axes, axes);
    for (int i = 0; i < axes && conv->desc.transposed; i++)
        conv->desc.output_padding[i] = pads[i];
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetTransposeConvOutputPadding(miopenConvolutionDescriptor_t conv, int pad_h,
                                                   int pad_w) {
    return miopenSetTransposeConvNdOutputPadding(conv, 2, (int[]){pad_h, pad_w});
}

static miopenStatus_t check_attribute(miopenConvolutionAttrib_t attribute) {
    if ((unsigned)attribute > MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE)
        return MI_BAD("%d is no miopenConvolutionAttrib_t", attribute);
    return miopenStatusSuccess;
}

miopenStatus_t miopenSetConvolutionAttribute(miopenConvolutionDescriptor_t conv,
                                             miopenConvolutionAttrib_t attribute, int value) {
    MI_REQUIRE(conv);
    MI_TRY(check_attribute(attribute));
    int least = attribute == MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL ? -1 : 0;
    if (value < least || value > 1)
        return MI_BAD("the attribute %d takes %d to 1, not %d", attribute, least, value);
    conv->attributes[attribute] = value;
    conv->desc.allow_tf32 =
        conv->attributes[MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE] == miopenMathDefault;
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetConvolutionAttribute(miopenConvolutionDescriptor_t conv,
                                             miopenConvolutionAttrib_t attribute, int *value) {
    MI_REQUIRE(conv);
    MI_TRY(check_attribute(attribute));
    return mi_scatter(&value, &conv->attributes[attribute], 1);
}

miopenStatus_t miopenSetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                            miopenConvolutionFindMode_t mode) {
    MI_REQUIRE(conv);
    if (mode < miopenConvolutionFindModeNormal || mode > miopenConvolutionFindModeTrustVerifyFull)
        return MI_BAD("%d is no miopenConvolutionFindMode_t", mode);
    conv->find_mode = mode;
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                            miopenConvolutionFindMode_t *mode) {
    MI_REQUIRE(conv);
    MI_REQUIRE(mode);
    *mode = conv->find_mode;
    if (*mode)
        return miopenStatusSuccess;
    aw_setting_info setting = {.size = sizeof setting};
    MI_TRY_AW(aw_setting_describe("find_mode", &setting));
    *mode = !strcmp(setting.value, "normal") ? miopenConvolutionFindModeNormal
            : !strcmp(setting.value, "fast") ? miopenConvolutionFindModeFast
                                             : miopenConvolutionFindModeHybrid;
    return miopenStatusSuccess;
}

miopenStatus_t mi_conv_find_mode(miopenConvolutionDescriptor_t conv, aw_find_mode *mode) {
    miopenConvolutionFindMode_t theirs = miopenConvolutionFindModeFast;
    MI_TRY(miopenGetConvolutionFindMode(conv, &theirs));
    *mode = theirs < miopenConvolutionFindModeHybrid ? (aw_find_mode)theirs : AW_FIND_HYBRID;
    return miopenStatusSuccess;
}

miopenStatus_t mi_conv_check(miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t x,
                             miopenTensorDescriptor_t w) {
    MI_REQUIRE(conv);
    MI_TRY(mi_tensor_check(x, "x"));
    MI_TRY(mi_tensor_check(w, "w"));
    if (x->desc.rank != conv->axes + 2)
        return MI_BAD("x has rank %d, but the convolution has %d spatial axes", x->desc.rank,
                      conv->axes);
    return miopenStatusSuccess;
}

miopenStatus_t miopenGetConvolutionNdForwardOutputDim(miopenConvolutionDescriptor_t conv,
                                                      miopenTensorDescriptor_t x_desc,
                                                      miopenTensorDescriptor_t w_desc, int *rank,
                                                      int *sizes) {
    MI_REQUIRE(rank);
    MI_REQUIRE(sizes);
    MI_TRY(mi_conv_check(conv, x_desc, w_desc));
    aw_tensor_desc y = {.size = sizeof y};
    MI_TRY_AW(aw_conv_output(&conv->desc, &x_desc->desc, &w_desc->desc, &y));
    *rank = y.rank;
    return mi_narrow(sizes, y.shape, y.rank);
}

miopenStatus_t miopenGetConvolutionForwardOutputDim(miopenConvolutionDescriptor_t conv,
                                                    miopenTensorDescriptor_t x_desc,
                                                    miopenTensorDescriptor_t w_desc, int *n, int *c,
                                                    int *h, int *w) {
    int rank = 0, sizes[AW_MAX_RANK] = {0};
    MI_TRY(miopenGetConvolutionNdForwardOutputDim(conv, x_desc, w_desc, &rank, sizes));
    if (rank != 4)
        return MI_BAD("y has rank %d, not 4", rank);
    return mi_scatter((int *[]){n, c, h, w}, sizes, 4);
}
