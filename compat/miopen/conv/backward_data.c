/* The data gradient's entry points, which put their arguments in one order. */
#include "conv/pass.h"

#define PASS AW_CONV_GRAD_INPUT

miopenStatus_t miopenConvolutionBackwardDataGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, size_t *bytes) {
    return mi_pass_workspace(&(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}}, bytes);
}

miopenStatus_t miopenFindConvolutionBackwardDataAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t w_desc, const void *w, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dx_desc, void *dx, int wanted, int *count,
    miopenConvAlgoPerf_t *results, void *workspace, size_t workspace_bytes, bool exhaustive) {
    return mi_pass_find(&(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}, {dx, w, dy}},
                        (mi_workspace){workspace, workspace_bytes}, exhaustive, wanted, count,
                        results);
}

miopenStatus_t miopenConvolutionBackwardData(miopenHandle_t handle, const void *alpha,
                                             miopenTensorDescriptor_t dy_desc, const void *dy,
                                             miopenTensorDescriptor_t w_desc, const void *w,
                                             miopenConvolutionDescriptor_t conv,
                                             miopenConvBwdDataAlgorithm_t algorithm,
                                             const void *beta, miopenTensorDescriptor_t dx_desc,
                                             void *dx, void *workspace, size_t workspace_bytes) {
    return mi_pass_run(
        &(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}, {dx, w, dy}, alpha, beta},
        (mi_workspace){workspace, workspace_bytes}, (miopenConvAlgorithm_t)algorithm);
}

miopenStatus_t miopenConvolutionBackwardDataGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, size_t *count) {
    return mi_pass_count_solutions(&(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}},
                                   count);
}

miopenStatus_t miopenConvolutionBackwardDataGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, size_t wanted,
    size_t *count, miopenConvSolution_t *solutions) {
    return mi_pass_solutions(&(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}}, wanted,
                             count, solutions);
}

miopenStatus_t miopenConvolutionBackwardDataGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, uint64_t solution,
    size_t *bytes) {
    return mi_pass_solution_workspace(&(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}},
                                      solution, bytes);
}

miopenStatus_t miopenConvolutionBackwardDataCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t w_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dx_desc, uint64_t solution) {
    return mi_pass_compile(&(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}}, solution);
}

miopenStatus_t
miopenConvolutionBackwardDataImmediate(miopenHandle_t handle, miopenTensorDescriptor_t dy_desc,
                                       const void *dy, miopenTensorDescriptor_t w_desc,
                                       const void *w, miopenConvolutionDescriptor_t conv,
                                       miopenTensorDescriptor_t dx_desc, void *dx, void *workspace,
                                       size_t workspace_bytes, uint64_t solution) {
    return mi_pass_run_solution(
        &(mi_pass){PASS, handle, conv, {dx_desc, w_desc, dy_desc}, {dx, w, dy}},
        (mi_workspace){workspace, workspace_bytes}, solution);
}
