/* Locks, clocks and the environment. The os*.h headers hold every call to the operating system. */
#ifndef AW_BASE_OS_H
#define AW_BASE_OS_H

#include "base/status.h"

#include <pthread.h>

typedef pthread_mutex_t aw_mutex;
#define AW_MUTEX_INIT PTHREAD_MUTEX_INITIALIZER

static inline void aw_lock(aw_mutex *mutex) {
    pthread_mutex_lock(mutex);
}

static inline void aw_unlock(aw_mutex *mutex) {
    pthread_mutex_unlock(mutex);
}

typedef pthread_once_t aw_once;
#define AW_ONCE_INIT PTHREAD_ONCE_INIT

static inline void aw_call_once(aw_once *once, void (*function)(void)) {
    pthread_once(once, function);
}

/* Seconds on a clock that never goes back. */
double aw_os_seconds(void);

/* An environment variable, or NULL where it is unset or empty. */
const char *aw_os_variable(const char *name);

#endif
