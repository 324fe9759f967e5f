/* Graphs: work that is captured once and launched many times.
 *
 * Between aw_capture_begin and aw_capture_end, operators, copies, fills and kernels on a stream are
 * recorded as nodes and do not run. Another stream joins the capture by waiting for an event that
 * was recorded in it. A call that would wait for captured work fails with AW_INVALID, and the
 * capture goes on.
 *
 * A graph holds what its nodes need: plans, packed weights, modules and pool buffers may be
 * destroyed or freed while it lives. Any other memory must outlive its launches.
 */
#ifndef ANYWAVE_GRAPH_H
#define ANYWAVE_GRAPH_H

#include <anywave/device.h>

typedef struct aw_graph aw_graph;

AW_API aw_status aw_capture_begin(aw_stream *stream);

/* The number of nodes so far, which is the index of the next. An operator may add several. */
AW_API aw_status aw_capture_position(aw_stream *stream, int32_t *position);

/* Ends the capture that `stream` began, on every stream that joined it. A NULL `graph` discards
 * it. The graph is finished when the work of all those streams is. */
AW_API aw_status aw_capture_end(aw_stream *stream, aw_graph **graph);

/* Ends the capture, and gives its nodes' arguments and shapes to the nodes of `graph` from `first`
 * on. They must be the same kernels. This is how a scalar is changed: capture that one call again.
 * Launches already queued are not affected. After a failure the graph is unchanged.
 * What an update allocates and frees is its own: a later one must not refer to it. */
AW_API aw_status aw_capture_update(aw_stream *stream, aw_graph *graph, int32_t first);

/* Points everything that was captured with an address in the `bytes` from `captured` at the same
 * offset from `replacement`. The first address is always the one of the capture, however often the
 * graph has been rebound, and the two must be a multiple of 16 bytes apart. In a registered
 * kernel's arguments, any aligned 8 bytes that hold such an address count as a pointer. */
AW_API aw_status aw_graph_rebind(aw_graph *graph, const void *captured, size_t bytes,
                                 const void *replacement);

/* Queues the graph on any stream of its device, even one that is being captured. Launches of one
 * graph never overlap. */
AW_API aw_status aw_graph_launch(aw_graph *graph, aw_stream *stream);

/* Waits for the latest launch. It fails, and keeps the graph, only where the host has begun to
 * capture that launch's stream without an aw_stream_synchronize in between. */
AW_API aw_status aw_graph_destroy(aw_graph *graph);

typedef struct aw_graph_info {
    size_t size;
    int32_t nodes;
    int32_t streams;
    bool native; /* a launch is one of a CUDA or HIP graph; otherwise each node is queued in turn */
} aw_graph_info;

/* The caller sets info->size. */
AW_API aw_status aw_graph_describe(aw_graph *graph, aw_graph_info *info);

#endif
