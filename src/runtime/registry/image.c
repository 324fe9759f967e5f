#include "runtime/registry/image.h"

#include "base/memory.h"
#include "runtime/compile.h"
#include "runtime/registry/target.h"

#include <string.h>

static aw_image *_Atomic retired;
static _Atomic int64_t load_count, unload_count;

aw_image *aw_image_find(const aw_module *module, const aw_device *device) {
    aw_image *image = module->images;
    while (image && image->device != device)
        image = image->next;
    return image;
}

/* Frees the code. */
static aw_status load_code(aw_device *device, aw_blob code, void **handle) {
    aw_status status = AW_DRIVER(device, module_load, code.bytes, code.size, handle);
    aw_host_free(code.bytes);
    return status;
}

/* The system database may be a later toolkit's than the driver can load. */
static aw_status load_own(const aw_kernel_spec *spec, aw_device *device, void **handle) {
    aw_blob code;
    AW_TRY(aw_kernel_compile(&device->info, spec, &code));
    aw_status status = load_code(device, code, handle);
    if (status != AW_DRIVER_ERROR)
        return status;
    AW_TRY(aw_kernel_compile_here(&device->info, spec, &code));
    return load_code(device, code, handle);
}

/* The copy ends with a zero, as PTX must. */
static aw_status load_code_object(aw_module *module, const aw_code_desc *object, aw_device *device,
                                  void **handle) {
    AW_TRY(aw_module_enter(module));
    aw_blob code = {aw_host_new(object->bytes + 1), object->bytes};
    if (code.bytes)
        memcpy(code.bytes, object->data, object->bytes);
    aw_module_leave(module);
    return code.bytes ? load_code(device, code, handle) : AW_OUT_OF_MEMORY;
}

static aw_status load_source(aw_module *module, aw_device *device, void **handle) {
    aw_text source = {0};
    aw_blob code;
    AW_TRY(aw_module_enter(module));
    aw_text_print(&source, "#define AW_WAVE_SIZE %d\n#line 1\n", device->info.wave_size);
    aw_text_append(&source, module->source, strlen(module->source));
    aw_module_leave(module);
    aw_status status = source.failed
                           ? AW_OUT_OF_MEMORY
                           : aw_source_compile(&device->info, source.chars, module->name, &code);
    aw_host_free(source.chars);
    return status == AW_OK ? load_code(device, code, handle) : status;
}

static aw_status report_no_code(const aw_module *module, const aw_device *device) {
    char targets[512] = "";
    for (int32_t i = 0; i < module->code_count; i++)
        aw_append(targets, sizeof targets, "%s%s", i ? ", " : "", module->code[i].target);
    return AW_FAIL(AW_UNSUPPORTED, "it has no source, and no code for %s (it has: %s)",
                   device->info.target, *targets ? targets : "none");
}

/* The code object that suits best, among those that suit less than `*rank`, which is updated. */
static const aw_code_desc *next_best(const aw_module *module, const aw_device *device, int *rank) {
    const aw_code_desc *best = NULL;
    int below = *rank;
    *rank = 0;
    for (int32_t i = 0; i < module->code_count; i++) {
        int suits = aw_target_suits(module->code[i].target, &device->info);
        if (suits > *rank && suits < below) {
            *rank = suits;
            best = &module->code[i];
        }
    }
    return best;
}

/* Code that the driver refuses gives way to the next best, and in the end to the source. */
static aw_status load_registered(aw_module *module, aw_device *device, void **handle) {
    aw_status status = AW_UNSUPPORTED;
    int rank = INT32_MAX;
    for (const aw_code_desc *object; (object = next_best(module, device, &rank));) {
        status = load_code_object(module, object, device, handle);
        if (status != AW_DRIVER_ERROR)
            return status;
    }
    if (module->source)
        return load_source(module, device, handle);
    if (status == AW_UNSUPPORTED)
        return report_no_code(module, device);
    return AW_FAIL(AW_UNSUPPORTED, "it has no source, and %s refused its code: %s",
                   device->info.target, aw_last_error());
}

/* Under the module's lock. */
static aw_status load(aw_module *module, aw_device *device, aw_image **image) {
    *image = aw_image_find(module, device);
    if (*image)
        return AW_OK;
    aw_image *fresh = aw_host_new(sizeof *fresh + module->entry_count * sizeof(void *));
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    aw_status status = module->spec ? load_own(module->spec, device, &fresh->handle)
                                    : load_registered(module, device, &fresh->handle);
    if (status != AW_OK) {
        aw_host_free(fresh);
        return module->spec ? status
                            : AW_FAIL(status, "the module %s cannot run on %s: %s", module->name,
                                      device->info.id, aw_last_error());
    }
    fresh->device = device;
    fresh->next = module->images;
    module->images = *image = fresh;
    load_count++;
    return AW_OK;
}

aw_status aw_image_function(const aw_entry *entry, aw_device *device, void **function) {
    aw_module *module = entry->module;
    aw_image *image = aw_image_find(module, device);
    if (!image) {
        AW_TRY(aw_device_start(device));
        AW_TRY(aw_device_check_process(device)); /* or the lock may be a lost thread's */
        aw_lock(&module->loading);
        aw_status status = load(module, device, &image);
        aw_unlock(&module->loading);
        AW_TRY(status);
    }
    void *_Atomic *known = &image->functions[entry - module->entries];
    *function = *known;
    if (!*function) {
        AW_TRY(AW_DRIVER(device, module_function, image->handle, entry->desc.entry, function));
        *known = *function;
    }
    return AW_OK;
}

static void retire(aw_image *image) {
    image->next = retired;
    while (!atomic_compare_exchange_weak(&retired, &image->next, image))
        continue;
}

void aw_images_retire(aw_image *images) {
    for (aw_image *image = images, *next; image; image = next) {
        next = image->next;
        retire(image);
    }
}

void aw_images_collect(aw_device *device) {
    for (aw_image *image = atomic_exchange(&retired, NULL), *next; image; image = next) {
        next = image->next;
        if (image->device != device || image->permanent) {
            retire(image);
            continue;
        }
        AW_DRIVER(device, module_unload, image->handle);
        aw_host_free(image);
        unload_count++;
    }
}

void aw_images_count(int64_t *loaded, int64_t *loads) {
    int64_t unloads = unload_count;
    *loads = load_count;
    *loaded = *loads - unloads;
}
