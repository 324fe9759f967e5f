/* A pool's insides, and how a graph keeps its buffers. */
#ifndef AW_RUNTIME_POOL_POOL_H
#define AW_RUNTIME_POOL_POOL_H

#include "runtime/pool/heap.h"
#include "runtime/table.h"

#include <anywave/pool.h>

typedef struct aw_buffer {
    aw_link link; /* by address */
    aw_pool *pool;
    aw_placement placement;
    size_t bytes;
    aw_timeline *home; /* of the capture that allocated it, whose graph writes there too */
    int pins;
    bool freed;             /* but a graph still needs it */
    aw_timeline *freed_on;  /* then */
    struct aw_buffer *next; /* among those, or among the spares */
} aw_buffer;

struct aw_pool {
    _Atomic int references; /* the user's, each pin's and each capture's */
    aw_device *device;
    aw_pool *next;

    aw_mutex lock;
    aw_heap heap;
    aw_table buffers;
    aw_buffer *lingering, *spares;
    size_t live, peak_live;
};

/* In the form that aw_capture_keep takes. */
void aw_pool_retain(void *pool);
void aw_pool_release(void *object);

/* Takes the pool_limit setting, if this is the device's own pool. Without the lock. */
aw_status aw_pool_follow_settings(aw_pool *pool);

/* Under the lock: hands back the freed buffers that no graph needs any more. */
void aw_pool_sweep(aw_pool *pool);

/* Keeps the buffer of any pool that holds `address`, even if it is freed; NULL if there is none.
 * What the capture with the given number allocated needs no pin, and gets none. */
aw_buffer *aw_buffer_pin(const aw_device *device, const void *address, uint64_t capture);

/* `user` is the work that may still touch it. `buffer` may be NULL. */
void aw_buffer_unpin(aw_buffer *buffer, aw_timeline *user);

#endif
