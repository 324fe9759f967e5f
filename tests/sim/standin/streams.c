/* Streams, events and captures. A stream is a list of work that has not run yet. */
#include "standin/core.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { CAPTURE_NONE, CAPTURE_ACTIVE, CAPTURE_BROKEN, MODE_RELAXED = 2 };

typedef struct work {
    struct work *next;
    int (*run)(void *data);
    size_t bytes;
    _Alignas(64) char data[];
} work;

typedef struct work_list {
    work *first, *last;
} work_list;

/* Never freed, because an event may point at one whose handle is gone. */
typedef struct queue {
    struct queue *next;
    sim_device *device;
    bool is_default;
    work_list waiting, captured;
    long queued, done;
    int capture, failure;
} queue;

typedef struct stream_object {
    sim_object object;
    queue *queue;
} stream_object;

/* The point in a queue after so many pieces of work. */
typedef struct mark {
    queue *queue;
    long after;
} mark;

typedef struct event_object {
    sim_object object;
    mark recorded;
    double milliseconds;
} event_object;

static queue *queues;
static bool defers;
static _Thread_local int capture_mode;

void sim_defer(bool deferred) {
    SIM_LOCKED();
    defers = deferred;
}

__attribute__((constructor)) static void defer_from_environment(void) {
    defers = getenv("SIM_DEFER") != NULL;
}

static void append(work_list *list, int (*run)(void *), const void *data, size_t bytes) {
    work *fresh = sim_zeroed(sizeof *fresh + bytes);
    fresh->run = run;
    fresh->bytes = bytes;
    memcpy(fresh->data, data, bytes);
    *(list->first ? &list->last->next : &list->first) = fresh;
    list->last = fresh;
}

static void run_until(mark end) {
    for (queue *q = end.queue; q && q->done < end.after; q->done++) {
        work *next = q->waiting.first;
        q->waiting.first = next->next;
        int result = next->run(next->data);
        q->failure = q->failure ? q->failure : result;
        free(next);
    }
}

/* A real failure stays with its context. Here it is reported once, so that a test can go on. */
static int finish(mark end) {
    if (!end.queue)
        return 0;
    run_until(end);
    int failure = end.queue->failure;
    end.queue->failure = 0;
    return failure;
}

static mark end_of(queue *q) {
    return (mark){q, q->queued};
}

static queue *new_queue(sim_device *device, bool is_default) {
    queue *q = sim_zeroed(sizeof *q);
    *q = (queue){queues, device, is_default};
    queues = q;
    return q;
}

static int queue_of(sim_device *device, void *stream, queue **found) {
    if (stream) {
        SIM_TRY(sim_object_check(stream, "stream", device));
        *found = ((stream_object *)stream)->queue;
        return 0;
    }
    queue *q = queues;
    while (q && !(q->is_default && q->device == device))
        q = q->next;
    *found = q ? q : new_queue(device, true);
    return 0;
}

static int break_capture(queue *q, const char *what) {
    if (q->capture == CAPTURE_NONE)
        return 0;
    q->capture = CAPTURE_BROKEN;
    return sim_refuse(SIM_CAPTURE_UNSUPPORTED, "%s broke a capture", what);
}

int sim_check_no_capture(const char *what) {
    int result = 0;
    for (queue *q = queues; q && capture_mode != MODE_RELAXED; q = q->next)
        result |= break_capture(q, what);
    return result;
}

int sim_exchange_capture_mode(int *mode) {
    int previous = capture_mode;
    if (*mode < 0 || *mode > MODE_RELAXED)
        return SIM_INVALID_VALUE;
    capture_mode = *mode;
    *mode = previous;
    return 0;
}

int sim_enqueue(sim_device *device, void *stream, int (*run)(void *data), const void *data,
                size_t bytes) {
    queue *q = NULL;
    SIM_TRY(queue_of(device, stream, &q));
    if (q->capture == CAPTURE_BROKEN)
        return SIM_CAPTURE_INVALIDATED;
    append(q->capture ? &q->captured : &q->waiting, run, data, bytes);
    q->queued += !q->capture;
    return defers ? 0 : finish(end_of(q));
}

int sim_capture_begin(void *stream) {
    SIM_LOCKED();
    SIM_TRY(sim_object_check(stream, "stream", NULL));
    ((stream_object *)stream)->queue->capture = CAPTURE_ACTIVE;
    return 0;
}

int sim_capture_end(void *stream, int replays) {
    SIM_LOCKED();
    SIM_TRY(sim_object_check(stream, "stream", NULL));
    queue *q = ((stream_object *)stream)->queue;
    int result = q->capture == CAPTURE_ACTIVE ? 0 : SIM_CAPTURE_INVALIDATED;
    q->capture = CAPTURE_NONE;
    for (int i = 0; i < replays; i++)
        for (const work *w = q->captured.first; w && !result; w = w->next)
            result = sim_enqueue(q->device, stream, w->run, w->data, w->bytes);
    while (q->captured.first) {
        work *spent = q->captured.first;
        q->captured.first = spent->next;
        free(spent);
    }
    return result;
}

int sim_stream_create(sim_device *device, void **stream) {
    stream_object *s = sim_object_new("stream", device, sizeof *s);
    s->queue = new_queue(device, false);
    *stream = s;
    return 0;
}

int sim_stream_destroy(void *stream) {
    SIM_TRY(sim_object_check(stream, "stream", NULL));
    sim_object_delete(stream);
    return 0;
}

int sim_stream_synchronize(sim_device *device, void *stream) {
    queue *q = NULL;
    SIM_TRY(queue_of(device, stream, &q));
    SIM_TRY(break_capture(q, "waiting for its stream"));
    SIM_TRY(sim_check_no_capture("waiting for a stream"));
    return finish(end_of(q));
}

int sim_stream_capturing(sim_device *device, void *stream, int *state) {
    queue *q = NULL;
    SIM_TRY(queue_of(device, stream, &q));
    *state = q->capture;
    return 0;
}

void sim_device_drain(sim_device *device) {
    for (queue *q = queues; q; q = q->next)
        if (q->device == device)
            run_until(end_of(q));
}

int sim_device_synchronize(sim_device *device) {
    for (queue *q = queues; q; q = q->next)
        if (q->device == device) {
            SIM_TRY(break_capture(q, "waiting for the device"));
            SIM_TRY(finish(end_of(q)));
        }
    return 0;
}

static int run_wait(void *data) {
    run_until(*(mark *)data);
    return 0;
}

int sim_stream_wait(sim_device *device, void *stream, void *event) {
    SIM_TRY(sim_object_check(event, "event", NULL));
    return sim_enqueue(device, stream, run_wait, &((event_object *)event)->recorded, sizeof(mark));
}

int sim_event_create(sim_device *device, void **event) {
    *event = sim_object_new("event", device, sizeof(event_object));
    return 0;
}

int sim_event_destroy(void *event) {
    SIM_TRY(sim_object_check(event, "event", NULL));
    sim_object_delete(event);
    return 0;
}

static int run_record(void *data) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    for (event_object *e = NULL; (e = sim_object_next("event", e));)
        if (e == *(event_object **)data) /* unless it has been destroyed */
            e->milliseconds = 1e3 * (double)now.tv_sec + 1e-6 * (double)now.tv_nsec;
    return 0;
}

int sim_event_record(sim_device *device, void *event, void *stream) {
    queue *q = NULL;
    SIM_TRY(sim_object_check(event, "event", device));
    SIM_TRY(queue_of(device, stream, &q));
    SIM_TRY(sim_enqueue(device, stream, run_record, &event, sizeof event));
    ((event_object *)event)->recorded = end_of(q);
    return 0;
}

int sim_event_synchronize(void *event) {
    SIM_TRY(sim_object_check(event, "event", NULL));
    SIM_TRY(sim_check_no_capture("waiting for an event"));
    return finish(((event_object *)event)->recorded);
}

static bool reached(mark m) {
    return !m.queue || m.queue->done >= m.after;
}

int sim_event_query(void *event) {
    SIM_TRY(sim_object_check(event, "event", NULL));
    SIM_TRY(sim_check_no_capture("asking after an event"));
    return reached(((event_object *)event)->recorded) ? 0 : SIM_NOT_READY;
}

int sim_event_elapsed(void *start, void *end, float *milliseconds) {
    const event_object *first = start, *last = end;
    SIM_TRY(sim_object_check(start, "event", NULL));
    SIM_TRY(sim_object_check(end, "event", first->object.device));
    if (!first->recorded.queue || !last->recorded.queue)
        return sim_refuse(SIM_INVALID_HANDLE, "an event was timed before it was recorded");
    if (!reached(first->recorded) || !reached(last->recorded))
        return SIM_NOT_READY;
    *milliseconds = (float)(last->milliseconds - first->milliseconds);
    return 0;
}
