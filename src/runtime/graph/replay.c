#include "runtime/graph/replay.h"

#include "base/memory.h"
#include "driver/memory.h"

/* Lane 0 runs in the launch's stream, and its fence starts the others; theirs end the launch. */
struct aw_branches {
    aw_device *device;
    aw_stream *streams[AW_MOST_LANES];
    void *fences[AW_MOST_LANES];
    int32_t node_count;
    void *signals[]; /* a fence for each node that another lane waits for */
};

static aw_status create_fence(const aw_branches *branches, void **fence) {
    return *fence ? AW_OK : AW_DRIVER(branches->device, memory->fence_create, fence);
}

static aw_status fill_branches(aw_branches *branches, const aw_nodes *nodes) {
    for (int lane = 0; lane < nodes->lanes; lane++) {
        if (lane)
            AW_TRY(aw_stream_create(branches->device, &branches->streams[lane]));
        AW_TRY(create_fence(branches, &branches->fences[lane]));
    }
    for (const aw_node *node = nodes->node; node < nodes->node + nodes->count; node++)
        for (int lane = 0; lane < nodes->lanes; lane++)
            if (lane != node->lane && node->after.node[lane])
                AW_TRY(create_fence(branches, &branches->signals[node->after.node[lane] - 1]));
    return AW_OK;
}

aw_status aw_branches_create(aw_device *device, const aw_nodes *nodes, aw_branches **branches) {
    *branches = NULL;
    if (nodes->lanes == 1 || device->info.backend == AW_CPU)
        return AW_OK;
    aw_branches *fresh = aw_host_new(sizeof *fresh + nodes->count * sizeof(void *));
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    fresh->device = device;
    fresh->node_count = nodes->count;
    aw_status status = fill_branches(fresh, nodes);
    if (status == AW_OK)
        *branches = fresh;
    else
        aw_branches_destroy(fresh);
    return status;
}

static void destroy_fences(const aw_branches *branches, void *const *fences, int32_t count) {
    for (int32_t i = 0; i < count; i++)
        if (fences[i])
            AW_DRIVER(branches->device, event_destroy, fences[i]);
}

void aw_branches_destroy(aw_branches *branches) {
    if (!branches)
        return;
    for (int lane = 0; lane < AW_MOST_LANES; lane++)
        aw_stream_destroy(branches->streams[lane]);
    destroy_fences(branches, branches->fences, AW_MOST_LANES);
    destroy_fences(branches, branches->signals, branches->node_count);
    aw_host_free(branches);
}

static aw_status signal_from(const aw_stream *stream, void *fence) {
    return AW_DRIVER(stream->device, event_record, fence, stream->native);
}

static aw_status wait_in(const aw_stream *stream, void *fence) {
    return AW_DRIVER(stream->device, stream_wait, stream->native, fence);
}

static aw_status run_in_lanes(const aw_nodes *nodes, const aw_branches *branches,
                              aw_stream *stream) {
    AW_TRY(signal_from(stream, branches->fences[0]));
    for (int lane = 1; lane < nodes->lanes; lane++)
        AW_TRY(wait_in(branches->streams[lane], branches->fences[0]));
    for (int32_t i = 0; i < nodes->count; i++) {
        const aw_node *node = &nodes->node[i];
        aw_stream *own = node->lane ? branches->streams[node->lane] : stream;
        for (int lane = 0; lane < nodes->lanes; lane++)
            if (lane != node->lane && node->after.node[lane])
                AW_TRY(wait_in(own, branches->signals[node->after.node[lane] - 1]));
        AW_TRY(aw_work_run(&node->payload.work, own));
        if (branches->signals[i])
            AW_TRY(signal_from(own, branches->signals[i]));
    }
    return AW_OK;
}

/* A kernel may overlap only the one that it was captured after, not another lane's. */
static aw_status queue_in_turn(const aw_nodes *nodes, aw_stream *stream) {
    for (int32_t i = 0; i < nodes->count; i++) {
        aw_work work = nodes->node[i].payload.work;
        work.shape.early_start &= !i || nodes->node[i - 1].lane == nodes->node[i].lane;
        AW_TRY(aw_stream_queue(stream, &work));
    }
    return AW_OK;
}

aw_status aw_replay(const aw_nodes *nodes, const aw_branches *branches, aw_stream *stream) {
    if (!branches)
        return queue_in_turn(nodes, stream);
    /* Even after a failure, the stream must come after whatever was queued. */
    aw_status status = run_in_lanes(nodes, branches, stream);
    for (int lane = 1; lane < nodes->lanes; lane++) {
        AW_TRY(signal_from(branches->streams[lane], branches->fences[lane]));
        AW_TRY(wait_in(stream, branches->fences[lane]));
    }
    return status;
}
