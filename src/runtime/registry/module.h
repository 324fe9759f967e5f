/* A module: our copy of what was registered, and the right to read what was not copied.
 *
 * Its source, code objects and CPU functions lie in the registering library, which may be closed at
 * any time. They are touched only between aw_module_enter and aw_module_leave.
 */
#ifndef AW_RUNTIME_REGISTRY_MODULE_H
#define AW_RUNTIME_REGISTRY_MODULE_H

#include "runtime/source.h"
#include "runtime/work.h"

#include <stdatomic.h>

typedef struct aw_image aw_image;

/* One kernel, as one module gives it. */
typedef struct aw_entry {
    aw_kernel_desc desc;
    aw_module *module;
    aw_kernel *kernel;
    struct aw_entry *next; /* a later module's, of the same name */
} aw_entry;

struct aw_module {
    atomic_int references; /* the registry's, each graph's and each call's in progress */
    atomic_int visitors;
    atomic_bool withdrawn;

    const char *name;
    const char *source;
    aw_kernel_spec *spec; /* in place of a source, for the library's own kernels */
    aw_code_desc *code;
    int32_t code_count;
    aw_entry *entries;
    int32_t entry_count;

    aw_mutex loading; /* held while it is compiled and loaded, so that this is done once */
    aw_image *_Atomic images;
};

/* Checks and copies the description. `spec` may be NULL. */
aw_status aw_module_create(const aw_module_desc *desc, const aw_kernel_spec *spec,
                           aw_module **module);

/* In the form that aw_capture_keep takes. Neither calls a driver. */
void aw_module_retain(void *module);
void aw_module_release(void *object);

/* Fails once the module is withdrawn. A visitor must not wait for the dynamic loader, which may be
 * waiting for it. */
aw_status aw_module_enter(aw_module *module);
void aw_module_leave(aw_module *module);

/* Turns new visitors away, and waits for those inside. */
void aw_module_withdraw(aw_module *module);

#endif
