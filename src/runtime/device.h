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
    int fork_depth; /* of the process that started it */
    aw_device *next;

    /* Each is settled on first use. */
    struct aw_pool *_Atomic pool;
    _Atomic bool virtual_memory_checked, virtual_memory_sound;
    _Atomic int32_t fewest_native_nodes; /* for which a native graph pays */
};

/* Calls a function of a started device's driver, such as `copy` or `memory->map`. */
#define AW_DRIVER(device, function, ...) (device)->driver->function((device)->context, __VA_ARGS__)

/* Makes `context` valid. Whatever holds a stream, an event or a kernel has already done this. */
aw_status aw_device_start(aw_device *device);

/* Fails in the child of a fork, for a GPU that the parent started. */
aw_status aw_device_check_process(const aw_device *device);

#endif
