/* What a pool needs of a back end: virtual memory, and cheap events. The rules of driver.h hold.
 *
 * Addresses and sizes are multiples of the granularity. Nothing here waits for queued work, so the
 * caller unmaps only what the device has finished with.
 */
#ifndef AW_DRIVER_MEMORY_H
#define AW_DRIVER_MEMORY_H

#include "driver/driver.h"

struct aw_memory_driver {
    bool aliases; /* the same pages may be mapped at several addresses at once */

    /* Call it before the six below. It fails where the device has no virtual memory. */
    aw_status (*granularity)(void *context, size_t *bytes);

    aw_status (*reserve)(void *context, size_t bytes, size_t alignment, void **address);
    aw_status (*unreserve)(void *context, void *address, size_t bytes); /* with nothing mapped */

    aw_status (*pages_create)(void *context, size_t bytes, void **pages);
    aw_status (*pages_destroy)(void *context, void *pages); /* mapped nowhere */

    /* Maps the whole of `pages` and grants access, or else does neither. Each unmap undoes exactly
     * one map: ROCm releases only the mapping at the first address. */
    aw_status (*map)(void *context, void *address, size_t bytes, void *pages);
    aw_status (*unmap)(void *context, void *address, size_t bytes);

    /* Only where virtual memory is not to be trusted until a self-check has passed. */
    aw_status (*free_bytes)(void *context, size_t *bytes);

    /* GPUs only, with or without virtual memory. A fence is an event that takes no time stamp. */
    aw_status (*fence_create)(void *context, void **event);
    /* Blocks the host, even while the fence's stream is being captured. */
    aw_status (*fence_wait)(void *context, void *event);
    /* Keeps a fence usable once its stream is destroyed. NULL where it is so anyway. */
    aw_status (*fence_detach)(void *context, void *event);
    aw_status (*wait_idle)(void *context);
};

extern const aw_memory_driver aw_cpu_memory, aw_cuda_memory, aw_hip_memory;

#endif
