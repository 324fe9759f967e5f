#include "runtime/stream.h"

#include "base/memory.h"
#include "runtime/graph/capture.h"

/* Takes over `native` if it is owned, even on failure. */
static aw_status adopt(aw_device *device, void *native, bool owned, aw_stream **stream) {
    aw_stream fresh = {device, native, owned, .exposed = !owned && device->driver->graphs};
    if (aw_timeline_of_stream(device, native, !owned, &fresh.timeline) == AW_OK)
        *stream = aw_host_copy(&fresh, sizeof fresh);
    if (*stream)
        return AW_OK;
    aw_timeline_release(fresh.timeline);
    if (owned)
        AW_DRIVER(device, stream_destroy, native);
    return AW_OUT_OF_MEMORY;
}

aw_status aw_stream_wrap(aw_device *device, void *native, aw_stream **stream) {
    AW_REQUIRE(stream);
    *stream = NULL;
    AW_REQUIRE(device);
    AW_TRY(aw_device_start(device));
    return adopt(device, native, false, stream);
}

aw_status aw_stream_create(aw_device *device, aw_stream **stream) {
    AW_REQUIRE(stream);
    *stream = NULL;
    AW_REQUIRE(device);
    AW_TRY(aw_device_start(device));
    void *native = NULL;
    AW_TRY(AW_DRIVER(device, stream_create, &native));
    return adopt(device, native, true, stream);
}

aw_status aw_stream_destroy(aw_stream *stream) {
    if (!stream)
        return AW_OK;
    if (stream->capture)
        aw_capture_leave(stream);
    aw_timeline_close(stream->timeline);
    aw_status status =
        stream->owned ? AW_DRIVER(stream->device, stream_destroy, stream->native) : AW_OK;
    aw_host_free(stream);
    return status;
}

aw_status aw_stream_native(const aw_stream *stream, void **native) {
    AW_REQUIRE(stream);
    AW_REQUIRE(native);
    ((aw_stream *)stream)->exposed = stream->device->driver->graphs != NULL;
    *native = stream->native;
    return AW_OK;
}

aw_status aw_stream_host_capturing(const aw_stream *stream, bool *capturing) {
    *capturing = false;
    return stream->exposed ? AW_DRIVER(stream->device, stream_capturing, stream->native, capturing)
                           : AW_OK;
}

aw_status aw_stream_capturing(const aw_stream *stream, bool *capturing) {
    *capturing = stream->capture != NULL;
    return *capturing ? AW_OK : aw_stream_host_capturing(stream, capturing);
}

aw_status aw_stream_timeline(aw_stream *stream, aw_timeline **timeline) {
    if (stream->capture)
        return aw_capture_timeline(stream, timeline);
    bool capturing = false;
    AW_TRY(aw_stream_host_capturing(stream, &capturing));
    *timeline = stream->timeline;
    return capturing ? aw_timeline_of_host_capture(stream->device, stream->native, timeline)
                     : AW_OK;
}

/* Asking the driver to wait would ruin a capture of the host's, so that is refused here too. */
aw_status aw_stream_synchronize(aw_stream *stream) {
    AW_REQUIRE(stream);
    bool capturing = false;
    AW_TRY(aw_stream_capturing(stream, &capturing));
    if (capturing)
        return AW_FAIL(AW_INVALID, "cannot synchronize a stream that is being captured; end the "
                                   "capture and launch the graph first");
    return aw_timeline_synchronize_stream(stream->timeline);
}

aw_status aw_stream_queue(aw_stream *stream, const aw_work *work) {
    return stream->capture ? aw_capture_add(stream, work) : aw_work_run(work, stream);
}

aw_status aw_stream_launch(aw_stream *stream, void *function, const aw_launch_shape *shape,
                           void *arguments, size_t bytes) {
    return aw_stream_queue(stream, &(aw_work){AW_WORK_LAUNCH, function, .shape = *shape,
                                              .arguments = arguments, .argument_bytes = bytes});
}

aw_status aw_stream_run_tasks(aw_stream *stream, aw_task_fn task, int64_t count,
                              const void *arguments, size_t bytes) {
    return aw_stream_queue(stream,
                           &(aw_work){AW_WORK_TASKS, .task = task, .tasks = count,
                                      .arguments = (void *)arguments, .argument_bytes = bytes});
}

static aw_status queue_transfer(aw_stream *stream, aw_work_kind kind, aw_transfer transfer) {
    const aw_hole holes[] = {{offsetof(aw_transfer, to), transfer.to},
                             {offsetof(aw_transfer, from), transfer.from}};
    return aw_stream_queue(stream, &(aw_work){.kind = kind,
                                              .arguments = &transfer,
                                              .argument_bytes = sizeof transfer,
                                              .holes = holes,
                                              .hole_count = AW_COUNT(holes)});
}

aw_status aw_copy(aw_stream *stream, void *to, const void *from, size_t bytes) {
    AW_REQUIRE(stream);
    if (!bytes)
        return AW_OK;
    AW_REQUIRE(to);
    AW_REQUIRE(from);
    return queue_transfer(stream, AW_WORK_COPY, (aw_transfer){to, from, bytes});
}

aw_status aw_fill(aw_stream *stream, void *to, uint8_t byte, size_t bytes) {
    AW_REQUIRE(stream);
    if (!bytes)
        return AW_OK;
    AW_REQUIRE(to);
    return queue_transfer(stream, AW_WORK_FILL, (aw_transfer){to, NULL, bytes, byte});
}
