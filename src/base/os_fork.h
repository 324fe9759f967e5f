/* A global lock that the child of a fork finds free, with its data whole. */
#ifndef AW_BASE_OS_FORK_H
#define AW_BASE_OS_FORK_H

#include "base/os.h"
#include "base/os_file.h"

/* At file scope. A fork takes these in no set order, so take no other lock while holding one. */
#define AW_FORK_SAFE_MUTEX(name)                                                                   \
    static aw_mutex name;                                                                          \
    static void name##_before_fork(void) {                                                         \
        aw_lock(&(name));                                                                          \
    }                                                                                              \
    static void name##_after_fork(void) {                                                          \
        aw_unlock(&(name));                                                                        \
    }                                                                                              \
    __attribute__((constructor)) static void name##_watch_forks(void) {                            \
        aw_os_at_fork(name##_before_fork, name##_after_fork, name##_after_fork);                   \
    }                                                                                              \
    static aw_mutex name = AW_MUTEX_INIT

#endif
