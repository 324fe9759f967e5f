/* What Find, immediate mode and a run do, for whichever pass. */
#ifndef MI_CONV_PASS_H
#define MI_CONV_PASS_H

#include "conv/descriptor.h"

typedef struct mi_pass {
    aw_conv_pass pass;
    miopenHandle_t handle;
    miopenConvolutionDescriptor_t conv;
    miopenTensorDescriptor_t tensors[3]; /* x, w and y, or their gradients */
    const void *data[3];                 /* NULL in a query */
    const void *alpha, *beta;            /* NULL for 1 and 0 */
} mi_pass;

typedef struct mi_workspace {
    void *memory;
    size_t bytes;
} mi_workspace;

miopenStatus_t mi_pass_workspace(const mi_pass *pass, size_t *bytes);
miopenStatus_t mi_pass_find(const mi_pass *pass, mi_workspace workspace, bool exhaustive,
                            int wanted, int *count, miopenConvAlgoPerf_t *results);
miopenStatus_t mi_pass_run(const mi_pass *pass, mi_workspace workspace,
                           miopenConvAlgorithm_t algorithm);

miopenStatus_t mi_pass_count_solutions(const mi_pass *pass, size_t *count);
miopenStatus_t mi_pass_solutions(const mi_pass *pass, size_t wanted, size_t *count,
                                 miopenConvSolution_t *solutions);
miopenStatus_t mi_pass_solution_workspace(const mi_pass *pass, uint64_t id, size_t *bytes);
miopenStatus_t mi_pass_compile(const mi_pass *pass, uint64_t id);
miopenStatus_t mi_pass_run_solution(const mi_pass *pass, mi_workspace workspace, uint64_t id);

#endif
