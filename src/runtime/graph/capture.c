#include "runtime/graph/capture.h"

#include "base/memory.h"
#include "base/os_fork.h"

#include <anywave/graph.h>

typedef struct lane {
    aw_stream *stream;     /* NULL once destroyed */
    aw_frontier frontier;  /* what its next node comes after */
    aw_timeline *timeline; /* made on first use; the holdings own it */
} lane;

struct aw_capture {
    uint64_t number;
    aw_device *device;
    aw_recording recording;
    lane lanes[AW_MOST_LANES]; /* the first began it */
    aw_capture *next;
};

/* Guards every open capture. It is held only to edit lists, and no other is taken under it. */
AW_FORK_SAFE_MUTEX(lock);
static aw_capture *captures;
static uint64_t last_number;

/* Takes the lock, unless it fails. */
static aw_status enter(const aw_stream *stream, aw_capture **capture, lane **own) {
    aw_lock(&lock);
    *capture = stream->capture;
    if (!*capture) {
        aw_unlock(&lock);
        return AW_FAIL(AW_INVALID, "the stream is not being captured; call aw_capture_begin");
    }
    for (*own = (*capture)->lanes; (*own)->stream != stream;)
        ++*own;
    return AW_OK;
}

static aw_status leave(aw_status status) {
    aw_unlock(&lock);
    return status;
}

static aw_status refuse_if_capturing(const aw_stream *stream) {
    bool capturing = false;
    AW_TRY(aw_stream_capturing(stream, &capturing));
    return capturing ? AW_FAIL(AW_INVALID, "the stream is already being captured") : AW_OK;
}

aw_status aw_capture_begin(aw_stream *stream) {
    AW_REQUIRE(stream);
    AW_TRY(refuse_if_capturing(stream));
    aw_capture *capture = aw_host_new(sizeof *capture);
    aw_holdings *holdings = capture ? aw_holdings_create() : NULL;
    if (!holdings) {
        aw_host_free(capture);
        return AW_OUT_OF_MEMORY;
    }
    capture->device = stream->device;
    capture->recording = (aw_recording){{.lanes = 1}, holdings};
    capture->lanes[0].stream = stream;
    aw_lock(&lock);
    capture->number = ++last_number;
    capture->next = captures;
    captures = capture;
    stream->capture = capture;
    return leave(AW_OK);
}

bool aw_device_capturing(const aw_device *device) {
    aw_lock(&lock);
    const aw_capture *capture = captures;
    while (capture && capture->device != device)
        capture = capture->next;
    aw_unlock(&lock);
    return capture != NULL;
}

aw_status aw_capture_position(aw_stream *stream, int32_t *position) {
    AW_REQUIRE(stream);
    AW_REQUIRE(position);
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    *position = capture->recording.nodes.count;
    return leave(AW_OK);
}

static aw_status append(aw_stream *stream, const aw_payload *payload) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    const aw_node node = {*payload, (int)(own - capture->lanes), own->frontier};
    aw_status status = aw_nodes_add(&capture->recording.nodes, &node);
    if (status == AW_OK) {
        own->frontier = (aw_frontier){0};
        own->frontier.node[node.lane] = capture->recording.nodes.count;
    }
    return leave(status);
}

aw_status aw_capture_add(aw_stream *stream, const aw_work *work) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    uint64_t number = capture->number;
    aw_unlock(&lock);

    aw_payload payload;
    AW_TRY(aw_payload_create(&payload, stream->device, work, number));
    aw_status status = append(stream, &payload);
    if (status != AW_OK)
        aw_payload_free(&payload, NULL);
    return status;
}

aw_status aw_capture_keep(aw_stream *stream, void *object, aw_reference_fn retain,
                          aw_reference_fn release) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    bool taken = false;
    if (retain)
        retain(object);
    aw_status status = enter(stream, &capture, &own);
    if (status == AW_OK)
        status = leave(aw_holdings_add(capture->recording.holdings, object, release, &taken));
    if (!taken)
        release(object);
    return status;
}

aw_status aw_capture_include(aw_stream *stream, aw_holdings *inner) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    return leave(aw_holdings_include(capture->recording.holdings, inner));
}

static aw_status add_timeline(aw_capture *capture, lane *own) {
    aw_timeline *fresh = NULL;
    bool taken = false;
    AW_TRY(aw_timeline_of_capture(capture->number, &fresh));
    aw_status status =
        aw_holdings_add(capture->recording.holdings, fresh, aw_timeline_let_go, &taken);
    if (taken)
        own->timeline = fresh;
    else
        aw_timeline_release(fresh);
    return status;
}

aw_status aw_capture_timeline(aw_stream *stream, aw_timeline **timeline) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    aw_status status = own->timeline ? AW_OK : add_timeline(capture, own);
    *timeline = own->timeline;
    return leave(status);
}

aw_status aw_capture_record(aw_stream *stream, aw_event *event) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    event->capture = capture->number;
    event->frontier = own->frontier;
    return leave(AW_OK);
}

static aw_status join(aw_stream *stream, const aw_event *event) {
    aw_capture *capture = captures;
    while (capture && capture->number != event->capture)
        capture = capture->next;
    if (!capture || capture->device != stream->device)
        return AW_FAIL(AW_INVALID, "the event was recorded in a capture that %s",
                       capture ? "is on another device" : "has ended; record it again");
    int *lanes = &capture->recording.nodes.lanes;
    if (*lanes == AW_MOST_LANES)
        return AW_FAIL(AW_UNSUPPORTED, "a capture may have at most %d streams", AW_MOST_LANES);
    capture->lanes[(*lanes)++].stream = stream;
    stream->capture = capture;
    return AW_OK;
}

aw_status aw_capture_wait(aw_stream *stream, aw_event *event) {
    if (!stream->capture) {
        AW_TRY(refuse_if_capturing(stream));
        aw_lock(&lock);
        AW_TRY(leave(join(stream, event)));
    }
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    if (event->capture != capture->number)
        return leave(AW_FAIL(AW_INVALID, "a captured stream may wait only for events of its own "
                                         "capture; wait for this one before the graph's launch"));
    for (int i = 0; i < AW_MOST_LANES; i++)
        if (own->frontier.node[i] < event->frontier.node[i])
            own->frontier.node[i] = event->frontier.node[i];
    return leave(AW_OK);
}

aw_status aw_capture_finish(aw_stream *stream, aw_recording *recording) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    AW_TRY(enter(stream, &capture, &own));
    if (own != capture->lanes)
        return leave(AW_FAIL(AW_INVALID, "only the stream that began a capture may end it"));
    for (int i = 0; i < capture->recording.nodes.lanes; i++)
        if (capture->lanes[i].stream)
            capture->lanes[i].stream->capture = NULL;
    aw_capture **place = &captures;
    while (*place != capture)
        place = &(*place)->next;
    *place = capture->next;
    *recording = capture->recording;
    aw_host_free(capture);
    return leave(AW_OK);
}

void aw_recording_free(aw_recording *recording, aw_timeline *user) {
    aw_nodes_free(&recording->nodes, user);
    aw_holdings_release(recording->holdings, user);
}

void aw_capture_leave(aw_stream *stream) {
    aw_capture *capture = NULL;
    lane *own = NULL;
    if (enter(stream, &capture, &own) != AW_OK)
        return;
    bool began = own == capture->lanes;
    if (!began)
        own->stream = NULL;
    aw_unlock(&lock);
    aw_recording recording;
    if (began && aw_capture_finish(stream, &recording) == AW_OK)
        aw_recording_free(&recording, NULL);
}
