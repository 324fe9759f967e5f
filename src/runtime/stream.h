/* Streams and events, and the way in which work enters a stream. */
#ifndef AW_RUNTIME_STREAM_H
#define AW_RUNTIME_STREAM_H

#include "runtime/timeline.h"
#include "runtime/work.h"

typedef struct aw_capture aw_capture;

/* A capture's streams are its lanes. */
enum { AW_MOST_LANES = 32 };

/* The nodes of a capture that something comes after: in each lane, one plus an index, or 0. */
typedef struct aw_frontier {
    int32_t node[AW_MOST_LANES];
} aw_frontier;

struct aw_stream {
    aw_device *device;
    void *native;
    bool owned;
    _Atomic bool exposed; /* the host has the native handle, and so may capture it */
    aw_timeline *timeline;
    aw_capture *_Atomic capture; /* ours, while one is open */
};

struct aw_event {
    aw_device *device;
    void *native;
    _Atomic uint64_t capture; /* the number of the one that has the latest record, or 0 */
    aw_frontier frontier;     /* of that record */
};

/* Runs the work, or records it in the stream's capture. Finished with it on return. */
aw_status aw_stream_queue(aw_stream *stream, const aw_work *work);

/* The same for a kernel or tasks whose addresses are plain pointers. */
aw_status aw_stream_launch(aw_stream *stream, void *function, const aw_launch_shape *shape,
                           void *arguments, size_t bytes);
aw_status aw_stream_run_tasks(aw_stream *stream, aw_task_fn task, int64_t count,
                              const void *arguments, size_t bytes);

/* Whether the host is capturing the stream. */
aw_status aw_stream_host_capturing(const aw_stream *stream, bool *capturing);

/* Whether the host is, or we are. */
aw_status aw_stream_capturing(const aw_stream *stream, bool *capturing);

/* Whether any capture of ours is open on the device. */
bool aw_device_capturing(const aw_device *device);

/* The timeline of what is queued now: the stream's, or that of a capture. The stream holds it. */
aw_status aw_stream_timeline(aw_stream *stream, aw_timeline **timeline);

#endif
