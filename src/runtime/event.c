/* Events. One whose latest record lies in a capture of ours is only a place in that capture. */
#include "base/memory.h"
#include "runtime/graph/capture.h"

aw_status aw_event_create(aw_device *device, aw_event **event) {
    AW_REQUIRE(event);
    *event = NULL;
    AW_REQUIRE(device);
    AW_TRY(aw_device_start(device));
    aw_event *fresh = aw_host_copy(&(aw_event){.device = device}, sizeof *fresh);
    aw_status status = fresh ? AW_DRIVER(device, event_create, &fresh->native) : AW_OUT_OF_MEMORY;
    if (status == AW_OK)
        *event = fresh;
    else
        aw_host_free(fresh);
    return status;
}

aw_status aw_event_destroy(aw_event *event) {
    aw_status status = event ? AW_DRIVER(event->device, event_destroy, event->native) : AW_OK;
    aw_host_free(event);
    return status;
}

aw_status aw_event_record(aw_event *event, aw_stream *stream) {
    AW_REQUIRE(event);
    AW_REQUIRE(stream);
    if (event->device != stream->device)
        return AW_FAIL(AW_INVALID, "the event is on %s but the stream is on %s",
                       event->device->info.id, stream->device->info.id);
    if (stream->capture)
        return aw_capture_record(stream, event);
    AW_TRY(AW_DRIVER(event->device, event_record, event->native, stream->native));
    event->capture = 0;
    return AW_OK;
}

aw_status aw_stream_wait(aw_stream *stream, aw_event *event) {
    AW_REQUIRE(stream);
    AW_REQUIRE(event);
    if (event->device->driver != stream->device->driver)
        return AW_FAIL(AW_INVALID, "a stream on %s cannot wait for an event on %s",
                       stream->device->info.id, event->device->info.id);
    if (stream->capture || event->capture)
        return aw_capture_wait(stream, event);
    return AW_DRIVER(stream->device, stream_wait, stream->native, event->native);
}

static aw_status check_real(const aw_event *event) {
    if (event->capture)
        return AW_FAIL(AW_INVALID, "the event was recorded in a capture, where it only orders "
                                   "streams; record it again after the graph's launch");
    return AW_OK;
}

aw_status aw_event_synchronize(aw_event *event) {
    AW_REQUIRE(event);
    AW_TRY(check_real(event));
    return AW_DRIVER(event->device, event_synchronize, event->native);
}

aw_status aw_event_done(aw_event *event, bool *done) {
    AW_REQUIRE(event);
    AW_REQUIRE(done);
    AW_TRY(check_real(event));
    return AW_DRIVER(event->device, event_done, event->native, done);
}

aw_status aw_event_elapsed(aw_event *start, aw_event *end, double *milliseconds) {
    AW_REQUIRE(start);
    AW_REQUIRE(milliseconds);
    AW_TRY(check_real(start));
    AW_TRY(aw_event_synchronize(end));
    if (start->device != end->device)
        return AW_FAIL(AW_INVALID, "the events are on different devices, %s and %s",
                       start->device->info.id, end->device->info.id);
    return AW_DRIVER(end->device, event_elapsed, start->native, end->native, milliseconds);
}
