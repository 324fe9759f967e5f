/* The weight gradient's entry points, which put their arguments in one order. */
#include "conv/pass.h"

#define PASS AW_CONV_GRAD_WEIGHT

miopenStatus_t miopenConvolutionBackwardWeightsGetWorkSpaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, size_t *bytes) {
    return mi_pass_workspace(&(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}}, bytes);
}

miopenStatus_t miopenFindConvolutionBackwardWeightsAlgorithm(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t x_desc, const void *x, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, void *dw, int wanted, int *count,
    miopenConvAlgoPerf_t *results, void *workspace, size_t workspace_bytes, bool exhaustive) {
    return mi_pass_find(&(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}, {x, dw, dy}},
                        (mi_workspace){workspace, workspace_bytes}, exhaustive, wanted, count,
                        results);
}

miopenStatus_t miopenConvolutionBackwardWeights(miopenHandle_t handle, const void *alpha,
                                                miopenTensorDescriptor_t dy_desc, const void *dy,
                                                miopenTensorDescriptor_t x_desc, const void *x,
                                                miopenConvolutionDescriptor_t conv,
                                                miopenConvBwdWeightsAlgorithm_t algorithm,
                                                const void *beta, miopenTensorDescriptor_t dw_desc,
                                                void *dw, void *workspace, size_t workspace_bytes) {
    return mi_pass_run(
        &(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}, {x, dw, dy}, alpha, beta},
        (mi_workspace){workspace, workspace_bytes}, (miopenConvAlgorithm_t)algorithm);
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionCount(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, size_t *count) {
    return mi_pass_count_solutions(&(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}},
                                   count);
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, size_t wanted,
    size_t *count, miopenConvSolution_t *solutions) {
    return mi_pass_solutions(&(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}}, wanted,
                             count, solutions);
}

miopenStatus_t miopenConvolutionBackwardWeightsGetSolutionWorkspaceSize(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, uint64_t solution,
    size_t *bytes) {
    return mi_pass_solution_workspace(&(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}},
                                      solution, bytes);
}

miopenStatus_t miopenConvolutionBackwardWeightsCompileSolution(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, miopenTensorDescriptor_t x_desc,
    miopenConvolutionDescriptor_t conv, miopenTensorDescriptor_t dw_desc, uint64_t solution) {
    return mi_pass_compile(&(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}}, solution);
}

miopenStatus_t miopenConvolutionBackwardWeightsImmediate(
    miopenHandle_t handle, miopenTensorDescriptor_t dy_desc, const void *dy,
    miopenTensorDescriptor_t x_desc, const void *x, miopenConvolutionDescriptor_t conv,
    miopenTensorDescriptor_t dw_desc, void *dw, void *workspace, size_t workspace_bytes,
    uint64_t solution) {
    return mi_pass_run_solution(
        &(mi_pass){PASS, handle, conv, {x_desc, dw_desc, dy_desc}, {x, dw, dy}},
        (mi_workspace){workspace, workspace_bytes}, solution);
}
