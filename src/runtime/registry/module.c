#include "runtime/registry/module.h"

#include "base/memory.h"
#include "base/os_image.h"
#include "base/os_library.h"
#include "runtime/registry/image.h"

#include <string.h>

static const char *copy_string(const char *text) {
    return aw_host_copy(text, strlen(text) + 1);
}

/* A later release's descriptors are longer, so the first of an array gives the stride. */
static aw_status read_element(void *ours, size_t our_size, const void *array, int32_t index,
                              const char *name) {
    AW_TRY(aw_desc_read(ours, our_size, array, name));
    return aw_desc_read(ours, our_size, (const char *)array + index * *(const size_t *)array, name);
}

static aw_status check_kernel(const aw_kernel_desc *kernel) {
    if (!kernel->name || !*kernel->name)
        return AW_FAIL(AW_INVALID, "a kernel has no name");
    if (kernel->argument_bytes > AW_ARGUMENT_BYTES)
        return AW_FAIL(AW_INVALID, "%s takes %zu bytes of arguments; the most is %d", kernel->name,
                       kernel->argument_bytes, AW_ARGUMENT_BYTES);
    if ((uint32_t)kernel->parameter_count > AW_MOST_PARAMETERS ||
        (kernel->parameter_count && !kernel->parameter_offsets))
        return AW_FAIL(AW_INVALID, "%s has %d parameters; give the offsets of at most %d",
                       kernel->name, kernel->parameter_count, AW_MOST_PARAMETERS);
    for (int32_t i = 0; i < kernel->parameter_count; i++)
        if (kernel->parameter_offsets[i] >= kernel->argument_bytes)
            return AW_FAIL(AW_INVALID, "parameter %d of %s lies outside its arguments", i,
                           kernel->name);
    return AW_OK;
}

static aw_status copy_kernel(aw_module *module, const aw_kernel_desc *kernels) {
    aw_kernel_desc given;
    AW_TRY(read_element(&given, sizeof given, kernels, module->entry_count, "kernels"));
    AW_TRY(check_kernel(&given));
    aw_entry *entry = &module->entries[module->entry_count++];
    *entry = (aw_entry){given, module};
    aw_kernel_desc *own = &entry->desc;
    own->name = copy_string(given.name);
    own->entry = copy_string(given.entry ? given.entry : given.name);
    own->parameter_offsets =
        given.parameter_count
            ? aw_host_copy(given.parameter_offsets, given.parameter_count * sizeof(size_t))
            : NULL;
    bool whole = own->name && own->entry && (own->parameter_offsets || !given.parameter_count);
    return whole ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status copy_code(aw_module *module, const aw_code_desc *code) {
    aw_code_desc given;
    AW_TRY(read_element(&given, sizeof given, code, module->code_count, "code"));
    if (!given.target || !given.data || !given.bytes)
        return AW_FAIL(AW_INVALID, "code object %d lacks a target, data or a length",
                       module->code_count);
    given.target = copy_string(given.target);
    module->code[module->code_count++] = given;
    return given.target ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status copy_desc(aw_module *module, const aw_module_desc *desc,
                           const aw_kernel_spec *spec) {
    if (desc->kernel_count < 1 || desc->code_count < 0)
        return AW_FAIL(AW_INVALID, "it has %d kernels and %d code objects", desc->kernel_count,
                       desc->code_count);
    module->name = copy_string(desc->name);
    module->source = desc->source;
    module->spec = spec ? aw_host_copy(spec, sizeof *spec) : NULL;
    module->entries = aw_host_new(desc->kernel_count * sizeof *module->entries);
    module->code = aw_host_new(desc->code_count * sizeof *module->code);
    if (!module->name || (spec && !module->spec) || !module->entries || !module->code)
        return AW_OUT_OF_MEMORY;
    while (module->entry_count < desc->kernel_count)
        AW_TRY(copy_kernel(module, desc->kernels));
    while (module->code_count < desc->code_count)
        AW_TRY(copy_code(module, desc->code));
    return AW_OK;
}

aw_status aw_module_create(const aw_module_desc *desc, const aw_kernel_spec *spec,
                           aw_module **module) {
    aw_module_desc ours;
    AW_TRY(aw_desc_read(&ours, sizeof ours, desc, "desc"));
    if (!ours.name)
        ours.name = "unnamed";
    *module =
        aw_host_copy(&(aw_module){.references = 1, .loading = AW_MUTEX_INIT}, sizeof **module);
    if (!*module)
        return AW_OUT_OF_MEMORY;
    aw_status status = copy_desc(*module, &ours, spec);
    if (status == AW_OK)
        return AW_OK;
    aw_module_release(*module);
    *module = NULL;
    return AW_FAIL(status, "the module %s was not registered: %s", ours.name, aw_last_error());
}

void aw_module_retain(void *module) {
    ((aw_module *)module)->references++;
}

void aw_module_release(void *object) {
    aw_module *module = object;
    if (--module->references)
        return;
    aw_images_retire(module->images);
    for (int32_t i = 0; i < module->entry_count; i++) {
        const aw_kernel_desc *desc = &module->entries[i].desc;
        aw_host_free((void *)desc->name);
        aw_host_free((void *)desc->entry);
        aw_host_free((void *)desc->parameter_offsets);
    }
    for (int32_t i = 0; i < module->code_count; i++)
        aw_host_free((void *)module->code[i].target);
    aw_host_free((void *)module->name);
    aw_host_free(module->spec);
    aw_host_free(module->entries);
    aw_host_free(module->code);
    aw_host_free(module);
}

/* Destructors run at exit too, but nothing is unmapped then, and a visitor may be the very thread
 * that is exiting. */
static atomic_bool exiting;

static void note_exit(void) {
    exiting = true;
}

aw_status aw_module_enter(aw_module *module) {
    static atomic_bool watching;
    if (!watching && !atomic_exchange(&watching, true))
        aw_os_at_exit(note_exit);
    module->visitors++;
    if (!module->withdrawn)
        return AW_OK;
    aw_module_leave(module);
    return AW_FAIL(AW_NOT_FOUND, "the module %s has been unregistered", module->name);
}

void aw_module_leave(aw_module *module) {
    module->visitors--;
}

void aw_module_withdraw(aw_module *module) {
    module->withdrawn = true;
    while (module->visitors > 0 && !exiting)
        aw_os_pause();
}
