#include "runtime/compile.h"

#include "base/memory.h"

aw_status aw_kernel_compile(const aw_device_info *info, const aw_kernel_spec *spec, aw_blob *code) {
    const aw_compiler *compiler = aw_driver_of(info->backend)->compiler;
    aw_text source = {0};
    aw_status status = aw_kernel_source(spec, info->wave_size, &source);
    if (status == AW_OK)
        status = compiler->compile(source.chars, spec->entry, info->target, code);
    aw_host_free(source.chars);
    return status;
}
