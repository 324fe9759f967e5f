/* How failures travel: a status up the stack, and a message beside it in thread-local storage. */
#ifndef AW_BASE_STATUS_H
#define AW_BASE_STATUS_H

#include <anywave/core.h>

#define AW_PRINTF(format_at, arguments_at) __attribute__((format(printf, format_at, arguments_at)))
#define AW_COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))

enum { AW_MESSAGE_BYTES = 4096 };

/* Replaces this thread's message. aw_last_error() may be among the arguments, to add context. */
void aw_set_error(const char *format, ...) AW_PRINTF(1, 2);

/* Sets the message and gives the status: `return AW_FAIL(AW_INVALID, "stride is %d", stride);` */
#define AW_FAIL(status, ...) (aw_set_error(__VA_ARGS__), (status))

#define AW_TRY(call)                                                                               \
    do {                                                                                           \
        aw_status aw_tried = (call);                                                               \
        if (aw_tried != AW_OK)                                                                     \
            return aw_tried;                                                                       \
    } while (0)

/* For the pointer arguments of public functions. */
#define AW_REQUIRE(pointer)                                                                        \
    do {                                                                                           \
        if (!(pointer))                                                                            \
            return AW_FAIL(AW_INVALID, "%s: %s is NULL", __func__, #pointer);                      \
    } while (0)

/* Copies a caller's descriptor into ours, whichever release is the later: fields that the caller
 * lacks become zero, and fields that we lack must be zero. */
aw_status aw_desc_read(void *ours, size_t our_size, const void *theirs, const char *name);

/* Fills as much of a caller's descriptor as its size field admits. */
aw_status aw_desc_write(void *theirs, const void *ours, size_t our_size, const char *name);

#endif
