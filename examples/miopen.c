/* A program that knows only MIOpen: describe, find, run. Its arrays are the host's, so it needs
 * ANYWAVE_DEVICE=cpu; with arrays from hipMalloc or cudaMalloc it would run on a GPU. */
#include <miopen/miopen.h>

#include <stdio.h>
#include <stdlib.h>

static void check(miopenStatus_t status) {
    if (status != miopenStatusSuccess) {
        fprintf(stderr, "%s\n", miopenGetErrorString(status));
        exit(1);
    }
}

static miopenTensorDescriptor_t row(int width) {
    miopenTensorDescriptor_t tensor;
    check(miopenCreateTensorDescriptor(&tensor));
    check(miopenSet4dTensorDescriptor(tensor, miopenFloat, 1, 1, 1, width));
    return tensor;
}

int main(void) {
    float x[] = {1, 2, 3, 4}, w[] = {1, 10}, y[3], one = 1, zero = 0;
    miopenTensorDescriptor_t x_desc = row(4), w_desc = row(2), y_desc = row(3);
    miopenConvolutionDescriptor_t conv;
    miopenHandle_t handle;
    check(miopenCreate(&handle));
    check(miopenCreateConvolutionDescriptor(&conv));
    check(miopenInitConvolutionDescriptor(conv, miopenConvolution, 0, 0, 1, 1, 1, 1));

    size_t bytes;
    check(miopenConvolutionForwardGetWorkSpaceSize(handle, w_desc, x_desc, conv, y_desc, &bytes));
    void *workspace = malloc(bytes);

    int found;
    miopenConvAlgoPerf_t best;
    check(miopenFindConvolutionForwardAlgorithm(handle, x_desc, x, w_desc, w, conv, y_desc, y, 1,
                                                &found, &best, workspace, bytes, false));
    check(miopenConvolutionForward(handle, &one, x_desc, x, w_desc, w, conv, best.fwd_algo, &zero,
                                   y_desc, y, workspace, best.memory));
    printf("%g %g %g\n", y[0], y[1], y[2]);

    free(workspace);
    check(miopenDestroyTensorDescriptor(x_desc));
    check(miopenDestroyTensorDescriptor(w_desc));
    check(miopenDestroyTensorDescriptor(y_desc));
    check(miopenDestroyConvolutionDescriptor(conv));
    check(miopenDestroy(handle));
    return 0;
}
