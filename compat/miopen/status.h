/* Failures. MIOpen's interface has no place for a message, so the cause goes to the log. */
#ifndef MI_STATUS_H
#define MI_STATUS_H

#include <anywave/core.h>
#include <miopen/core.h>

#include <stdlib.h>

/* Prints to standard error, if the `log` setting has been given. */
__attribute__((format(printf, 2, 3))) void mi_report(miopenStatus_t status, const char *format,
                                                     ...);

/* MIOpen's status for one of anywave's, whose message it reports. */
miopenStatus_t mi_translate(aw_status status);

#define MI_FAIL(status, ...) (mi_report(status, __VA_ARGS__), (status))
#define MI_BAD(...) MI_FAIL(miopenStatusBadParm, __VA_ARGS__)

#define MI_TRY(call)                                                                               \
    do {                                                                                           \
        miopenStatus_t status_ = (call);                                                           \
        if (status_ != miopenStatusSuccess)                                                        \
            return status_;                                                                        \
    } while (0)

#define MI_TRY_AW(call) MI_TRY(mi_translate(call))

#define MI_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return MI_BAD("%s is NULL in %s", #pointer, __func__);                                 \
    } while (0)

/* Makes `*object` point to new, zeroed memory. */
#define MI_NEW(object)                                                                             \
    do {                                                                                           \
        MI_REQUIRE(object);                                                                        \
        *(object) = calloc(1, sizeof **(object));                                                  \
        if (!*(object))                                                                            \
            return MI_FAIL(miopenStatusAllocFailed, "no host memory is left in %s", __func__);     \
    } while (0)

#endif
