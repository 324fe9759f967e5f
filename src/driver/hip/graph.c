/* HIP graphs. They are never updated in place: each update takes memory until the graph is
 * destroyed (ROCm/rocm-systems#10713), and one that fails can report success (#10021). */
#include "driver/graph.h"

#include "driver/extension.h"
#include "driver/hip/api.h"
#include "driver/hip/graph_abi.h"

AW_EXTENSION(graphs, aw_hip_library, AW_HIP_GRAPH_FUNCTIONS);
AW_EXTENSION(captures, aw_hip_library, AW_HIP_CAPTURE_FUNCTIONS);

#define MANAGE(table, context, ...) AW_HIP_TABLE_IN(table, context, AW_CALL_MANAGES, __VA_ARGS__)

enum { ROCM_7 = 70000000 };

static aw_status create(void *context, void **graph) {
    AW_TRY(aw_extension_bind(&graphs_extension));
    return MANAGE(graphs, context, hipGraphCreate, graph, 0);
}

/* ROCm 7's release notes reorder this node's fields, and the header of 7.1 does not. A wrong guess
 * would fill the wrong bytes. */
static aw_status add_fill(void *context, void *graph, const aw_native_node *node,
                          void *const *after, size_t count, void **handle) {
    const aw_hip_fill_node fill = {
        .to = node->to, .element_bytes = 1, .height = 1, .value = node->byte, .width = node->bytes};
    int version = 0;
    AW_TRY(MANAGE(graphs, context, hipRuntimeGetVersion, &version));
    if (version >= ROCM_7)
        return AW_FAIL(AW_UNSUPPORTED, "the layout of a fill node is uncertain from ROCm 7 on");
    return MANAGE(graphs, context, hipGraphAddMemsetNode, handle, graph, after, count, &fill);
}

static aw_status add(void *context, void *graph, const aw_native_node *node, void *const *after,
                     size_t count, void **handle) {
    if (node->function) {
        const aw_launch_shape *shape = &node->shape;
        const aw_hip_kernel_node kernel = {.block = {shape->threads, 1, 1},
                                           .function = node->function,
                                           .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
                                           .parameters = node->parameters,
                                           .shared_bytes = shape->shared_bytes};
        return MANAGE(graphs, context, hipGraphAddKernelNode, handle, graph, after, count, &kernel);
    }
    if (node->from)
        return MANAGE(graphs, context, hipGraphAddMemcpyNode1D, handle, graph, after, count,
                      node->to, node->from, node->bytes, aw_hipMemcpyDefault);
    return add_fill(context, graph, node, after, count, handle);
}

static aw_status instantiate(void *context, void *graph, void **executable) {
    return MANAGE(graphs, context, hipGraphInstantiateWithFlags, executable, graph, 0);
}

static aw_status launch(void *context, void *executable, void *stream) {
    return AW_HIP_TABLE_IN(graphs, context, AW_CALL_QUEUES, hipGraphLaunch, executable, stream);
}

static aw_status destroy(void *context, void *graph, void *executable) {
    if (executable)
        AW_TRY(AW_HIP_TABLE_IN(graphs, context, AW_CALL_RELEASES, hipGraphExecDestroy, executable));
    return AW_HIP_TABLE_IN(graphs, context, AW_CALL_RELEASES, hipGraphDestroy, graph);
}

static aw_status capture_id(void *context, void *stream, uint64_t *id) {
    int state = 0;
    AW_TRY(aw_extension_bind(&captures_extension));
    return MANAGE(captures, context, hipStreamGetCaptureInfo, stream, &state, id);
}

const aw_graph_driver aw_hip_graphs = {
    .most_trusted_nodes = 128, /* stale reads are reported from about 200 (ROCm/hip#3887) */
    .create = create,
    .add = add,
    .instantiate = instantiate,
    .launch = launch,
    .destroy = destroy,
    .capture_id = capture_id,
};
