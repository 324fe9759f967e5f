/* Streams and events, and the two ways in which work enters a stream. */
#ifndef AW_RUNTIME_STREAM_H
#define AW_RUNTIME_STREAM_H

#include "runtime/device.h"

struct aw_stream {
    aw_device *device;
    void *native;
    bool owned;
};

struct aw_event {
    aw_device *device;
    void *native;
};

/* Our kernels take one struct, of at most this size, aligned to at most 64 bytes. */
enum { AW_ARGUMENT_BYTES = 4096 };

/* Both are finished with `arguments` when they return. */
aw_status aw_stream_launch(aw_stream *stream, void *function, const aw_launch_shape *shape,
                           void *arguments, size_t bytes);
aw_status aw_stream_run_tasks(aw_stream *stream, aw_task_fn task, int64_t count,
                              const void *arguments, size_t bytes);

#endif
