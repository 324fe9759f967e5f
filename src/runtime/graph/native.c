#include "runtime/graph/native.h"

#include "base/memory.h"

struct aw_native {
    aw_device *device;
    void *graph, *executable;
    void *handles[]; /* of the nodes */
};

static aw_status add_node(aw_native *native, const aw_nodes *nodes, int32_t index) {
    const aw_node *node = &nodes->node[index];
    if (node->payload.work.kind == AW_WORK_CALL)
        return AW_FAIL(AW_UNSUPPORTED, "node %d calls a vendor's library", index);
    void *after[AW_MOST_LANES], *parameters[AW_MOST_PARAMETERS];
    size_t count = 0;
    bool follows_kernel = false;
    for (int lane = 0; lane < nodes->lanes; lane++) {
        int32_t earlier = node->after.node[lane] - 1;
        if (earlier < 0)
            continue;
        after[count++] = native->handles[earlier];
        follows_kernel = nodes->node[earlier].payload.work.kind == AW_WORK_LAUNCH;
    }
    aw_native_node lowered = aw_work_as_native(&node->payload.work, parameters);
    lowered.shape.early_start &= count == 1 && follows_kernel;
    return AW_DRIVER(native->device, graphs->add, native->graph, &lowered, after, count,
                     &native->handles[index]);
}

static aw_status build(aw_native *native, const aw_nodes *nodes) {
    void *graph = NULL, *executable = NULL;
    AW_TRY(AW_DRIVER(native->device, graphs->create, &graph));
    native->graph = graph;
    for (int32_t i = 0; i < nodes->count; i++)
        AW_TRY(add_node(native, nodes, i));
    AW_TRY(AW_DRIVER(native->device, graphs->instantiate, graph, &executable));
    native->executable = executable;
    return AW_OK;
}

aw_status aw_native_create(aw_device *device, const aw_nodes *nodes, aw_native **native) {
    *native = NULL;
    aw_native *fresh = aw_host_new(sizeof *fresh + nodes->count * sizeof(void *));
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    fresh->device = device;
    aw_status status = build(fresh, nodes);
    if (status == AW_OK)
        *native = fresh;
    else
        aw_native_destroy(fresh);
    return status;
}

aw_status aw_native_launch(const aw_native *native, const aw_stream *stream) {
    return AW_DRIVER(native->device, graphs->launch, native->executable, stream->native);
}

aw_status aw_native_update(aw_native *native, int32_t index, const aw_work *work) {
    if (!native->device->driver->graphs->update)
        return AW_UNSUPPORTED;
    void *parameters[AW_MOST_PARAMETERS];
    const aw_native_node node = aw_work_as_native(work, parameters);
    return AW_DRIVER(native->device, graphs->update, native->executable, native->handles[index],
                     &node);
}

void aw_native_destroy(aw_native *native) {
    if (native && native->graph)
        AW_DRIVER(native->device, graphs->destroy, native->graph, native->executable);
    aw_host_free(native);
}
