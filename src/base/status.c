#include "base/status.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { LARGEST_DESCRIPTOR = 1 << 16 };

static _Thread_local char message[AW_MESSAGE_BYTES];

const char *aw_version(void) {
    return AW_VERSION;
}

const char *aw_status_name(aw_status status) {
    static const char *const names[] = {
        [AW_OK] = "ok",
        [AW_INVALID] = "invalid",
        [AW_UNSUPPORTED] = "unsupported",
        [AW_NO_DEVICE] = "no-device",
        [AW_OUT_OF_MEMORY] = "out-of-memory",
        [AW_DRIVER_ERROR] = "driver-error",
        [AW_COMPILE_ERROR] = "compile-error",
        [AW_IO_ERROR] = "io-error",
        [AW_NOT_FOUND] = "not-found",
    };
    return (unsigned)status < AW_COUNT(names) ? names[status] : "unknown";
}

const char *aw_last_error(void) {
    return message;
}

void aw_set_error(const char *format, ...) {
    char text[AW_MESSAGE_BYTES];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    memcpy(message, text, strlen(text) + 1);
}

static aw_status declared_size(const void *desc, const char *name, size_t *size) {
    if (!desc)
        return AW_FAIL(AW_INVALID, "%s is NULL", name);
    memcpy(size, desc, sizeof *size);
    if (*size < sizeof(size_t) || *size > LARGEST_DESCRIPTOR)
        return AW_FAIL(AW_INVALID, "%s.size is %zu; set it to the sizeof its struct", name, *size);
    return AW_OK;
}

aw_status aw_desc_read(void *ours, size_t our_size, const void *theirs, const char *name) {
    size_t size = 0;
    AW_TRY(declared_size(theirs, name, &size));
    for (size_t i = our_size; i < size; i++)
        if (((const char *)theirs)[i])
            return AW_FAIL(AW_UNSUPPORTED, "%s sets a field (byte %zu) that anywave %s lacks", name,
                           i, AW_VERSION);
    memset(ours, 0, our_size);
    memcpy(ours, theirs, size < our_size ? size : our_size);
    memcpy(ours, &our_size, sizeof our_size);
    return AW_OK;
}

aw_status aw_desc_write(void *theirs, const void *ours, size_t our_size, const char *name) {
    size_t size = 0;
    AW_TRY(declared_size(theirs, name, &size));
    memset(theirs, 0, size);
    memcpy(theirs, ours, size < our_size ? size : our_size);
    memcpy(theirs, &size, sizeof size);
    return AW_OK;
}
