#include "runtime/kernel.h"

#include "runtime/registry/image.h"
#include "runtime/registry/registry.h"

#include <stdio.h>

typedef struct variant_name {
    char text[sizeof(aw_kernel_spec) + 256];
} variant_name;

static variant_name name_of(const aw_kernel_spec *spec) {
    variant_name name;
    snprintf(name.text, sizeof name.text, "anywave/%s:%s %s", spec->file, spec->entry,
             spec->defines);
    return name;
}

/* If two threads register a variant at once, both then find the earlier. */
static aw_status register_variant(const char *name, const aw_kernel_spec *spec, aw_entry **entry) {
    const aw_kernel_desc kernel = {sizeof kernel, name, .entry = spec->entry};
    const aw_module_desc desc = {sizeof desc, spec->file, &kernel, 1};
    aw_module *module = NULL;
    AW_TRY(aw_module_create(&desc, spec, &module));
    AW_TRY(aw_registry_add(module));
    AW_TRY(aw_registry_look_up(name, entry));
    return (*entry)->module == module ? AW_OK : aw_module_unregister(module);
}

aw_status aw_kernel_load(aw_device *device, const aw_kernel_spec *spec, void **function) {
    const variant_name name = name_of(spec);
    aw_entry *entry = aw_registry_peek(name.text);
    if (!entry)
        AW_TRY(register_variant(name.text, spec, &entry));
    aw_status status = aw_image_function(entry, device, function);
    aw_module_release(entry->module);
    return status;
}

bool aw_kernel_is_loaded(const aw_device *device, const aw_kernel_spec *spec) {
    aw_entry *entry = aw_registry_peek(name_of(spec).text);
    if (!entry)
        return false;
    bool loaded = aw_image_find(entry->module, device) != NULL;
    aw_module_release(entry->module);
    return loaded;
}
