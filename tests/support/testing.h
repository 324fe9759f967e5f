/* cmocka, and assertions on the library's statuses. */
#ifndef AW_TESTS_TESTING_H
#define AW_TESTS_TESTING_H

#include <anywave/anywave.h>

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* The exit status that CTest reports as a skip. */
enum { EXIT_SKIPPED = 77 };

#define assert_ok(call) check_status(call, AW_OK, "", __FILE__, __LINE__)

/* The call fails with `status`, and its message contains `text`. */
#define assert_fails(call, status, text) check_status(call, status, text, __FILE__, __LINE__)

void check_status(aw_status got, aw_status wanted, const char *text, const char *file, int line);

/* The first pass of a line, for the caller to destroy. */
aw_problem *problem_of(const char *text);

#endif
