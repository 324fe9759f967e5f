/* The library's own GPU kernels. Each variant is a module of the registry from its first use on,
 * and is never unregistered. */
#ifndef AW_RUNTIME_KERNEL_H
#define AW_RUNTIME_KERNEL_H

#include "runtime/device.h"
#include "runtime/source.h"

/* The driver's function for a variant, compiled and loaded on first use and kept from then on.
 * Different variants may be loaded by several threads at once. */
aw_status aw_kernel_load(aw_device *device, const aw_kernel_spec *spec, void **function);

/* Whether that has been done. */
bool aw_kernel_is_loaded(const aw_device *device, const aw_kernel_spec *spec);

#endif
