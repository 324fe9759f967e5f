/* A handle: a device, the caller's stream, and the convolutions that it has met. */
#ifndef MI_HANDLE_H
#define MI_HANDLE_H

#include "conv/menu_cache.h"
#include "status.h"

#include <pthread.h>

struct miopenHandle {
    aw_device *device;
    pthread_mutex_t lock; /* for everything below */
    miopenAcceleratorQueue_t native;
    aw_stream *stream;
    mi_menu_cache menus;
    bool profiling, timed;
    aw_event *start, *end; /* around the latest call's work, once that has been `timed` */
};

/* Under the lock, these two go around the work of a call, for miopenGetKernelTime. */
aw_status mi_timer_start(miopenHandle_t handle);
aw_status mi_timer_stop(miopenHandle_t handle);

/* Takes the lock and evaluates `call`, which queues work on handle->stream and gives an aw_status.
 * Returns from the function if that fails. */
#define MI_QUEUE(handle, call)                                                                     \
    do {                                                                                           \
        MI_REQUIRE(handle);                                                                        \
        pthread_mutex_lock(&(handle)->lock);                                                       \
        aw_status queued_ = mi_timer_start(handle);                                                \
        queued_ = queued_ == AW_OK ? (call) : queued_;                                             \
        queued_ = queued_ == AW_OK ? mi_timer_stop(handle) : queued_;                              \
        pthread_mutex_unlock(&(handle)->lock);                                                     \
        MI_TRY_AW(queued_);                                                                        \
    } while (0)

#endif
