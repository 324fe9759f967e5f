/* A lock for many readers or one writer. A waiting writer keeps new readers out, so a thread must
 * not take it twice. */
#ifndef AW_BASE_OS_SHARED_LOCK_H
#define AW_BASE_OS_SHARED_LOCK_H

#include <pthread.h>

typedef pthread_rwlock_t aw_shared_lock;

#ifdef PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#define AW_SHARED_LOCK_INIT PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP
#else
#define AW_SHARED_LOCK_INIT PTHREAD_RWLOCK_INITIALIZER
#endif

static inline void aw_lock_shared(aw_shared_lock *lock) {
    pthread_rwlock_rdlock(lock);
}

static inline void aw_lock_alone(aw_shared_lock *lock) {
    pthread_rwlock_wrlock(lock);
}

/* After either. */
static inline void aw_unlock_shared(aw_shared_lock *lock) {
    pthread_rwlock_unlock(lock);
}

#endif
