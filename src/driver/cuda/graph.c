/* CUDA graphs. */
#include "driver/graph.h"

#include "driver/cuda/api.h"
#include "driver/cuda/graph_abi.h"
#include "driver/extension.h"

AW_EXTENSION(graphs, aw_cuda_library, AW_CUDA_GRAPH_FUNCTIONS);
AW_EXTENSION(edges, aw_cuda_library, AW_CUDA_EDGE_FUNCTIONS);
AW_EXTENSION(captures, aw_cuda_library, AW_CUDA_CAPTURE_FUNCTIONS);

#define MANAGE(table, context, ...) AW_CUDA_TABLE_IN(table, context, AW_CALL_MANAGES, __VA_ARGS__)

static aw_cu_kernel_node kernel_of(const aw_native_node *node) {
    const aw_launch_shape *shape = &node->shape;
    return (aw_cu_kernel_node){.function = node->function,
                               .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
                               .block = {shape->threads, 1, 1},
                               .shared_bytes = shape->shared_bytes,
                               .parameters = node->parameters};
}

static aw_cu_copy_node copy_of(const aw_native_node *node) {
    return (aw_cu_copy_node){
        .from = {.memory_type = AW_CU_MEMORYTYPE_UNIFIED, .device = node->from},
        .to = {.memory_type = AW_CU_MEMORYTYPE_UNIFIED, .device = node->to},
        .width = node->bytes,
        .height = 1,
        .depth = 1};
}

static aw_cu_fill_node fill_of(const aw_native_node *node) {
    return (aw_cu_fill_node){
        .to = node->to, .value = node->byte, .element_bytes = 1, .width = node->bytes, .height = 1};
}

static aw_status create(void *context, void **graph) {
    AW_TRY(aw_extension_bind(&graphs_extension));
    return MANAGE(graphs, context, cuGraphCreate, graph, 0);
}

/* An ordinary edge is always right; a programmatic one keeps the overlap that a stream gives. */
static aw_status add_kernel(const aw_cuda_context *cuda, void *graph, const aw_native_node *node,
                            void *const *after, size_t count, void **handle) {
    const aw_cu_kernel_node kernel = kernel_of(node);
    const aw_cu_edge edge = {.from_port = AW_CU_GRAPH_KERNEL_NODE_PORT_PROGRAMMATIC,
                             .type = AW_CU_GRAPH_DEPENDENCY_TYPE_PROGRAMMATIC};
    bool early = node->shape.early_start && cuda->starts_early &&
                 aw_extension_bind(&edges_extension) == AW_OK;
    if (!early)
        return MANAGE(graphs, cuda, cuGraphAddKernelNode_v2, handle, graph, after, count, &kernel);
    AW_TRY(MANAGE(graphs, cuda, cuGraphAddKernelNode_v2, handle, graph, NULL, 0, &kernel));
    return MANAGE(edges, cuda, cuGraphAddDependencies_v2, graph, after, handle, &edge, 1);
}

static aw_status add(void *context, void *graph, const aw_native_node *node, void *const *after,
                     size_t count, void **handle) {
    const aw_cuda_context *cuda = context;
    if (node->function)
        return add_kernel(cuda, graph, node, after, count, handle);
    if (node->from) {
        const aw_cu_copy_node copy = copy_of(node);
        return MANAGE(graphs, cuda, cuGraphAddMemcpyNode, handle, graph, after, count, &copy,
                      cuda->primary);
    }
    const aw_cu_fill_node fill = fill_of(node);
    return MANAGE(graphs, cuda, cuGraphAddMemsetNode, handle, graph, after, count, &fill,
                  cuda->primary);
}

static aw_status instantiate(void *context, void *graph, void **executable) {
    return MANAGE(graphs, context, cuGraphInstantiateWithFlags, executable, graph, 0);
}

static aw_status launch(void *context, void *executable, void *stream) {
    return AW_CUDA_TABLE_IN(graphs, context, AW_CALL_QUEUES, cuGraphLaunch, executable, stream);
}

static aw_status destroy(void *context, void *graph, void *executable) {
    if (executable)
        AW_TRY(AW_CUDA_TABLE_IN(graphs, context, AW_CALL_RELEASES, cuGraphExecDestroy, executable));
    return AW_CUDA_TABLE_IN(graphs, context, AW_CALL_RELEASES, cuGraphDestroy, graph);
}

static aw_status update(void *context, void *executable, void *handle, const aw_native_node *node) {
    const aw_cuda_context *cuda = context;
    if (node->function) {
        const aw_cu_kernel_node kernel = kernel_of(node);
        return MANAGE(graphs, cuda, cuGraphExecKernelNodeSetParams_v2, executable, handle, &kernel);
    }
    if (node->from) {
        const aw_cu_copy_node copy = copy_of(node);
        return MANAGE(graphs, cuda, cuGraphExecMemcpyNodeSetParams, executable, handle, &copy,
                      cuda->primary);
    }
    const aw_cu_fill_node fill = fill_of(node);
    return MANAGE(graphs, cuda, cuGraphExecMemsetNodeSetParams, executable, handle, &fill,
                  cuda->primary);
}

static aw_status capture_info(void *context, void *stream, uint64_t *id, void **graph) {
    int state = 0;
    AW_TRY(aw_extension_bind(&captures_extension));
    return MANAGE(captures, context, cuStreamGetCaptureInfo_v2, stream, &state, id, graph, NULL,
                  NULL);
}

static aw_status capture_id(void *context, void *stream, uint64_t *id) {
    return capture_info(context, stream, id, NULL);
}

/* If the graph refuses the object nobody releases it, and so `done` is never called. */
static aw_status when_capture_dies(void *context, void *stream, void (*done)(void *),
                                   void *object) {
    void *graph = NULL, *handle = NULL;
    AW_TRY(capture_info(context, stream, NULL, &graph));
    AW_TRY(MANAGE(captures, context, cuUserObjectCreate, &handle, object, done, 1,
                  AW_CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
    return MANAGE(captures, context, cuGraphRetainUserObject, graph, handle, 1,
                  AW_CU_GRAPH_USER_OBJECT_MOVE);
}

const aw_graph_driver aw_cuda_graphs = {
    .most_trusted_nodes = INT32_MAX,
    .create = create,
    .add = add,
    .instantiate = instantiate,
    .launch = launch,
    .destroy = destroy,
    .update = update,
    .capture_id = capture_id,
    .when_capture_dies = when_capture_dies,
};
