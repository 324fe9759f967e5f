#include "runtime/kernel.h"

#include "base/memory.h"
#include "runtime/compile.h"

#include <string.h>

typedef struct loaded {
    aw_device *device;
    aw_kernel_spec spec;
    void *function;
    struct loaded *next;
} loaded;

static aw_mutex lock = AW_MUTEX_INIT;
static loaded *kernels;

static aw_status load(aw_device *device, const aw_kernel_spec *spec, void **function) {
    for (loaded *k = kernels; k; k = k->next)
        if (k->device == device && !strcmp(k->spec.entry, spec->entry) &&
            !strcmp(k->spec.defines, spec->defines)) {
            *function = k->function;
            return AW_OK;
        }
    aw_blob code;
    void *module = NULL;
    AW_TRY(aw_kernel_compile(&device->info, spec, &code));
    aw_status status = device->driver->module_load(device->context, code.bytes, code.size, &module);
    aw_host_free(code.bytes);
    AW_TRY(status);
    AW_TRY(device->driver->module_function(device->context, module, spec->entry, function));
    loaded *fresh = aw_host_copy(&(loaded){device, *spec, *function, kernels}, sizeof *fresh);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    kernels = fresh;
    return AW_OK;
}

aw_status aw_kernel_load(aw_device *device, const aw_kernel_spec *spec, void **function) {
    AW_TRY(aw_device_start(device));
    aw_lock(&lock);
    aw_status status = load(device, spec, function);
    aw_unlock(&lock);
    return status;
}
