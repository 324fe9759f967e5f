/* A device: its driver, its description and its context. */
#ifndef AW_RUNTIME_DEVICE_H
#define AW_RUNTIME_DEVICE_H

#include "base/os.h"
#include "driver/driver.h"

struct aw_device {
    const aw_driver *driver;
    aw_device_info info;
    void *context; /* once started */
    _Atomic bool started;
    aw_device *next;
};

/* Makes `context` valid. Whatever holds a stream, an event or a kernel has already done this. */
aw_status aw_device_start(aw_device *device);

#endif
