/* Ending a program at its first error, with a message. */
#ifndef AW_CLI_FAIL_H
#define AW_CLI_FAIL_H

#include <anywave/core.h>

enum { FAILED = 1, BAD_INPUT = 2 };

_Noreturn void fail(int exit_status, const char *format, ...) __attribute__((format(printf, 2, 3)));
void check(aw_status status);

/* For a call that opens or reads an input file, where any failure is the input's. */
void check_input(aw_status status);

/* Zeroed memory. */
void *allocate(size_t count, size_t size);

#endif
