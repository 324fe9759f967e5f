#include "status.h"

#include <anywave/settings.h>
#include <miopen/version.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const char *miopenGetErrorString(miopenStatus_t status) {
#define NAMED(value) [value] = #value
    static const char *const names[] = {
        NAMED(miopenStatusSuccess),         NAMED(miopenStatusNotInitialized),
        NAMED(miopenStatusInvalidValue),    NAMED(miopenStatusBadParm),
        NAMED(miopenStatusAllocFailed),     NAMED(miopenStatusInternalError),
        NAMED(miopenStatusNotImplemented),  NAMED(miopenStatusUnknownError),
        NAMED(miopenStatusUnsupportedOp),   NAMED(miopenStatusGpuOperationsSkipped),
        NAMED(miopenStatusVersionMismatch),
    };
    return (unsigned)status < sizeof names / sizeof *names ? names[status] : "Unknown error status";
}

miopenStatus_t miopenGetVersion(size_t *major, size_t *minor, size_t *patch) {
    if (major)
        *major = MIOPEN_VERSION_MAJOR;
    if (minor)
        *minor = MIOPEN_VERSION_MINOR;
    if (patch)
        *patch = MIOPEN_VERSION_PATCH;
    return miopenStatusSuccess;
}

void mi_report(miopenStatus_t status, const char *format, ...) {
    /* First, since the next call of anywave ends the life of its message. */
    char cause[4096];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(cause, sizeof cause, format, arguments);
    va_end(arguments);

    aw_setting_info log = {.size = sizeof log};
    if (aw_setting_describe("log", &log) == AW_OK && log.origin != AW_ORIGIN_DEFAULT &&
        strcmp(log.value, "off") != 0)
        fprintf(stderr, "anywave: error: %s: %s\n", miopenGetErrorString(status), cause);
}

static miopenStatus_t equivalent(aw_status status) {
    switch (status) {
    case AW_INVALID:
        return miopenStatusBadParm;
    case AW_UNSUPPORTED:
        return miopenStatusNotImplemented;
    case AW_NO_DEVICE:
        return miopenStatusNotInitialized;
    case AW_OUT_OF_MEMORY:
        return miopenStatusAllocFailed;
    case AW_COMPILE_ERROR:
        return miopenStatusInternalError;
    default:
        return miopenStatusUnknownError;
    }
}

miopenStatus_t mi_translate(aw_status status) {
    return status == AW_OK ? miopenStatusSuccess
                           : MI_FAIL(equivalent(status), "%s", aw_last_error());
}
