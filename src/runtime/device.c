#include "runtime/device.h"

#include "base/memory.h"
#include "base/os_fork.h"
#include "base/os_library.h"
#include "base/settings.h"
#include "driver/cpu/threads.h"
#include "runtime/compile.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Never held across a driver call: those may wait for the dynamic loader's lock. */
AW_FORK_SAFE_MUTEX(lock);
static aw_device *devices;

aw_status aw_device_count(aw_backend backend, int32_t *count) {
    AW_REQUIRE(count);
    *count = 0;
    const aw_driver *driver = aw_driver_of(backend);
    if (!driver)
        return AW_FAIL(AW_INVALID, "backend is %d, which is no aw_backend", backend);
    return driver->count(count);
}

/* Returns the listed device; where there is none, lists `fresh`, which may be NULL. */
static aw_device *find_or_add(aw_backend backend, int32_t ordinal, aw_device *fresh) {
    aw_lock(&lock);
    aw_device **link = &devices;
    while (*link && ((*link)->info.backend != backend || (*link)->info.ordinal != ordinal))
        link = &(*link)->next;
    if (!*link)
        *link = fresh;
    aw_device *device = *link;
    aw_unlock(&lock);
    return device;
}

static aw_status open_numbered(aw_backend backend, int32_t ordinal, aw_device **device) {
    *device = find_or_add(backend, ordinal, NULL);
    if (*device)
        return AW_OK;
    const char *name = aw_backend_name(backend);
    int32_t count = 0;
    AW_TRY(aw_device_count(backend, &count));
    if (ordinal >= count)
        return AW_FAIL(AW_NO_DEVICE, "there is no %s:%d; the last one is %s:%d", name, ordinal,
                       name, count - 1);
    aw_device found = {aw_driver_of(backend),
                       {.size = sizeof found.info, .backend = backend, .ordinal = ordinal}};
    snprintf(found.info.id, sizeof found.info.id, backend == AW_CPU ? "%s" : "%s:%d", name,
             ordinal);
    AW_TRY(found.driver->describe(ordinal, &found.info));
    aw_device *fresh = aw_host_copy(&found, sizeof found);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    *device = find_or_add(backend, ordinal, fresh);
    if (*device != fresh)
        aw_host_free(fresh);
    return AW_OK;
}

static aw_status open_named(const char *id, aw_device **device) {
    size_t length = strcspn(id, ":");
    const char *digits = id[length] ? id + length + 1 : "0";
    bool numbered = *digits && strlen(digits) < 6 && !digits[strspn(digits, "0123456789")];
    for (aw_backend backend = AW_CPU; numbered && aw_backend_name(backend); backend++)
        if (strlen(aw_backend_name(backend)) == length &&
            !strncasecmp(id, aw_backend_name(backend), length))
            return open_numbered(backend, (int32_t)strtol(digits, NULL, 10), device);
    return AW_FAIL(AW_INVALID, "\"%s\" is not a device; use cpu, cuda:N or hip:N", id);
}

static aw_status open_best(aw_device **device) {
    const char *compiler = NULL;
    for (aw_backend backend = AW_CUDA; aw_backend_name(backend); backend++)
        if (open_numbered(backend, 0, device) == AW_OK &&
            (aw_kernels_prebuilt(&(*device)->info) ||
             aw_device_compiler(*device, &compiler) == AW_OK))
            return AW_OK;
    return open_numbered(AW_CPU, 0, device);
}

aw_status aw_device_open(const char *id, aw_device **device) {
    AW_REQUIRE(device);
    *device = NULL;
    if (id && *id)
        return open_named(id, device);
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    return *settings.device ? open_named(settings.device, device) : open_best(device);
}

aw_status aw_device_current(aw_backend backend, aw_device **device) {
    AW_REQUIRE(device);
    *device = NULL;
    int32_t count = 0, ordinal = 0;
    AW_TRY(aw_device_count(backend, &count));
    if (aw_driver_of(backend)->current)
        AW_TRY(aw_driver_of(backend)->current(&ordinal));
    return open_numbered(backend, ordinal, device);
}

aw_status aw_device_describe(const aw_device *device, aw_device_info *info) {
    AW_REQUIRE(device);
    aw_device_info now = device->info;
    if (now.backend == AW_CPU)
        AW_TRY(aw_threads_count(&now.processors));
    return aw_desc_write(info, &now, sizeof now, "info");
}

aw_status aw_device_compiler(const aw_device *device, const char **compiler) {
    AW_REQUIRE(device);
    AW_REQUIRE(compiler);
    *compiler = "none needed";
    return device->driver->compiler ? device->driver->compiler->version(compiler) : AW_OK;
}

aw_status aw_device_start(aw_device *device) {
    if (device->started)
        return AW_OK;
    void *context = NULL;
    AW_TRY(device->driver->start(device->info.ordinal, &context));
    int fork_depth = aw_os_fork_depth();
    aw_lock(&lock);
    if (!device->started) {
        device->context = context;
        device->fork_depth = fork_depth;
    }
    device->started = true;
    aw_unlock(&lock);
    return AW_OK;
}

aw_status aw_device_check_process(const aw_device *device) {
    if (device->info.backend != AW_CPU && device->fork_depth != aw_os_fork_depth())
        return AW_FAIL(AW_NO_DEVICE,
                       "%s was started before this process forked, and a child cannot use it; fork "
                       "first, or spawn the child",
                       device->info.id);
    return AW_OK;
}

aw_status aw_malloc(aw_device *device, size_t bytes, void **memory) {
    AW_REQUIRE(device);
    AW_REQUIRE(memory);
    *memory = NULL;
    AW_TRY(aw_device_start(device));
    return bytes ? device->driver->allocate(device->context, bytes, memory) : AW_OK;
}

aw_status aw_free(aw_device *device, void *memory) {
    AW_REQUIRE(device);
    return memory ? device->driver->release(device->context, memory) : AW_OK;
}
