#include "runtime/registry/registry.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/os_file.h"
#include "runtime/registry/image.h"
#include "runtime/table.h"

#include <stdio.h>
#include <string.h>

struct aw_kernel {
    aw_link link;
    aw_entry *entries; /* earliest first */
    bool handed_out;   /* and so kept, even with no entries */
    char name[];
};

/* None of this is ever torn down, so destructors may run in any order. */
static aw_mutex lock = AW_MUTEX_INIT;
static aw_table kernels;
static int64_t module_count, entry_count;
static char latest_refusal[256]; /* a constructor has nobody to tell */

static void lock_registry(void) {
    aw_lock(&lock);
}

static void unlock_registry(void) {
    aw_unlock(&lock);
}

/* The threads that were visiting modules are not in the child. */
static void start_child(void) {
    for (aw_kernel *kernel = NULL; (kernel = aw_table_next(&kernels, kernel));)
        for (aw_entry *entry = kernel->entries; entry; entry = entry->next)
            entry->module->visitors = 0;
    aw_unlock(&lock);
}

static void watch_forks(void) {
    aw_os_at_fork(lock_registry, unlock_registry, start_child);
}

static uint64_t hash_name(const char *name) {
    return aw_hash(AW_HASH_START, name, strlen(name));
}

/* Under the lock, as the next three are. */
static aw_kernel *find(const char *name, uint64_t hash) {
    aw_kernel *kernel = NULL;
    do
        kernel = aw_table_find(&kernels, hash, kernel);
    while (kernel && strcmp(kernel->name, name) != 0);
    return kernel;
}

static aw_status add_entry(aw_entry *entry) {
    const char *name = entry->desc.name;
    uint64_t hash = hash_name(name);
    aw_kernel *kernel = find(name, hash);
    if (!kernel) {
        AW_TRY(aw_table_reserve(&kernels, 1));
        kernel = aw_host_new(sizeof *kernel + strlen(name) + 1);
        if (!kernel)
            return AW_OUT_OF_MEMORY;
        memcpy(kernel->name, name, strlen(name) + 1);
        aw_table_add(&kernels, &kernel->link, hash);
    }
    aw_entry **place = &kernel->entries;
    while (*place)
        place = &(*place)->next;
    *place = entry;
    entry->kernel = kernel;
    entry_count++;
    return AW_OK;
}

static void remove_entry(aw_entry *entry) {
    aw_kernel *kernel = entry->kernel;
    aw_entry **place = &kernel->entries;
    while (*place != entry)
        place = &(*place)->next;
    *place = entry->next;
    entry_count--;
    if (!kernel->entries && !kernel->handed_out) {
        aw_table_remove(&kernels, &kernel->link);
        aw_host_free(kernel);
    }
}

static aw_entry *retained_entry(const aw_kernel *kernel) {
    aw_entry *entry = kernel ? kernel->entries : NULL;
    if (entry)
        aw_module_retain(entry->module);
    return entry;
}

aw_status aw_registry_add(aw_module *module) {
    static aw_once once = AW_ONCE_INIT;
    aw_call_once(&once, watch_forks);
    aw_lock(&lock);
    int32_t added = 0;
    while (added < module->entry_count && add_entry(&module->entries[added]) == AW_OK)
        added++;
    bool whole = added == module->entry_count;
    while (!whole && added)
        remove_entry(&module->entries[--added]);
    module_count += whole;
    aw_unlock(&lock);
    if (!whole)
        aw_module_release(module);
    return whole ? AW_OK : AW_OUT_OF_MEMORY;
}

aw_status aw_module_register(const aw_module_desc *desc, aw_module **module) {
    AW_REQUIRE(module);
    *module = NULL;
    aw_module *fresh = NULL;
    aw_status status = aw_module_create(desc, NULL, &fresh);
    if (status == AW_OK)
        status = aw_registry_add(fresh);
    if (status == AW_OK) {
        *module = fresh;
    } else {
        aw_lock(&lock);
        snprintf(latest_refusal, sizeof latest_refusal, "%s", aw_last_error());
        aw_unlock(&lock);
    }
    return status;
}

aw_status aw_module_unregister(aw_module *module) {
    if (!module)
        return AW_OK;
    aw_lock(&lock);
    for (int32_t i = 0; i < module->entry_count; i++)
        remove_entry(&module->entries[i]);
    module_count--;
    aw_unlock(&lock);
    aw_module_withdraw(module);
    aw_module_release(module);
    return AW_OK;
}

static aw_status not_found(const char *name) {
    aw_lock(&lock);
    aw_set_error("no module that is registered now has a kernel named \"%s\"%s%s", name,
                 *latest_refusal ? "; earlier, " : "", latest_refusal);
    aw_unlock(&lock);
    return AW_NOT_FOUND;
}

aw_status aw_kernel_find(const char *name, aw_kernel **kernel) {
    AW_REQUIRE(kernel);
    *kernel = NULL;
    AW_REQUIRE(name);
    uint64_t hash = hash_name(name);
    aw_lock(&lock);
    aw_kernel *found = find(name, hash);
    if (found && found->entries) {
        found->handed_out = true;
        *kernel = found;
    }
    aw_unlock(&lock);
    return *kernel ? AW_OK : not_found(name);
}

aw_status aw_registry_resolve(const aw_kernel *kernel, aw_entry **entry) {
    aw_lock(&lock);
    *entry = retained_entry(kernel);
    aw_unlock(&lock);
    return *entry ? AW_OK : not_found(kernel->name);
}

aw_entry *aw_registry_peek(const char *name) {
    uint64_t hash = hash_name(name);
    aw_lock(&lock);
    aw_entry *entry = retained_entry(find(name, hash));
    aw_unlock(&lock);
    return entry;
}

aw_status aw_registry_look_up(const char *name, aw_entry **entry) {
    *entry = aw_registry_peek(name);
    return *entry ? AW_OK : not_found(name);
}

aw_status aw_registry_describe(aw_registry_info *info) {
    aw_lock(&lock);
    aw_registry_info ours = {.modules = module_count, .kernels = entry_count};
    aw_unlock(&lock);
    aw_images_count(&ours.loaded, &ours.loads);
    return aw_desc_write(info, &ours, sizeof ours, "info");
}
