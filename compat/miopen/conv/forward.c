/* The forward pass's entry points, which put their arguments in one order. */
#include "conv/pass.h"

#define PASS AW_CONV_FORWARD

miopenStatus_t miopenConvolutionForwardGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, size_t *bytes) {
    return mi_pass_workspace(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}}, bytes);
}

miopenStatus_t miopenFindConvolutionForwardAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t x_desc, const void *x,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t y_desc, void *y, int wanted, int *count, miopenConvAlgoPerf_t *results,
    void *workspace, size_t workspace_bytes, bool exhaustive) {
    return mi_pass_find(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}, {x, w, y}},
                        (mi_workspace){workspace, workspace_bytes}, exhaustive, wanted, count,
                        results);
}

miopenStatus_t miopenConvolutionForward(miopenHandle_t handle, const void *alpha,
                                        miopenTensorDescriptor_t x_desc, const void *x,
                                        miopenTensorDescriptor_t w_desc, const void *w,
                                        miopenConvolutionDescriptor_t conv,
                                        miopenConvFwdAlgorithm_t algorithm, const void *beta,
                                        miopenTensorDescriptor_t y_desc, void *y, void *workspace,
                                        size_t workspace_bytes) {
    return mi_pass_run(
        &(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}, {x, w, y}, alpha, beta},
        (mi_workspace){workspace, workspace_bytes}, (miopenConvAlgorithm_t)algorithm);
}

miopenStatus_t miopenConvolutionForwardGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, size_t *count) {
    return mi_pass_count_solutions(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}}, count);
}

miopenStatus_t miopenConvolutionForwardGetSolution(miopenHandle_t handle,
                                                   miopenTensorDescriptor_t w_desc,
                                                   miopenTensorDescriptor_t x_desc,
                                                   miopenConvolutionDescriptor_t conv,
                                                   miopenTensorDescriptor_t y_desc, size_t wanted,
                                                   size_t *count, miopenConvSolution_t *solutions) {
    return mi_pass_solutions(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}}, wanted,
                             count, solutions);
}

miopenStatus_t miopenConvolutionForwardGetSolutionWorkspaceSize(miopenHandle_t handle,
                                                                miopenTensorDescriptor_t w_desc,
                                                                miopenTensorDescriptor_t x_desc,
                                                                miopenConvolutionDescriptor_t conv,
                                                                miopenTensorDescriptor_t y_desc,
                                                                uint64_t solution, size_t *bytes) {
    return mi_pass_solution_workspace(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}},
                                      solution, bytes);
}

miopenStatus_t miopenConvolutionForwardCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t w_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t y_desc, uint64_t solution) {
    return mi_pass_compile(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}}, solution);
}

miopenStatus_t miopenConvolutionForwardImmediate(miopenHandle_t handle,
                                                 miopenTensorDescriptor_t w_desc, const void *w,
                                                 miopenTensorDescriptor_t x_desc, const void *x,
                                                 miopenConvolutionDescriptor_t conv,
                                                 miopenTensorDescriptor_t y_desc, void *y,
                                                 void *workspace, size_t workspace_bytes,
                                                 uint64_t solution) {
    return mi_pass_run_solution(&(mi_pass){PASS, handle, conv, {x_desc, w_desc, y_desc}, {x, w, y}},
                                (mi_workspace){workspace, workspace_bytes}, solution);
}
