/* Pooling with any padding. MIOpen allows windows that lie wholly in the padding, and anywave does
 * not, so their outputs are filled in and anywave is given the others. */
#ifndef MI_POOLING_WINDOWS_H
#define MI_POOLING_WINDOWS_H

#include "status.h"

#include <anywave/pooling.h>

/* The arguments of aw_pooling, with the same padding on both sides. */
typedef struct mi_windows {
    aw_pooling_desc desc;
    aw_tensor_desc tensors[AW_POOLING_OPERANDS];
    const void *data[AW_POOLING_OPERANDS];
    int count;
} mi_windows;

/* Checks what leaving windows out would hide from anywave: the addresses and the shapes. */
miopenStatus_t mi_windows_check(const mi_windows *windows);

/* The mean of no elements is 0, and their maximum is the type's lowest finite value. */
aw_status mi_windows_queue(aw_device *device, aw_stream *stream, aw_pooling_pass pass,
                           const mi_windows *windows);

#endif
