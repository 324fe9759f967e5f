/* Changing a graph's nodes. All that can fail is done before the first node changes. */
#include "base/memory.h"
#include "base/tensor.h"
#include "runtime/graph/graph.h"

#include <string.h>

/* Leaves the node's old payload in `payload`. */
static void exchange(aw_graph *graph, int32_t index, aw_payload *payload) {
    aw_payload *own = &graph->recording.nodes.node[index].payload, old = *own;
    *own = *payload;
    *payload = old;
    if (graph->native && !graph->stale)
        graph->stale = aw_native_update(graph->native, index, &own->work) != AW_OK;
    graph->replays = 0;
}

static aw_status update(aw_graph *graph, int32_t first, aw_recording *fresh) {
    const aw_nodes *nodes = &graph->recording.nodes;
    int32_t count = fresh->nodes.count;
    if (first < 0 || first > nodes->count - count)
        return AW_FAIL(AW_INVALID, "the update has %d nodes from %d on, but the graph has only %d",
                       count, first, nodes->count);
    for (int32_t i = 0; i < count; i++)
        if (!aw_work_matches(&fresh->nodes.node[i].payload.work,
                             &nodes->node[first + i].payload.work))
            return AW_FAIL(AW_INVALID,
                           "node %d of the update is another kernel than node %d of the graph; "
                           "capture a new graph instead",
                           i, first + i);
    for (int32_t i = 0; i < count; i++) {
        aw_payload *payload = &fresh->nodes.node[i].payload;
        payload->holdings = aw_holdings_retain(fresh->holdings);
        exchange(graph, first + i, payload);
    }
    return AW_OK;
}

aw_status aw_capture_update(aw_stream *stream, aw_graph *graph, int32_t first) {
    AW_REQUIRE(stream);
    AW_REQUIRE(graph);
    aw_recording fresh;
    AW_TRY(aw_capture_finish(stream, &fresh));
    aw_lock(&graph->lock);
    aw_status status = stream->device == graph->device
                           ? update(graph, first, &fresh)
                           : AW_FAIL(AW_INVALID, "the graph is for %s but the stream is on %s",
                                     graph->device->info.id, stream->device->info.id);
    aw_nodes_free(&fresh.nodes, graph->last_launch);
    aw_unlock(&graph->lock);
    aw_holdings_release(fresh.holdings, NULL);
    return status;
}

typedef struct move {
    uintptr_t captured;
    size_t bytes;
    int64_t shift;
} move;

typedef struct change {
    int32_t index;
    aw_payload payload;
} change;

static bool moves(const move *by, const aw_hole *hole) {
    return (uintptr_t)hole->buffer - by->captured < by->bytes;
}

static bool touches(const move *by, const aw_work *work) {
    for (int i = 0; i < work->hole_count; i++)
        if (moves(by, &work->holes[i]))
            return true;
    return false;
}

static aw_status moved_payload(const aw_device *device, const aw_payload *old, const move *by,
                               aw_payload *payload) {
    aw_work work = old->work;
    aw_hole *holes = aw_host_copy(work.holes, work.hole_count * sizeof *holes);
    if (!holes)
        return AW_OUT_OF_MEMORY;
    for (int i = 0; i < work.hole_count; i++)
        if (moves(by, &holes[i]))
            holes[i].shift = by->shift;
    work.holes = holes;
    aw_status status = aw_payload_create(payload, device, &work, 0);
    aw_host_free(holes);
    if (status == AW_OK && old->holdings)
        payload->holdings = aw_holdings_retain(old->holdings);
    return status;
}

static aw_status rebind(aw_graph *graph, const move *by) {
    const aw_nodes *nodes = &graph->recording.nodes;
    int32_t wanted = 0, made = 0;
    for (int32_t i = 0; i < nodes->count; i++)
        wanted += touches(by, &nodes->node[i].payload.work);
    if (!wanted)
        return AW_FAIL(AW_NOT_FOUND,
                       "no node was captured with an address in the %zu bytes from %p", by->bytes,
                       (void *)by->captured);
    change *changes = aw_host_new(wanted * sizeof *changes);
    aw_status status = changes ? AW_OK : AW_OUT_OF_MEMORY;
    for (int32_t i = 0; made < wanted && status == AW_OK; i++) {
        const aw_payload *old = &nodes->node[i].payload;
        if (!touches(by, &old->work))
            continue;
        changes[made].index = i;
        status = moved_payload(graph->device, old, by, &changes[made++].payload);
    }
    for (int32_t i = 0; i < made; i++) {
        if (status == AW_OK)
            exchange(graph, changes[i].index, &changes[i].payload);
        aw_payload_free(&changes[i].payload, graph->last_launch);
    }
    aw_host_free(changes);
    return status;
}

aw_status aw_graph_rebind(aw_graph *graph, const void *captured, size_t bytes,
                          const void *replacement) {
    AW_REQUIRE(graph);
    AW_REQUIRE(captured);
    AW_REQUIRE(replacement);
    const move by = {(uintptr_t)captured, bytes,
                     (int64_t)((uintptr_t)replacement - (uintptr_t)captured)};
    if (by.shift % AW_VECTOR_BYTES)
        return AW_FAIL(AW_INVALID,
                       "%p and %p are not a multiple of %d bytes apart, and kernels were chosen "
                       "for the alignment that was captured",
                       captured, replacement, AW_VECTOR_BYTES);
    aw_lock(&graph->lock);
    aw_status status = rebind(graph, &by);
    aw_unlock(&graph->lock);
    return status;
}
