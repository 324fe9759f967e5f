/* Our own captures. They are lists in host memory, of which the driver knows nothing. Each of these
 * takes a stream that has one open, unless it says otherwise. */
#ifndef AW_RUNTIME_GRAPH_CAPTURE_H
#define AW_RUNTIME_GRAPH_CAPTURE_H

#include "runtime/graph/node.h"

aw_status aw_capture_add(aw_stream *stream, const aw_work *work);

/* Has the graph keep an object. With a NULL `retain` this takes over one of the caller's
 * references, even when it fails. */
aw_status aw_capture_keep(aw_stream *stream, void *object, aw_reference_fn retain,
                          aw_reference_fn release);

/* Has the graph keep what another does. */
aw_status aw_capture_include(aw_stream *stream, aw_holdings *inner);

aw_status aw_capture_timeline(aw_stream *stream, aw_timeline **timeline);

aw_status aw_capture_record(aw_stream *stream, aw_event *event);

/* Here it is enough that the event was recorded in a capture: the stream then joins that one. */
aw_status aw_capture_wait(aw_stream *stream, aw_event *event);

/* For a stream that is being destroyed. If it began the capture, that is discarded. */
void aw_capture_leave(aw_stream *stream);

typedef struct aw_recording {
    aw_nodes nodes;
    aw_holdings *holdings;
} aw_recording;

/* Ends the capture that the stream began, and fails if there is none. */
aw_status aw_capture_finish(aw_stream *stream, aw_recording *recording);

/* `user` is the launch that may still be running. */
void aw_recording_free(aw_recording *recording, aw_timeline *user);

#endif
