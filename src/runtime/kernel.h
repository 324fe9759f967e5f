/* Kernels that are loaded on a device. */
#ifndef AW_RUNTIME_KERNEL_H
#define AW_RUNTIME_KERNEL_H

#include "runtime/device.h"
#include "runtime/source.h"

/* The driver's function for a variant, compiled and loaded on first use and kept from then on. */
aw_status aw_kernel_load(aw_device *device, const aw_kernel_spec *spec, void **function);

#endif
