#include "runtime/stream.h"

#include "base/memory.h"

#define CALL(holder, function, ...)                                                                \
    (holder)->device->driver->function((holder)->device->context, __VA_ARGS__)

aw_status aw_stream_wrap(aw_device *device, void *native, aw_stream **stream) {
    AW_REQUIRE(device);
    AW_REQUIRE(stream);
    *stream = NULL;
    AW_TRY(aw_device_start(device));
    *stream = aw_host_copy(&(aw_stream){.device = device, .native = native}, sizeof **stream);
    return *stream ? AW_OK : AW_OUT_OF_MEMORY;
}

aw_status aw_stream_create(aw_device *device, aw_stream **stream) {
    AW_TRY(aw_stream_wrap(device, NULL, stream));
    aw_status status = CALL(*stream, stream_create, &(*stream)->native);
    (*stream)->owned = true;
    if (status != AW_OK) {
        aw_host_free(*stream);
        *stream = NULL;
    }
    return status;
}

aw_status aw_stream_destroy(aw_stream *stream) {
    aw_status status =
        stream && stream->owned ? CALL(stream, stream_destroy, stream->native) : AW_OK;
    aw_host_free(stream);
    return status;
}

aw_status aw_stream_native(const aw_stream *stream, void **native) {
    AW_REQUIRE(stream);
    AW_REQUIRE(native);
    *native = stream->native;
    return AW_OK;
}

aw_status aw_stream_synchronize(aw_stream *stream) {
    AW_REQUIRE(stream);
    return CALL(stream, stream_synchronize, stream->native);
}

aw_status aw_stream_wait(aw_stream *stream, aw_event *event) {
    AW_REQUIRE(stream);
    AW_REQUIRE(event);
    if (event->device->driver != stream->device->driver)
        return AW_FAIL(AW_INVALID, "a stream on %s cannot wait for an event on %s",
                       stream->device->info.id, event->device->info.id);
    return CALL(stream, stream_wait, stream->native, event->native);
}

aw_status aw_copy(aw_stream *stream, void *to, const void *from, size_t bytes) {
    AW_REQUIRE(stream);
    if (!bytes)
        return AW_OK;
    AW_REQUIRE(to);
    AW_REQUIRE(from);
    return CALL(stream, copy, stream->native, to, from, bytes);
}

aw_status aw_fill(aw_stream *stream, void *to, uint8_t byte, size_t bytes) {
    AW_REQUIRE(stream);
    if (!bytes)
        return AW_OK;
    AW_REQUIRE(to);
    return CALL(stream, fill, stream->native, to, byte, bytes);
}

aw_status aw_stream_launch(aw_stream *stream, void *function, const aw_launch_shape *shape,
                           void *arguments, size_t bytes) {
    (void)bytes;
    return CALL(stream, launch, stream->native, function, shape, &arguments);
}

aw_status aw_stream_run_tasks(aw_stream *stream, aw_task_fn task, int64_t count,
                              const void *arguments, size_t bytes) {
    (void)bytes;
    return CALL(stream, run_tasks, task, arguments, count);
}

aw_status aw_event_create(aw_device *device, aw_event **event) {
    AW_REQUIRE(device);
    AW_REQUIRE(event);
    *event = NULL;
    AW_TRY(aw_device_start(device));
    aw_event *fresh = aw_host_copy(&(aw_event){.device = device}, sizeof *fresh);
    aw_status status = fresh ? CALL(fresh, event_create, &fresh->native) : AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        *event = fresh;
    else
        aw_host_free(fresh);
    return status;
}

aw_status aw_event_destroy(aw_event *event) {
    aw_status status = event ? CALL(event, event_destroy, event->native) : AW_OK;
    aw_host_free(event);
    return status;
}

aw_status aw_event_record(aw_event *event, aw_stream *stream) {
    AW_REQUIRE(event);
    AW_REQUIRE(stream);
    if (event->device != stream->device)
        return AW_FAIL(AW_INVALID, "the event is on %s but the stream is on %s",
                       event->device->info.id, stream->device->info.id);
    return CALL(event, event_record, event->native, stream->native);
}

aw_status aw_event_synchronize(aw_event *event) {
    AW_REQUIRE(event);
    return CALL(event, event_synchronize, event->native);
}

aw_status aw_event_done(aw_event *event, bool *done) {
    AW_REQUIRE(event);
    AW_REQUIRE(done);
    return CALL(event, event_done, event->native, done);
}

aw_status aw_event_elapsed(aw_event *start, aw_event *end, double *milliseconds) {
    AW_REQUIRE(start);
    AW_REQUIRE(milliseconds);
    AW_TRY(aw_event_synchronize(end));
    if (start->device != end->device)
        return AW_FAIL(AW_INVALID, "the events are on different devices, %s and %s",
                       start->device->info.id, end->device->info.id);
    return CALL(end, event_elapsed, start->native, end->native, milliseconds);
}
