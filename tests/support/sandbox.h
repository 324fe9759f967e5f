/* A cmocka fixture: an empty folder with its own settings and databases, and a log to look at. */
#ifndef AW_TESTS_SANDBOX_H
#define AW_TESTS_SANDBOX_H

#include "support/testing.h"

/* The folder becomes the current one. The user database is user/, the system database is system/
 * and the settings file is settings.conf. The device is the CPU. */
int sandbox_enter(void **state);
int sandbox_leave(void **state);

#define sandbox_test(test) cmocka_unit_test_setup_teardown(test, sandbox_enter, sandbox_leave)

#define USER_DB "user/anywave.db"
#define SYSTEM_DB "system/anywave.db"

#define set_setting(name, value) assert_ok(aw_setting_set(name, value))

/* The lines that have been logged at a level and that contain `text`. */
int logged(aw_log_level level, const char *text);

void write_file(const char *path, const void *bytes, size_t count);

/* With a terminator; for the caller to free. `count` may be NULL. */
char *read_file(const char *path, size_t *count);

/* Runs SQL on a database file, and gives the first column of the last row, or 0. */
int64_t run_sql(const char *path, const char *sql);

#endif
