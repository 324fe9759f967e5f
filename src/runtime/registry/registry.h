/* The table of kernels' names. Its lock is held only to read or edit the table. */
#ifndef AW_RUNTIME_REGISTRY_REGISTRY_H
#define AW_RUNTIME_REGISTRY_REGISTRY_H

#include "runtime/registry/module.h"

/* Takes over the caller's reference, even when it fails. */
aw_status aw_registry_add(aw_module *module);

/* These give the entry that has a name now, with its module retained. */
aw_status aw_registry_resolve(const aw_kernel *kernel, aw_entry **entry);
aw_status aw_registry_look_up(const char *name, aw_entry **entry);

/* The same, but a miss gives NULL and sets no message. */
aw_entry *aw_registry_peek(const char *name);

#endif
