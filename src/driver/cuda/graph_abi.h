/* The graph part of NVIDIA's driver API, spelled as in abi.h. */
#ifndef AW_DRIVER_CUDA_GRAPH_ABI_H
#define AW_DRIVER_CUDA_GRAPH_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    AW_CU_MEMORYTYPE_UNIFIED = 4,
    AW_CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC = 1,
    AW_CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC = 1,
    AW_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC = 1,
    AW_CU_GRAPH_USER_OBJECT_MOVE = 1,
};

/* CUDA_KERNEL_NODE_PARAMS_v2 */
typedef struct aw_cu_kernel_node {
    void *function;
    unsigned grid[3], block[3], shared_bytes;
    void **parameters, **extra;
    void *kernel, *context;
} aw_cu_kernel_node;

/* CUDA_MEMSET_NODE_PARAMS */
typedef struct aw_cu_fill_node {
    void *to;
    size_t pitch;
    unsigned value, element_bytes;
    size_t width, height;
} aw_cu_fill_node;

typedef struct aw_cu_copy_side {
    size_t x, y, z, level;
    int memory_type;
    const void *host, *device, *array, *reserved;
    size_t pitch, height;
} aw_cu_copy_side;

/* CUDA_MEMCPY3D */
typedef struct aw_cu_copy_node {
    aw_cu_copy_side from, to;
    size_t width, height, depth;
} aw_cu_copy_node;

/* CUgraphEdgeData */
typedef struct aw_cu_edge {
    unsigned char from_port, to_port, type, reserved[5];
} aw_cu_edge;

/* clang-format off */
#define AW_CUDA_GRAPH_FUNCTIONS(X)                                                                 \
    X(int, cuGraphCreate, (void **graph, unsigned flags))                                          \
    X(int, cuGraphDestroy, (void *graph))                                                          \
    X(int, cuGraphAddKernelNode_v2, (void **node, void *graph, void *const *after, size_t count,   \
                                     const aw_cu_kernel_node *kernel))                             \
    X(int, cuGraphAddMemcpyNode, (void **node, void *graph, void *const *after, size_t count,      \
                                  const aw_cu_copy_node *copy, void *context))                     \
    X(int, cuGraphAddMemsetNode, (void **node, void *graph, void *const *after, size_t count,      \
                                  const aw_cu_fill_node *fill, void *context))                     \
    X(int, cuGraphInstantiateWithFlags, (void **executable, void *graph,                           \
                                         unsigned long long flags))                                \
    X(int, cuGraphLaunch, (void *executable, void *stream))                                        \
    X(int, cuGraphExecDestroy, (void *executable))                                                 \
    X(int, cuGraphExecKernelNodeSetParams_v2, (void *executable, void *node,                       \
                                               const aw_cu_kernel_node *kernel))                   \
    X(int, cuGraphExecMemcpyNodeSetParams, (void *executable, void *node,                          \
                                            const aw_cu_copy_node *copy, void *context))           \
    X(int, cuGraphExecMemsetNodeSetParams, (void *executable, void *node,                          \
                                            const aw_cu_fill_node *fill, void *context))

/* Since CUDA 12.3. */
#define AW_CUDA_EDGE_FUNCTIONS(X)                                                                  \
    X(int, cuGraphAddDependencies_v2, (void *graph, void *const *from, void *const *to,            \
                                       const aw_cu_edge *edges, size_t count))

#define AW_CUDA_CAPTURE_FUNCTIONS(X)                                                               \
    X(int, cuStreamGetCaptureInfo_v2, (void *stream, int *state, uint64_t *id, void **graph,       \
                                       void *const **after, size_t *count))                        \
    X(int, cuUserObjectCreate, (void **handle, void *object, void (*destroy)(void *),              \
                                unsigned references, unsigned flags))                              \
    X(int, cuGraphRetainUserObject, (void *graph, void *handle, unsigned count, unsigned flags))
/* clang-format on */

#endif
