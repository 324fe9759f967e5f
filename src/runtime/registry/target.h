/* Which of a module's code objects a GPU can run. */
#ifndef AW_RUNTIME_REGISTRY_TARGET_H
#define AW_RUNTIME_REGISTRY_TARGET_H

#include <anywave/device.h>

/* 0 if code for `target` cannot run on the device; otherwise, the higher the better. */
int aw_target_suits(const char *target, const aw_device_info *device);

#endif
