/* The graph part of HIP, spelled as in abi.h. */
#ifndef AW_DRIVER_HIP_GRAPH_ABI_H
#define AW_DRIVER_HIP_GRAPH_ABI_H

#include <stddef.h>
#include <stdint.h>

/* hipKernelNodeParams */
typedef struct aw_hip_kernel_node {
    unsigned block[3];
    void **extra;
    void *function;
    unsigned grid[3];
    void **parameters;
    unsigned shared_bytes;
} aw_hip_kernel_node;

/* hipMemsetParams, in ROCm 6 */
typedef struct aw_hip_fill_node {
    void *to;
    unsigned element_bytes;
    size_t height, pitch;
    unsigned value;
    size_t width;
} aw_hip_fill_node;

/* clang-format off */
#define AW_HIP_GRAPH_FUNCTIONS(X)                                                                  \
    X(int, hipRuntimeGetVersion, (int *version))                                                   \
    X(int, hipGraphCreate, (void **graph, unsigned flags))                                         \
    X(int, hipGraphDestroy, (void *graph))                                                         \
    X(int, hipGraphAddKernelNode, (void **node, void *graph, void *const *after, size_t count,     \
                                   const aw_hip_kernel_node *kernel))                              \
    X(int, hipGraphAddMemcpyNode1D, (void **node, void *graph, void *const *after, size_t count,   \
                                     void *to, const void *from, size_t bytes, int kind))          \
    X(int, hipGraphAddMemsetNode, (void **node, void *graph, void *const *after, size_t count,     \
                                   const aw_hip_fill_node *fill))                                  \
    X(int, hipGraphInstantiateWithFlags, (void **executable, void *graph,                          \
                                          unsigned long long flags))                               \
    X(int, hipGraphLaunch, (void *executable, void *stream))                                       \
    X(int, hipGraphExecDestroy, (void *executable))

#define AW_HIP_CAPTURE_FUNCTIONS(X)                                                                \
    X(int, hipStreamGetCaptureInfo, (void *stream, int *state, uint64_t *id))
/* clang-format on */

#endif
