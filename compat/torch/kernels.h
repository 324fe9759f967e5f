/* The kernels that the dispatcher calls, each a torch_kernel. */
#ifndef AW_TORCH_KERNELS_H
#define AW_TORCH_KERNELS_H

#include <stdatomic.h>
#include <stdint.h>

/* While this is false, they hand every call to PyTorch's kernels and count nothing. */
extern atomic_bool routing;

void convolution_kernel(uint64_t *stack, uint64_t arguments, uint64_t results);
void convolution_backward_kernel(uint64_t *stack, uint64_t arguments, uint64_t results);
void topk_kernel(uint64_t *stack, uint64_t arguments, uint64_t results);

#endif
