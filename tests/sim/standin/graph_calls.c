/* The vendors' entry points for graphs. HIP has none for updates, which must not be used there. */
#include "driver/cuda/graph_abi.h"
#include "driver/hip/graph_abi.h"
#include "standin/entry_points.h"
#include "standin/graphs.h"

AW_CUDA_GRAPH_FUNCTIONS(SIM_DECLARE)
AW_CUDA_EDGE_FUNCTIONS(SIM_DECLARE)
AW_CUDA_CAPTURE_FUNCTIONS(SIM_DECLARE)
AW_HIP_GRAPH_FUNCTIONS(SIM_DECLARE)
AW_HIP_CAPTURE_FUNCTIONS(SIM_DECLARE)

static sim_node_work launch_of(void *function, const unsigned *grid, const unsigned *block,
                               unsigned shared_bytes, void **parameters) {
    return (sim_node_work){
        function,
        {{grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]}, shared_bytes},
        parameters};
}

/* Adds a node if `added` is given, and otherwise updates `node`. */
typedef struct target {
    void *graph, *node, **added, *const *after;
    size_t count;
} target;

static int put(target to, sim_node_work work) {
    return to.added ? sim_graph_add(to.added, to.graph, to.after, to.count, &work)
                    : sim_graph_update(to.graph, to.node, &work);
}

static int put_cuda_kernel(target to, const aw_cu_kernel_node *k) {
    return put(to, launch_of(k->function, k->grid, k->block, k->shared_bytes, k->parameters));
}

static int put_cuda_copy(target to, const aw_cu_copy_node *copy) {
    if (copy->from.memory_type != AW_CU_MEMORYTYPE_UNIFIED ||
        copy->to.memory_type != AW_CU_MEMORYTYPE_UNIFIED || copy->height != 1 || copy->depth != 1)
        return sim_refuse(SIM_INVALID_VALUE, "only flat copies of unified memory are simulated");
    return put(to, (sim_node_work){.to = (void *)copy->to.device,
                                   .from = copy->from.device,
                                   .bytes = copy->width});
}

#define PUT_FILL(target, fill)                                                                     \
    ((fill)->element_bytes != 1 || (fill)->height != 1                                             \
         ? SIM_INVALID_VALUE                                                                       \
         : put(target,                                                                             \
               (sim_node_work){.to = (fill)->to, .bytes = (fill)->width, .byte = (fill)->value}))

static int capture_info(sim_device *device, void *stream, int *state, uint64_t *id) {
    if (id)
        *id = sim_host_capture_id();
    return sim_stream_capturing(device, stream, state);
}

#define ADDING void **node, void *graph, void *const *after, size_t count
#define ADDED ((target){graph, NULL, node, after, count})
#define UPDATED ((target){executable, node})
#define OURS(context, call) ((context) == device ? (call) : SIM_INVALID_CONTEXT)

/* clang-format off */
CUDA(cuGraphCreate, (void **graph, unsigned flags),
     flags ? SIM_INVALID_VALUE : sim_graph_create(device, graph))
CUDA(cuGraphDestroy, (void *graph), sim_graph_destroy(graph, "graph"))
CUDA(cuGraphAddKernelNode_v2, (ADDING, const aw_cu_kernel_node *kernel),
     put_cuda_kernel(ADDED, kernel))
CUDA(cuGraphAddMemcpyNode, (ADDING, const aw_cu_copy_node *copy, void *context),
     OURS(context, put_cuda_copy(ADDED, copy)))
CUDA(cuGraphAddMemsetNode, (ADDING, const aw_cu_fill_node *fill, void *context),
     OURS(context, PUT_FILL(ADDED, fill)))
CUDA(cuGraphAddDependencies_v2,
     (void *graph, void *const *from, void *const *to, const aw_cu_edge *edge, size_t count),
     count != 1 || edge->type != 1 || edge->from_port != 1
         ? SIM_INVALID_VALUE : sim_graph_add_early_edge(graph, *from, *to))
CUDA(cuGraphInstantiateWithFlags, (void **executable, void *graph, unsigned long long flags),
     flags ? SIM_INVALID_VALUE : sim_graph_instantiate(executable, graph))
CUDA(cuGraphLaunch, (void *executable, void *stream), sim_graph_launch(device, executable, stream))
CUDA(cuGraphExecDestroy, (void *executable), sim_graph_destroy(executable, "executable"))
CUDA(cuGraphExecKernelNodeSetParams_v2,
     (void *executable, void *node, const aw_cu_kernel_node *kernel),
     put_cuda_kernel(UPDATED, kernel))
CUDA(cuGraphExecMemcpyNodeSetParams,
     (void *executable, void *node, const aw_cu_copy_node *copy, void *context),
     OURS(context, put_cuda_copy(UPDATED, copy)))
CUDA(cuGraphExecMemsetNodeSetParams,
     (void *executable, void *node, const aw_cu_fill_node *fill, void *context),
     OURS(context, PUT_FILL(UPDATED, fill)))

HIP(hipRuntimeGetVersion, (int *version), (*version = 60342134, 0))
HIP(hipGraphCreate, (void **graph, unsigned flags),
    flags ? SIM_INVALID_VALUE : sim_graph_create(device, graph))
HIP(hipGraphDestroy, (void *graph), sim_graph_destroy(graph, "graph"))
HIP(hipGraphAddKernelNode, (ADDING, const aw_hip_kernel_node *k),
    put(ADDED, launch_of(k->function, k->grid, k->block, k->shared_bytes, k->parameters)))
HIP(hipGraphAddMemcpyNode1D, (ADDING, void *to, const void *from, size_t bytes, int kind),
    kind != 4 ? SIM_INVALID_VALUE
              : put(ADDED, (sim_node_work){.to = to, .from = from, .bytes = bytes}))
HIP(hipGraphAddMemsetNode, (ADDING, const aw_hip_fill_node *fill), PUT_FILL(ADDED, fill))
HIP(hipGraphInstantiateWithFlags, (void **executable, void *graph, unsigned long long flags),
    flags ? SIM_INVALID_VALUE : sim_graph_instantiate(executable, graph))
HIP(hipGraphLaunch, (void *executable, void *stream), sim_graph_launch(device, executable, stream))
HIP(hipGraphExecDestroy, (void *executable), sim_graph_destroy(executable, "executable"))
HIP(hipStreamGetCaptureInfo, (void *stream, int *state, uint64_t *id),
    capture_info(device, stream, state, id))
/* clang-format on */

/* The host's graph needs no handle, as there is one at a time; the stream stands in for it. */
int cuStreamGetCaptureInfo_v2(void *stream, int *state, uint64_t *id, void **graph,
                              void *const **after, size_t *count) {
    SIM_CUDA_ENTRY();
    if (graph)
        *graph = stream;
    if (count)
        *count = 0;
    if (after)
        *after = NULL;
    return capture_info(device, stream, state, id);
}

static _Thread_local struct {
    void (*destroy)(void *);
    void *object;
} user_object;

int cuUserObjectCreate(void **handle, void *object, void (*destroy)(void *), unsigned references,
                       unsigned flags) {
    SIM_CUDA_ENTRY();
    user_object.destroy = destroy;
    user_object.object = object;
    *handle = &user_object;
    return references == 1 && flags == AW_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC ? 0 : SIM_INVALID_VALUE;
}

int cuGraphRetainUserObject(void *graph, void *handle, unsigned count, unsigned flags) {
    SIM_CUDA_ENTRY();
    if (!graph || handle != &user_object || count != 1 || flags != AW_CU_GRAPH_USER_OBJECT_MOVE)
        return SIM_INVALID_VALUE;
    sim_when_host_graph_dies(user_object.destroy, user_object.object);
    return 0;
}
