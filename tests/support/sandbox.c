#include "support/sandbox.h"

#include "base/memory.h"
#include "base/os.h"
#include "base/os_file.h"
#include "support/toy.h"

#include <ftw.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static char folder[64];
static aw_mutex lock = AW_MUTEX_INIT;
static aw_text lines; /* each begins with its level's digit */

static void keep_line(void *context, aw_log_level level, const char *line) {
    (void)context;
    aw_lock(&lock);
    aw_text_print(&lines, "%d%s\n", level, line);
    aw_unlock(&lock);
}

int logged(aw_log_level level, const char *text) {
    int count = 0;
    for (const char *line = lines.chars; line && *line; line = strchr(line, '\n') + 1)
        count += *line == '0' + (int)level &&
                 memmem(line + 1, strcspn(line + 1, "\n"), text, strlen(text));
    return count;
}

static void set_path(const char *variable, const char *name) {
    char path[128];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    setenv(variable, path, 1);
}

int sandbox_enter(void **state) {
    (void)state;
    /* In memory if possible, or most of the time would go in waiting for the disk. */
    snprintf(folder, sizeof folder, "%s/anywave caf\xc3\xa9's-XXXXXX",
             access("/dev/shm", W_OK) ? "/tmp" : "/dev/shm");
    if (!mkdtemp(folder) || chmod(folder, 0755) || chdir(folder))
        return -1;
    set_path("ANYWAVE_USER_DB_PATH", "user");
    set_path("ANYWAVE_SYSTEM_DB_PATH", "system");
    set_path("ANYWAVE_SETTINGS_FILE", "settings.conf");
    setenv("ANYWAVE_DEVICE", "cpu", 1);
    for (int i = 0; aw_setting_name(i); i++)
        aw_setting_set(aw_setting_name(i), NULL);
    toy_reset();
    return aw_log_callback(keep_line, NULL);
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    (void)info, (void)kind, (void)walk;
    return remove(path);
}

int sandbox_leave(void **state) {
    (void)state;
    aw_log_callback(NULL, NULL);
    aw_host_free(lines.chars);
    lines = (aw_text){0};
    return chdir("/") || nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

void write_file(const char *path, const void *bytes, size_t count) {
    assert_ok(aw_os_make_parents(path));
    FILE *file = fopen(path, "wb");
    assert_non_null(file);
    assert_int_equal(fwrite(bytes, 1, count, file), count);
    assert_int_equal(fclose(file), 0);
}

char *read_file(const char *path, size_t *count) {
    aw_text text = {0};
    assert_ok(aw_os_read(path, SIZE_MAX, &text));
    if (count)
        *count = text.length;
    return text.chars;
}

static int keep_integer(void *integer, int count, char **columns, char **names) {
    (void)count, (void)names;
    *(int64_t *)integer = columns[0] ? strtoll(columns[0], NULL, 10) : 0;
    return 0;
}

int64_t run_sql(const char *path, const char *sql) {
    sqlite3 *database = NULL;
    int64_t result = 0;
    assert_ok(aw_os_make_parents(path));
    sqlite3_open(path, &database);
    if (sqlite3_exec(database, sql, keep_integer, &result, NULL) != SQLITE_OK)
        fail_msg("%s: %s", sql, sqlite3_errmsg(database));
    sqlite3_close(database);
    return result;
}
