/* Convolution: its descriptor, and three ways to choose a solver for each of its three passes. */
#ifndef AW_MIOPEN_CONVOLUTION_H
#define AW_MIOPEN_CONVOLUTION_H

#include <miopen/tensor.h>

typedef struct miopenConvolutionDescriptor *miopenConvolutionDescriptor_t;

/* The last two mean the first: groups come from miopenSetConvolutionGroupCount alone. */
typedef enum {
    miopenConvolution = 0,
    miopenTranspose = 1,
    miopenGroupConv = 2,
    miopenDepthwise = 3,
} miopenConvolutionMode_t;

typedef enum {
    MIOPEN_CONVOLUTION_ATTRIB_FP16_ALT_IMPL = 0,
    MIOPEN_CONVOLUTION_ATTRIB_DETERMINISTIC = 1, /* every solver is */
    MIOPEN_CONVOLUTION_ATTRIB_FP8_ROUNDING_MODE = 2,
    MIOPEN_CONVOLUTION_ATTRIB_MATH_TYPE = 3, /* the only one with an effect */
} miopenConvolutionAttrib_t;

typedef enum {
    miopenMathDefault = 0,  /* allows TF32 */
    miopenMathPedantic = 1, /* what a new descriptor has */
} miopenMathType_t;

/* All after the second are anywave's hybrid mode. */
typedef enum {
    miopenConvolutionFindModeNormal = 1,
    miopenConvolutionFindModeFast = 2,
    miopenConvolutionFindModeHybrid = 3,
    miopenConvolutionFindModeDynamicHybrid = 5,
    miopenConvolutionFindModeTrustVerify = 6,
    miopenConvolutionFindModeTrustVerifyFull = 7,
    miopenConvolutionFindModeDefault = 5,
} miopenConvolutionFindMode_t;

MIOPEN_API miopenStatus_t miopenCreateConvolutionDescriptor(miopenConvolutionDescriptor_t *conv);
MIOPEN_API miopenStatus_t miopenDestroyConvolutionDescriptor(miopenConvolutionDescriptor_t conv);
MIOPEN_API miopenStatus_t miopenInitConvolutionDescriptor(miopenConvolutionDescriptor_t conv,
                                                          miopenConvolutionMode_t mode, int pad_h,
                                                          int pad_w, int stride_h, int stride_w,
                                                          int dilation_h, int dilation_w);
MIOPEN_API miopenStatus_t miopenInitConvolutionNdDescriptor(miopenConvolutionDescriptor_t conv,
                                                            int axes, const int *pads,
                                                            const int *strides,
                                                            const int *dilations,
                                                            miopenConvolutionMode_t mode);
MIOPEN_API miopenStatus_t miopenSetConvolutionGroupCount(miopenConvolutionDescriptor_t conv,
                                                         int groups);
MIOPEN_API miopenStatus_t miopenSetTransposeConvOutputPadding(miopenConvolutionDescriptor_t conv,
                                                              int pad_h, int pad_w);
MIOPEN_API miopenStatus_t miopenSetTransposeConvNdOutputPadding(miopenConvolutionDescriptor_t conv,
                                                                int axes, const int *pads);
MIOPEN_API miopenStatus_t miopenSetConvolutionAttribute(miopenConvolutionDescriptor_t conv,
                                                        miopenConvolutionAttrib_t attribute,
                                                        int value);
MIOPEN_API miopenStatus_t miopenSetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                                       miopenConvolutionFindMode_t mode);

MIOPEN_API miopenStatus_t miopenGetConvolutionDescriptor(miopenConvolutionDescriptor_t conv,
                                                         miopenConvolutionMode_t *mode, int *pad_h,
                                                         int *pad_w, int *stride_h, int *stride_w,
                                                         int *dilation_h, int *dilation_w);
MIOPEN_API miopenStatus_t miopenGetConvolutionNdDescriptor(miopenConvolutionDescriptor_t conv,
                                                           int wanted_axes, int *axes, int *pads,
                                                           int *strides, int *dilations,
                                                           miopenConvolutionMode_t *mode);
MIOPEN_API miopenStatus_t miopenGetConvolutionSpatialDim(miopenConvolutionDescriptor_t conv,
                                                         int *axes);
MIOPEN_API miopenStatus_t miopenGetConvolutionGroupCount(miopenConvolutionDescriptor_t conv,
                                                         int *groups);
MIOPEN_API miopenStatus_t miopenGetConvolutionAttribute(miopenConvolutionDescriptor_t conv,
                                                        miopenConvolutionAttrib_t attribute,
                                                        int *value);
MIOPEN_API miopenStatus_t miopenGetConvolutionFindMode(miopenConvolutionDescriptor_t conv,
                                                       miopenConvolutionFindMode_t *mode);

MIOPEN_API miopenStatus_t miopenGetConvolutionForwardOutputDim(miopenConvolutionDescriptor_t conv,
                                                               miopenTensorDescriptor_t x_desc,
                                                               miopenTensorDescriptor_t w_desc,
                                                               int *n, int *c, int *h, int *w);
MIOPEN_API miopenStatus_t miopenGetConvolutionNdForwardOutputDim(miopenConvolutionDescriptor_t conv,
                                                                 miopenTensorDescriptor_t x_desc,
                                                                 miopenTensorDescriptor_t w_desc,
                                                                 int *rank, int *sizes);

/* Families of solvers. The four types agree in their numbers. */
typedef enum {
    miopenConvolutionAlgoGEMM = 0,
    miopenConvolutionAlgoDirect = 1,
    miopenConvolutionAlgoFFT = 2,
    miopenConvolutionAlgoWinograd = 3,
    miopenConvolutionAlgoImplicitGEMM = 5,
} miopenConvAlgorithm_t;

typedef enum {
    miopenConvolutionFwdAlgoGEMM = 0,
    miopenConvolutionFwdAlgoDirect = 1,
    miopenConvolutionFwdAlgoFFT = 2,
    miopenConvolutionFwdAlgoWinograd = 3,
    miopenConvolutionFwdAlgoImplicitGEMM = 5,
} miopenConvFwdAlgorithm_t;

typedef enum {
    miopenConvolutionBwdDataAlgoGEMM = 0,
    miopenConvolutionBwdDataAlgoDirect = 1,
    miopenConvolutionBwdDataAlgoFFT = 2,
    miopenConvolutionBwdDataAlgoWinograd = 3,
    miopenTransposeBwdDataAlgoGEMM = 4,
    miopenConvolutionBwdDataAlgoImplicitGEMM = 5,
} miopenConvBwdDataAlgorithm_t;

typedef enum {
    miopenConvolutionBwdWeightsAlgoGEMM = 0,
    miopenConvolutionBwdWeightsAlgoDirect = 1,
    miopenConvolutionBwdWeightsAlgoWinograd = 3,
    miopenConvolutionBwdWeightsAlgoImplicitGEMM = 5,
} miopenConvBwdWeightsAlgorithm_t;

/* Times are in milliseconds. They are estimates unless a search has measured them. */
typedef struct {
    union {
        miopenConvFwdAlgorithm_t fwd_algo;
        miopenConvBwdWeightsAlgorithm_t bwd_weights_algo;
        miopenConvBwdDataAlgorithm_t bwd_data_algo;
    };
    float time;
    size_t memory;
} miopenConvAlgoPerf_t;

typedef struct {
    float time;
    size_t workspace_size;
    uint64_t solution_id;
    miopenConvAlgorithm_t algorithm;
} miopenConvSolution_t;

/* Find, then run. Find gives the best of each family that fits its workspace, the fastest first,
 * and touches none of the caller's buffers. A run takes the family's best solver that fits its own
 * workspace, or else the best of any family, so it also works without Find and without a workspace.
 * It stores alpha * result + beta * output. The forward pass's size query takes w before x. */
MIOPEN_API miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, size_t *bytes);
MIOPEN_API miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t x_desc, const void *x,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, void *y, int wanted, int *count, miopenConvAlgoPerf_t *results,
    void *workspace, size_t workspace_bytes, bool exhaustive);
MIOPEN_API miopenStatus_t miopenConvolutionForward(
    miopenHandle_t handle, const void *alpha, miopenTensorDescriptor_t x_desc, const void *x,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenConvFwdAlgorithm_t algorithm, const void *beta, miopenTensorDescriptor_t y_desc, void *y,
    void *workspace, size_t workspace_bytes);

MIOPEN_API miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, size_t *bytes);
MIOPEN_API miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, void *dx, int wanted, int *count,
    miopenConvAlgoPerf_t *results, void *workspace, size_t workspace_bytes, bool exhaustive);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardData(
    miopenHandle_t handle, const void *alpha, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenConvBwdDataAlgorithm_t algorithm, const void *beta, miopenTensorDescriptor_t dx_desc,
    void *dx, void *workspace, size_t workspace_bytes);

MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, size_t *bytes);
MIOPEN_API miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t x_desc, const void *x, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, void *dw, int wanted, int *count,
    miopenConvAlgoPerf_t *results, void *workspace, size_t workspace_bytes, bool exhaustive);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeights(
    miopenHandle_t handle, const void *alpha, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t x_desc, const void *x, miopenConvolutionDescriptor_t conv,
    miopenConvBwdWeightsAlgorithm_t algorithm, const void *beta, miopenTensorDescriptor_t dw_desc,
    void *dw, void *workspace, size_t workspace_bytes);

/* Immediate mode, which times nothing. There are 1 to 10 solutions, the best first, and one of them
 * needs no workspace. An id names a solver, in every process. The forward pass takes w before x. */
MIOPEN_API miopenStatus_t miopenConvolutionForwardGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, size_t *count);
MIOPEN_API miopenStatus_t miopenConvolutionForwardGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, size_t wanted,
    size_t *count, miopenConvSolution_t *solutions);
MIOPEN_API miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, uint64_t solution,
    size_t *bytes);
MIOPEN_API miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, uint64_t solution);
MIOPEN_API miopenStatus_t miopenConvolutionForwardImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, const void *w,
    miopenTensorDescriptor_t x_desc, const void *x, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, void *y, void *workspace, size_t workspace_bytes,
    uint64_t solution);

MIOPEN_API miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, size_t *count);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, size_t wanted,
    size_t *count, miopenConvSolution_t *solutions);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, uint64_t solution,
    size_t *bytes);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, uint64_t solution);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardDataImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, void *dx, void *workspace, size_t workspace_bytes,
    uint64_t solution);

MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, size_t *count);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, size_t wanted,
    size_t *count, miopenConvSolution_t *solutions);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, uint64_t solution,
    size_t *bytes);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, uint64_t solution);
MIOPEN_API miopenStatus_t miopenConvolutionBackwardWeightsImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t x_desc, const void *x, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, void *dw, void *workspace, size_t workspace_bytes,
    uint64_t solution);

/* y = alpha * (y + b) + beta * y, where b is [1, C, 1...]. */
MIOPEN_API miopenStatus_t miopenConvolutionForwardBias(miopenHandle_t handle, const void *alpha,
                                                       miopenTensorDescriptor_t b_desc,
                                                       const void *b, const void *beta,
                                                       miopenTensorDescriptor_t y_desc, void *y);

/* db = alpha * (dy summed over all but its channels) + beta * db */
MIOPEN_API miopenStatus_t miopenConvolutionBackwardBias(miopenHandle_t handle, const void *alpha,
                                                        miopenTensorDescriptor_t dy_desc,
                                                        const void *dy, const void *beta,
                                                        miopenTensorDescriptor_t db_desc, void *db);

#endif
