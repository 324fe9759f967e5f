/* Making, launching and destroying graphs. */
#include "runtime/graph/graph.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/settings.h"

/* Lowering costs as much as many replays, so it waits until the updates seem to have stopped. */
enum { REPLAYS_BEFORE_LOWERING = 8 };

static aw_status lower_if_wanted(aw_graph *graph) {
    aw_device *device = graph->device;
    const aw_nodes *nodes = &graph->recording.nodes;
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    if (!device->driver->graphs || !nodes->count || settings.native_graphs == AW_SWITCH_OFF)
        return AW_OK;
    graph->forced = settings.native_graphs == AW_SWITCH_ON;
    if (!graph->forced && (nodes->count > device->driver->graphs->most_trusted_nodes ||
                           !aw_native_pays(device, nodes->count)))
        return AW_OK;
    if (aw_native_create(device, nodes, &graph->native) != AW_OK)
        aw_log(graph->forced ? AW_LOG_WARNING : AW_LOG_INFO,
               "a graph on %s will be replayed node by node: %s", device->info.id, aw_last_error());
    return AW_OK;
}

aw_status aw_capture_end(aw_stream *stream, aw_graph **graph) {
    if (graph)
        *graph = NULL;
    AW_REQUIRE(stream);
    aw_graph ended = {stream->device, AW_MUTEX_INIT};
    AW_TRY(aw_capture_finish(stream, &ended.recording));
    aw_graph *fresh = graph ? aw_host_copy(&ended, sizeof ended) : NULL;
    if (!fresh) {
        aw_recording_free(&ended.recording, NULL);
        return graph ? AW_OUT_OF_MEMORY : AW_OK;
    }
    aw_status status = aw_branches_create(fresh->device, &fresh->recording.nodes, &fresh->branches);
    if (status == AW_OK)
        status = lower_if_wanted(fresh);
    if (status == AW_OK)
        *graph = fresh;
    else
        aw_graph_destroy(fresh);
    return status;
}

aw_status aw_graph_destroy(aw_graph *graph) {
    if (!graph)
        return AW_OK;
    /* Any other failure means that the device is lost or the process ending, so nothing runs. */
    if (aw_timeline_order(graph->last_launch, NULL) == AW_INVALID)
        return AW_INVALID;
    aw_timeline_release(graph->last_launch);
    aw_native_destroy(graph->native);
    aw_branches_destroy(graph->branches);
    aw_recording_free(&graph->recording, NULL);
    aw_host_free(graph);
    return AW_OK;
}

/* If the new native graph cannot be made, the list serves from then on. */
static aw_status lower_again(aw_graph *graph) {
    AW_TRY(aw_timeline_order(graph->last_launch, NULL));
    aw_native_destroy(graph->native);
    aw_native_create(graph->device, &graph->recording.nodes, &graph->native);
    graph->stale = false;
    return AW_OK;
}

static aw_status launch(aw_graph *graph, aw_stream *stream) {
    if (graph->stale && (graph->forced || graph->replays++ == REPLAYS_BEFORE_LOWERING))
        AW_TRY(lower_again(graph));
    if (graph->last_launch != stream->timeline) {
        AW_TRY(aw_timeline_order(graph->last_launch, stream->timeline));
        aw_timeline_release(graph->last_launch);
        graph->last_launch = aw_timeline_retain(stream->timeline);
    }
    aw_status status = graph->native && !graph->stale
                           ? aw_native_launch(graph->native, stream)
                           : aw_replay(&graph->recording.nodes, graph->branches, stream);
    AW_TRY(aw_timeline_mark(stream->timeline));
    return status;
}

/* The nodes become the outer capture's, as they are now. */
static aw_status launch_in_capture(const aw_graph *graph, aw_stream *stream) {
    const aw_nodes *nodes = &graph->recording.nodes;
    if (stream->capture) {
        AW_TRY(aw_capture_include(stream, graph->recording.holdings));
        for (int32_t i = 0; i < nodes->count; i++)
            if (nodes->node[i].payload.holdings)
                AW_TRY(aw_capture_include(stream, nodes->node[i].payload.holdings));
    }
    return aw_replay(nodes, NULL, stream);
}

aw_status aw_graph_launch(aw_graph *graph, aw_stream *stream) {
    AW_REQUIRE(graph);
    AW_REQUIRE(stream);
    if (stream->device != graph->device)
        return AW_FAIL(AW_INVALID, "the graph is for %s but the stream is on %s",
                       graph->device->info.id, stream->device->info.id);
    bool capturing = false;
    AW_TRY(aw_stream_capturing(stream, &capturing));
    aw_lock(&graph->lock);
    aw_status status = capturing ? launch_in_capture(graph, stream) : launch(graph, stream);
    aw_unlock(&graph->lock);
    return status;
}

aw_status aw_graph_describe(aw_graph *graph, aw_graph_info *info) {
    AW_REQUIRE(graph);
    aw_lock(&graph->lock);
    const aw_graph_info ours = {.nodes = graph->recording.nodes.count,
                                .streams = graph->recording.nodes.lanes,
                                .native = graph->native && (!graph->stale || graph->forced)};
    aw_unlock(&graph->lock);
    return aw_desc_write(info, &ours, sizeof ours, "info");
}
