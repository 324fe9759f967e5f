/* From a kernel's source to its code object, by way of the databases.
 *
 * These use only the back end, target and wave size of `info`, so they need no device.
 */
#ifndef AW_RUNTIME_COMPILE_H
#define AW_RUNTIME_COMPILE_H

#include "driver/driver.h"
#include "runtime/source.h"

/* The system database's code, whatever compiler made it; or else as aw_kernel_compile_here. */
aw_status aw_kernel_compile(const aw_device_info *info, const aw_kernel_spec *spec, aw_blob *code);

/* The code of this machine's compiler, from the user database or else compiled and stored there.
 * With no compiler, any stored code will do. */
aw_status aw_kernel_compile_here(const aw_device_info *info, const aw_kernel_spec *spec,
                                 aw_blob *code);

/* The same for a translation unit that is not one of the library's. */
aw_status aw_source_compile(const aw_device_info *info, const char *source, const char *name,
                            aw_blob *code);

/* Sees to it that a database has the kernel, and fails if none can. */
aw_status aw_kernel_store(const aw_device_info *info, const aw_kernel_spec *spec);

/* Whether the kernel can be had without compiling it. Quick after the first time. */
bool aw_kernel_is_compiled(const aw_device_info *info, const aw_kernel_spec *spec);

/* Whether the system database has kernels for the target. */
bool aw_kernels_prebuilt(const aw_device_info *info);

#endif
