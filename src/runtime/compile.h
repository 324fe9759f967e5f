/* From a kernel's source to its code object. */
#ifndef AW_RUNTIME_COMPILE_H
#define AW_RUNTIME_COMPILE_H

#include "driver/driver.h"
#include "runtime/source.h"

/* Uses only the back end, target and wave size of `info`, so it needs no device. */
aw_status aw_kernel_compile(const aw_device_info *info, const aw_kernel_spec *spec, aw_blob *code);

#endif
