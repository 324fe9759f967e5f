/* The databases, when they are shared, and when they are broken in each way. */
#include "runtime/kernel_table.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <pthread.h>
#include <signal.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define IS_SOUND "SELECT integrity_check = 'ok' FROM pragma_integrity_check"

static const aw_plan_options normal = {sizeof normal, .find_mode = AW_FIND_NORMAL};

static bool comes_from(int64_t layer, aw_source source) {
    aw_candidate choice;
    return toy_plan(layer, 8, &normal, &choice) == AW_OK && choice.source == source;
}

static int64_t stored_rows(void) {
    return run_sql(USER_DB, "SELECT count(*) FROM problems");
}

/* What any broken store must give: right plans, one search of each problem, and one warning. */
static bool carries_on(const char *warning) {
    bool planned = comes_from(101, AW_SOURCE_SEARCH) && comes_from(102, AW_SOURCE_SEARCH) &&
                   comes_from(101, AW_SOURCE_USER_DB);
    return planned && logged(AW_LOG_WARNING, "") == 1 && logged(AW_LOG_WARNING, warning) == 1;
}

static void assert_file_is(const char *path, char *bytes, size_t count) {
    size_t now = 0;
    char *kept = read_file(path, &now);
    assert_int_equal(now, count);
    assert_memory_equal(kept, bytes, count);
    free(kept);
    free(bytes);
}

static void assert_child_succeeds(pid_t child) {
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static int begin(void **state) {
    int failed = sandbox_enter(state);
    toy_hurry();
    return failed;
}

static void files_are_private_and_versioned(void **state) {
    (void)state;
    struct stat folder, file;
    mode_t mask = umask(0);
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    umask(mask);
    assert_int_equal(stat("user", &folder) | stat(USER_DB, &file), 0);
    assert_int_equal((folder.st_mode | file.st_mode) & 077, 0);
    assert_int_equal(run_sql(USER_DB, "PRAGMA user_version"), AW_DATABASE_VERSION);
}

static void miopens_files_are_left_alone(void **state) {
    (void)state;
    write_file("miopen/gfx1030_36.ufdb.txt", "row", 3);
    unsetenv("ANYWAVE_USER_DB_PATH");
    setenv("MIOPEN_USER_DB_PATH", "miopen", 1);
    assert_ok(aw_settings_reload());
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    unsetenv("MIOPEN_USER_DB_PATH");
    assert_int_equal(run_sql("miopen/anywave.db", "SELECT count(*) FROM problems"), 1);
    assert_ok(aw_db_clean(AW_DB_ALL));
    assert_file_is("miopen/gfx1030_36.ufdb.txt", strdup("row"), 3);
}

static void a_file_of_garbage_is_kept_aside(void **state) {
    (void)state;
    static const char garbage[] = "this was never a database, but it may be dear to somebody";
    write_file(USER_DB, garbage, sizeof garbage);
    write_file(USER_DB ".corrupt-1", "older", 5);
    assert_true(carries_on("is corrupt; it is kept as"));
    assert_int_equal(stored_rows(), 2);
    assert_file_is(USER_DB ".corrupt-1", strdup("older"), 5);
    assert_file_is(USER_DB ".corrupt-2", strdup(garbage), sizeof garbage);
}

static void a_truncated_file_is_kept_aside(void **state) {
    (void)state;
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    assert_int_equal(truncate(USER_DB, 5000), 0);
    assert_ok(aw_settings_reload());
    assert_true(carries_on("is corrupt"));
    assert_int_equal(access(USER_DB ".corrupt-1", F_OK), 0);
}

static void a_corrupt_system_database_stays_where_it_is(void **state) {
    (void)state;
    write_file(SYSTEM_DB, "no database", 11);
    assert_true(carries_on("system/anywave.db: corrupt"));
    assert_file_is(SYSTEM_DB, strdup("no database"), 11);
}

static void assert_untouched_after(const char *sql, const char *warning) {
    size_t count = 0;
    run_sql(USER_DB, sql);
    char *bytes = read_file(USER_DB, &count);
    assert_true(carries_on(warning));
    assert_int_not_equal(aw_db_clean(AW_DB_ALL), AW_OK);
    assert_file_is(USER_DB, bytes, count);
}

static void a_later_format_is_left_untouched(void **state) {
    (void)state;
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    assert_untouched_after("PRAGMA user_version = 99", "has format 99");
}

static void another_programs_database_is_left_untouched(void **state) {
    (void)state;
    assert_untouched_after("CREATE TABLE recipes(name)", "is not anywave's database");
}

static void a_locked_store_is_waited_for_once(void **state) {
    (void)state;
    sqlite3 *other = NULL;
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    sqlite3_open(USER_DB, &other);
    assert_int_equal(sqlite3_exec(other, "BEGIN EXCLUSIVE", NULL, NULL, NULL), SQLITE_OK);
    double start = aw_os_seconds();
    assert_true(carries_on("locked"));
    assert_true(aw_os_seconds() - start < 7.5);
    sqlite3_close(other);
    assert_true(comes_from(1, AW_SOURCE_USER_DB));
    assert_true(comes_from(2, AW_SOURCE_SEARCH));
    assert_int_equal(stored_rows(), 2);
}

static void a_read_only_store_still_serves(void **state) {
    (void)state;
    enum { NOBODY = 65534 };
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    assert_int_equal(chmod(USER_DB, 0444) | chmod("user", 0555), 0);
    pid_t child = fork();
    if (!child) /* root may write anything */
        _exit((!geteuid() && setuid(NOBODY)) || !comes_from(1, AW_SOURCE_USER_DB) ||
              !carries_on("readonly"));
    assert_child_succeeds(child);
    assert_int_equal(chmod("user", 0700), 0);
    assert_int_equal(stored_rows(), 1);
}

static void a_full_disk_loses_nothing(void **state) {
    (void)state;
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    pid_t child = fork();
    if (!child) {
        signal(SIGXFSZ, SIG_IGN);
        setrlimit(RLIMIT_FSIZE, &(struct rlimit){6000, 6000});
        _exit(!carries_on("anywave.db") || !comes_from(1, AW_SOURCE_USER_DB));
    }
    assert_child_succeeds(child);
    assert_true(run_sql(USER_DB, IS_SOUND));
    assert_int_equal(stored_rows(), 1);
}

static void a_folder_that_cannot_be_made_costs_one_warning(void **state) {
    (void)state;
    write_file("user", "a file", 6);
    assert_true(carries_on("cannot create"));
}

static void a_store_that_is_off_costs_none(void **state) {
    (void)state;
    set_setting("user_db_path", "off");
    assert_true(comes_from(1, AW_SOURCE_SEARCH) && comes_from(1, AW_SOURCE_USER_DB));
    assert_int_equal(logged(AW_LOG_WARNING, ""), 0);
    assert_int_not_equal(access("off", F_OK), 0);
}

static void a_deleted_store_is_started_again(void **state) {
    (void)state;
    assert_true(comes_from(1, AW_SOURCE_SEARCH));
    assert_int_equal(unlink(USER_DB), 0);
    assert_true(comes_from(2, AW_SOURCE_SEARCH));
    assert_int_equal(stored_rows(), 1);
    assert_int_equal(logged(AW_LOG_WARNING, ""), 0);
}

enum { PROCESSES = 8, THREADS = 16, SHARED_LAYERS = 3 };

/* Plans a layer of its own, and some that everybody wants. Gives NULL if all went well. */
static void *plan_layers(void *number) {
    aw_candidate choice;
    bool well = comes_from(SHARED_LAYERS + *(int *)number, AW_SOURCE_SEARCH);
    for (int layer = 0; layer < SHARED_LAYERS; layer++)
        well = well && toy_plan(layer, 8, &normal, &choice) == AW_OK && choice.measured;
    return well ? NULL : number;
}

static int run_threads(int process) {
    pthread_t threads[THREADS];
    int numbers[THREADS], failures = 0;
    for (int i = 0; i < THREADS; i++) {
        numbers[i] = process * THREADS + i;
        pthread_create(&threads[i], NULL, plan_layers, &numbers[i]);
    }
    for (int i = 0; i < THREADS; i++) {
        void *failed = NULL;
        pthread_join(threads[i], &failed);
        failures += failed != NULL;
    }
    return failures + logged(AW_LOG_WARNING, "");
}

static void threads_and_processes_share_one_store(void **state) {
    (void)state;
    pid_t children[PROCESSES];
    for (int i = 0; i < PROCESSES; i++) {
        children[i] = fork();
        if (!children[i])
            _exit(run_threads(i));
    }
    for (int i = 0; i < PROCESSES; i++)
        assert_child_succeeds(children[i]);
    assert_true(run_sql(USER_DB, IS_SOUND));
    assert_int_equal(stored_rows(), SHARED_LAYERS + PROCESSES * THREADS);
}

/* Stores rows and kernels for ever, and sends a byte for each pair. */
static void write_until_killed(int64_t layer, int pipe) {
    static char code[30000];
    for (;; layer++) {
        aw_candidate choice;
        aw_kernel_key key = {"sm_90", "entry", "", (uint64_t)layer, "compiler"};
        if (toy_plan(layer, 8, &normal, &choice) != AW_OK ||
            !aw_kernel_table_add(&key, &(aw_blob){code, sizeof code}) ||
            logged(AW_LOG_WARNING, "") || write(pipe, "", 1) != 1)
            _exit(1);
    }
}

static void a_kill_loses_nothing_that_was_stored(void **state) {
    (void)state;
    int64_t stored = 0;
    int interrupted = 0;
    for (int round = 0; round < 200; round++) {
        int ends[2], status = 0;
        char byte = 0;
        assert_int_equal(pipe(ends), 0);
        pid_t child = fork();
        if (!child)
            write_until_killed(stored, ends[1]);
        close(ends[1]);
        stored += read(ends[0], &byte, 1);
        usleep((useconds_t)(round * 37 % 5000));
        kill(child, SIGKILL);
        waitpid(child, &status, 0);
        assert_true(WIFSIGNALED(status));
        while (read(ends[0], &byte, 1) == 1)
            stored++;
        close(ends[0]);
        interrupted += access(USER_DB "-journal", F_OK) == 0;
    }
    print_message("%d kills fell inside a write\n", interrupted);
    assert_true(interrupted > 0);
    for (int64_t layer = 0; layer < stored; layer++) {
        aw_blob code;
        aw_kernel_key key = {"sm_90", "entry", "", (uint64_t)layer};
        assert_true(comes_from(layer, AW_SOURCE_USER_DB));
        assert_true(aw_kernel_table_fetch(AW_USER_STORE, &key, &code));
        free(code.bytes);
    }
    assert_true(run_sql(USER_DB, IS_SOUND));
}

#define store_test(test) cmocka_unit_test_setup_teardown(test, begin, sandbox_leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        store_test(files_are_private_and_versioned),
        store_test(miopens_files_are_left_alone),
        store_test(a_file_of_garbage_is_kept_aside),
        store_test(a_truncated_file_is_kept_aside),
        store_test(a_corrupt_system_database_stays_where_it_is),
        store_test(a_later_format_is_left_untouched),
        store_test(another_programs_database_is_left_untouched),
        store_test(a_locked_store_is_waited_for_once),
        store_test(a_read_only_store_still_serves),
        store_test(a_full_disk_loses_nothing),
        store_test(a_folder_that_cannot_be_made_costs_one_warning),
        store_test(a_store_that_is_off_costs_none),
        store_test(a_deleted_store_is_started_again),
        store_test(threads_and_processes_share_one_store),
        store_test(a_kill_loses_nothing_that_was_stored),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
