/* Fails each host allocation and each database write in turn, and damages a database at random. */
#include "base/memory.h"
#include "base/status.h"
#include "runtime/kernel_table.h"
#include "support/host_memory.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* The call that brings this to 0 fails. */
static _Atomic int writes_left;

static ssize_t failing_pwrite(int file, const void *bytes, size_t count, off_t offset) {
    if (--writes_left)
        return pwrite(file, bytes, count, offset);
    errno = ENOSPC;
    return -1;
}

static int begin(void **state) {
    int failed = sandbox_enter(state);
    toy_hurry();
    return failed || aw_setting_set("log", "off");
}

static const aw_plan_options normal = {sizeof normal, .find_mode = AW_FIND_NORMAL};
static const aw_kernel_key kernel = {"sm_90", "entry", "", 1, "compiler"};

static aw_status use_everything(void) {
    aw_candidate choice;
    AW_TRY(aw_setting_save("search_budget", "10"));
    AW_TRY(aw_db_clean(AW_DB_ALL));
    AW_TRY(toy_plan(1, 8, &normal, &choice));
    AW_TRY(toy_plan(1, 9, NULL, &choice));
    AW_TRY(aw_db_export("exported.db", AW_DB_ALL, NULL));
    return aw_db_import("exported.db", AW_DB_ALL, NULL);
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    int failing = 0;
    assert_ok(use_everything());
    int64_t held = live_blocks();
    for (bool reached = true; reached;) {
        fail_allocation(failing++);
        aw_status status = use_everything();
        reached = allocation_failed();
        if (status != AW_OK)
            assert_fails(status, AW_OUT_OF_MEMORY, "out of host memory");
        assert_ok(aw_db_clean(AW_DB_ALL));
        assert_ok(aw_settings_reload());
        assert_toy_choice(1, 8, NULL, "favourite", "heuristic");
        assert_in_range(live_blocks(), held - 1, held + 1); /* the spare store may be open */
    }
    assert_true(failing > 30);
}

static void each_write_may_fail(void **state) {
    (void)state;
    sqlite3_vfs *files = sqlite3_vfs_find(NULL);
    aw_candidate choice;
    int failing = 0;
    files->xSetSystemCall(files, "pwrite", (sqlite3_syscall_ptr)failing_pwrite);
    files->xSetSystemCall(files, "pwrite64", (sqlite3_syscall_ptr)failing_pwrite);
    assert_ok(toy_plan(0, 8, &normal, &choice));
    for (bool reached = true; reached;) {
        writes_left = ++failing;
        assert_ok(toy_plan(failing, 8, &normal, &choice));
        aw_kernel_table_add(&kernel, &(aw_blob){&failing, sizeof failing});
        reached = writes_left <= 0;
        writes_left = 0;
        assert_ok(toy_plan(failing, 8, &normal, &choice));
        assert_int_equal(choice.source, AW_SOURCE_USER_DB);
        assert_true(run_sql(USER_DB, "SELECT integrity_check = 'ok' FROM pragma_integrity_check"));
        assert_int_equal(run_sql(USER_DB, "SELECT count(*) FROM problems WHERE layer = 'toy 0'"),
                         1);
    }
    files->xSetSystemCall(files, NULL, NULL);
    if (failing == 1)
        skip(); /* this SQLite does not use pwrite */
}

static void random_damage_never_costs_a_plan(void **state) {
    (void)state;
    unsigned seed = 1;
    size_t count = 0;
    aw_candidate choice;
    assert_ok(toy_plan(1, 8, &normal, &choice));
    assert_true(aw_kernel_table_add(&kernel, &(aw_blob){"code", 4}));
    char *sound = read_file(USER_DB, &count), *damaged = malloc(count);
    for (int round = 0; round < 150; round++) {
        aw_blob code;
        memcpy(damaged, sound, count);
        for (int left = 1 + round % 8; left;) {
            char *byte = damaged + (size_t)rand_r(&seed) % count;
            if (*byte) { /* most of the file is empty */
                *byte = (char)rand_r(&seed);
                left--;
            }
        }
        write_file(USER_DB, damaged, count);
        write_file("import.db", damaged, count);
        assert_ok(aw_settings_reload());
        assert_ok(toy_plan(1, 8 + round % 2, NULL, &choice));
        if (aw_kernel_table_fetch(AW_USER_STORE, &kernel, &code))
            assert_memory_equal(code.bytes, "code", 4);
        aw_host_free(code.bytes);
        aw_db_import("import.db", AW_DB_ALL, NULL);
        assert_ok(toy_plan(1, 8, NULL, &choice));
    }
    aw_host_free(sound);
    free(damaged);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup_teardown(each_allocation_may_fail, begin, sandbox_leave),
        cmocka_unit_test_setup_teardown(each_write_may_fail, begin, sandbox_leave),
        cmocka_unit_test_setup_teardown(random_damage_never_costs_a_plan, begin, sandbox_leave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
