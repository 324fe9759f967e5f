/* What the GPU drivers have in common. */
#ifndef AW_DRIVER_VENDOR_H
#define AW_DRIVER_VENDOR_H

#include "driver/driver.h"

#include <stdatomic.h>

enum { AW_MOST_DEVICES = 64 }; /* of one vendor */

/* How a call into a vendor's runtime treats the state of the host program. */
typedef enum aw_call_kind {
    /* Queues work, and so takes part in any capture of its stream. */
    AW_CALL_QUEUES,
    /* Allocates, loads, asks or waits. By default that would break a capture that the host has open
     * on any stream, so the thread's capture mode is relaxed for the call. */
    AW_CALL_MANAGES,
    /* The same, but it succeeds without a call where the runtime is gone: after a fork, and at
     * exit. Destructors run at those times. */
    AW_CALL_RELEASES,
} aw_call_kind;

/* Remembers which process started a vendor's runtime. Start from {0}. */
typedef struct aw_owner {
    atomic_int depth; /* the fork depth, plus one */
} aw_owner;

/* Makes this process the owner if there is none, and fails if its parent is. */
aw_status aw_owner_claim(aw_owner *owner, const char *runtime);

/* Adds the kernel and the compiler's log to the message, and gives AW_COMPILE_ERROR. `size` and
 * `read` are the compiler's own calls for the log, which have one form for both vendors. */
aw_status aw_compile_failure(void *program, int (*size)(void *, size_t *),
                             int (*read)(void *, char *), const char *name, const char *target);

/* Adds the shape to the message, and gives `status`. */
aw_status aw_launch_failure(aw_status status, const aw_launch_shape *shape);

#endif
