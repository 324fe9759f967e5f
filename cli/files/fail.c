#include "fail.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

void fail(int exit_status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fprintf(stderr, "%s: ", program_invocation_short_name);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(exit_status);
}

void check(aw_status status) {
    if (status != AW_OK)
        fail(status == AW_INVALID ? BAD_INPUT : FAILED, "%s", aw_last_error());
}

void check_input(aw_status status) {
    if (status != AW_OK)
        fail(status == AW_OUT_OF_MEMORY ? FAILED : BAD_INPUT, "%s", aw_last_error());
}

void *allocate(size_t count, size_t size) {
    void *memory = calloc(count ? count : 1, size);
    if (!memory)
        fail(FAILED, "out of memory for %zu items of %zu bytes", count, size);
    return memory;
}
