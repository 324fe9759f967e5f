/* An event follows each step. On a GPU the observer is told of a step only once several more have
 * been queued, so that the device never waits for the host. */
#include "models/watch.h"

#include "models/walk.h"

enum { MOST_AHEAD = 16, EVENTS = MOST_AHEAD + 2 };

typedef struct watcher {
    aw_stream *stream;
    aw_vae_observer observe;
    void *context;
    int64_t ahead, queued, told;
    double work, total_work;
    aw_event *events[EVENTS]; /* step i lies between events i and i + 1, modulo their number */
    aw_vae_step steps[EVENTS];
} watcher;

static aw_status add_work(void *total, const aw_task *task) {
    *(double *)total += task->work;
    return AW_OK;
}

static aw_status tell_until(watcher *watch, int64_t end) {
    for (; watch->told < end; watch->told++) {
        aw_vae_step *step = &watch->steps[watch->told % EVENTS];
        AW_TRY(aw_event_elapsed(watch->events[watch->told % EVENTS],
                                watch->events[(watch->told + 1) % EVENTS], &step->milliseconds));
        watch->observe(watch->context, step);
    }
    return AW_OK;
}

static aw_status queue(void *context, const aw_task *task) {
    watcher *watch = context;
    const aw_shared_plan *plan = task->plan;
    watch->work += task->work;
    watch->steps[watch->queued % EVENTS] = (aw_vae_step){
        .size = sizeof(aw_vae_step),
        .layer = task->layer->name.text,
        .line = plan ? plan->problem.line : "",
        .solver = plan ? plan->choice.solver : "copy",
        .operations = plan ? plan->problem.operations : 0,
        .done = watch->work / watch->total_work,
    };
    AW_TRY(aw_task_queue(watch->stream, task));
    AW_TRY(aw_event_record(watch->events[++watch->queued % EVENTS], watch->stream));
    return tell_until(watch, watch->queued - watch->ahead);
}

static aw_status watch_pass(watcher *watch, aw_pass *pass, aw_device *device) {
    aw_device_info info = {sizeof info};
    AW_TRY(aw_device_describe(device, &info));
    watch->ahead = info.backend == AW_CPU ? 0 : MOST_AHEAD;
    for (int i = 0; i < EVENTS; i++)
        AW_TRY(aw_event_create(device, &watch->events[i]));
    AW_TRY(aw_pass_walk(pass, add_work, &watch->total_work));
    AW_TRY(aw_event_record(watch->events[0], watch->stream));
    AW_TRY(aw_pass_walk(pass, queue, watch));
    return tell_until(watch, watch->queued);
}

aw_status aw_pass_watch(aw_pass *pass, aw_device *device, aw_stream *stream,
                        aw_vae_observer observe, void *context) {
    watcher watch = {stream, observe, context};
    aw_status status = watch_pass(&watch, pass, device);
    for (int i = 0; i < EVENTS; i++)
        aw_event_destroy(watch.events[i]);
    return status;
}
