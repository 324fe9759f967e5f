#include "runtime/timeline.h"

#include "base/memory.h"
#include "driver/graph.h"
#include "driver/memory.h"

#include <stdatomic.h>

struct aw_timeline {
    atomic_int references;
    aw_device *device;
    void *native;

    /* Of a stream. */
    aw_mutex lock;
    void *event; /* made for the first record */
    _Atomic uint64_t marks;
    _Atomic uint64_t covered; /* marks that lie before the event, or whose work has finished */
    bool borrowed, closed;

    /* Of a capture. */
    _Atomic uint64_t holder;
    aw_timeline *next; /* among those of the host's captures */
};

static aw_status create(const aw_timeline *model, aw_timeline **timeline) {
    *timeline = aw_host_copy(model, sizeof *model);
    if (!*timeline)
        return AW_OUT_OF_MEMORY;
    (*timeline)->references = 1;
    (*timeline)->lock = (aw_mutex)AW_MUTEX_INIT;
    return AW_OK;
}

aw_status aw_timeline_of_stream(aw_device *device, void *native, bool borrowed,
                                aw_timeline **timeline) {
    *timeline = NULL;
    if (device->info.backend == AW_CPU)
        return AW_OK;
    return create(&(aw_timeline){.device = device, .native = native, .borrowed = borrowed},
                  timeline);
}

aw_status aw_timeline_of_capture(uint64_t capture, aw_timeline **timeline) {
    return create(&(aw_timeline){.holder = capture}, timeline);
}

aw_timeline *aw_timeline_retain(aw_timeline *timeline) {
    if (timeline)
        timeline->references++;
    return timeline;
}

void aw_timeline_release(aw_timeline *timeline) {
    if (!timeline || --timeline->references)
        return;
    if (timeline->event)
        AW_DRIVER(timeline->device, event_destroy, timeline->event);
    aw_host_free(timeline);
}

void aw_timeline_let_go(void *timeline) {
    ((aw_timeline *)timeline)->holder = 0;
    aw_timeline_release(timeline);
}

uint64_t aw_timeline_holder(const aw_timeline *timeline) {
    return timeline ? timeline->holder : 0;
}

static aw_status refuse_if_capturing(const aw_timeline *timeline) {
    bool capturing = false;
    if (!timeline->closed)
        AW_TRY(AW_DRIVER(timeline->device, stream_capturing, timeline->native, &capturing));
    if (timeline->closed || capturing)
        return AW_FAIL(AW_INVALID, "cannot wait for earlier work on a stream that the host has "
                                   "begun to capture");
    return AW_OK;
}

/* Under the lock. Another thread may begin a capture at any moment, and an event that is recorded
 * into one is harmless only until it is waited for: hence the second look. */
static aw_status record(aw_timeline *timeline) {
    aw_device *device = timeline->device;
    if (!timeline->event)
        AW_TRY(AW_DRIVER(device, memory->fence_create, &timeline->event));
    if (timeline->borrowed)
        return AW_DRIVER(device, event_record, timeline->event, timeline->native);
    AW_TRY(refuse_if_capturing(timeline));
    AW_TRY(AW_DRIVER(device, event_record, timeline->event, timeline->native));
    return refuse_if_capturing(timeline);
}

/* Gives the event that covers every mark so far, or NULL if none is needed. */
static aw_status catch_up(aw_timeline *timeline, void **event) {
    aw_lock(&timeline->lock);
    uint64_t marks = timeline->marks;
    aw_status status = timeline->covered < marks ? record(timeline) : AW_OK;
    if (status == AW_OK)
        timeline->covered = marks;
    *event = timeline->event;
    aw_unlock(&timeline->lock);
    return status;
}

aw_status aw_timeline_mark(aw_timeline *timeline) {
    if (!timeline || timeline->holder)
        return AW_OK;
    void *event = NULL;
    timeline->marks++;
    return timeline->borrowed ? catch_up(timeline, &event) : AW_OK;
}

bool aw_timeline_settle(aw_timeline *timeline) {
    void *event = NULL;
    return !timeline || (!timeline->holder && (timeline->covered == timeline->marks ||
                                               catch_up(timeline, &event) == AW_OK));
}

aw_status aw_timeline_order(aw_timeline *timeline, const aw_timeline *next) {
    if (!timeline || timeline == next)
        return AW_OK;
    void *event = NULL;
    AW_TRY(catch_up(timeline, &event));
    if (!event)
        return AW_OK;
    if (!next || next->holder)
        return AW_DRIVER(timeline->device, memory->fence_wait, event);
    return AW_DRIVER(timeline->device, stream_wait, next->native, event);
}

aw_status aw_timeline_synchronize_stream(aw_timeline *timeline) {
    if (!timeline)
        return AW_OK;
    uint64_t marks = timeline->marks;
    AW_TRY(AW_DRIVER(timeline->device, stream_synchronize, timeline->native));
    aw_lock(&timeline->lock);
    if (timeline->covered < marks)
        timeline->covered = marks;
    aw_unlock(&timeline->lock);
    return AW_OK;
}

void aw_timeline_close(aw_timeline *timeline) {
    if (!timeline)
        return;
    bool needed = timeline->references > 1;
    if (needed && !timeline->borrowed)
        aw_timeline_settle(timeline);
    aw_lock(&timeline->lock);
    if (needed && timeline->event && timeline->device->driver->memory->fence_detach)
        AW_DRIVER(timeline->device, memory->fence_detach, timeline->event);
    timeline->closed = true;
    aw_unlock(&timeline->lock);
    aw_timeline_release(timeline);
}

/* The host may wrap its stream anew for each call, so these are not kept in the aw_stream. */
static aw_mutex host_lock = AW_MUTEX_INIT;
static aw_timeline *host_timelines;

/* Forgets, on the way, those whose graphs are gone. */
static aw_timeline *find_host_timeline(const aw_device *device, const void *native,
                                       uint64_t capture) {
    aw_lock(&host_lock);
    aw_timeline **place = &host_timelines, *found = NULL;
    while ((found = *place) &&
           (found->holder != capture || found->device != device || found->native != native)) {
        if (found->holder) {
            place = &found->next;
        } else {
            *place = found->next;
            aw_timeline_release(found);
        }
    }
    aw_unlock(&host_lock);
    return found;
}

aw_status aw_timeline_of_host_capture(aw_device *device, void *native, aw_timeline **timeline) {
    uint64_t capture = 0;
    AW_TRY(AW_DRIVER(device, graphs->capture_id, native, &capture));
    capture |= UINT64_C(1) << 63; /* apart from the numbers of our own */
    *timeline = find_host_timeline(device, native, capture);
    if (*timeline)
        return AW_OK;
    AW_TRY(create(&(aw_timeline){.device = device, .native = native, .holder = capture}, timeline));
    /* Where the driver cannot say when the host's graph is gone, the hold never ends. */
    if (device->driver->graphs->when_capture_dies &&
        AW_DRIVER(device, graphs->when_capture_dies, native, aw_timeline_let_go, *timeline) ==
            AW_OK)
        aw_timeline_retain(*timeline);
    aw_lock(&host_lock);
    (*timeline)->next = host_timelines;
    host_timelines = *timeline;
    aw_unlock(&host_lock);
    return AW_OK;
}
