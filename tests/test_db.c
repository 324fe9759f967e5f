/* What the databases hold: kernels and their cap, and rows as they are exported and imported. */
#include "runtime/kernel_table.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const aw_plan_options normal = {sizeof normal, .find_mode = AW_FIND_NORMAL};
static const aw_kernel_key first_key = {"gfx90a", "entry", "A='1' ", 7, "hiprtc 1"};

static void add_kernel(aw_kernel_key key, size_t bytes) {
    char *code = calloc(bytes, 1);
    code[bytes - 1] = (char)key.source;
    assert_true(aw_kernel_table_add(&key, &(aw_blob){code, bytes}));
    free(code);
}

static bool fetches(aw_kernel_key key) {
    aw_blob code;
    bool found = aw_kernel_table_fetch(AW_USER_STORE, &key, &code);
    if (found)
        assert_int_equal(((char *)code.bytes)[code.size - 1], key.source);
    free(code.bytes);
    return found;
}

static aw_kernel_key numbered(uint64_t source) {
    aw_kernel_key key = first_key;
    key.source = source;
    return key;
}

static aw_db_info contents(void) {
    aw_db_info info = {.size = sizeof info};
    assert_ok(aw_db_describe(AW_SOURCE_USER_DB, &info));
    return info;
}

static void every_part_of_a_kernels_key_counts(void **state) {
    (void)state;
    add_kernel(first_key, 100);
    assert_true(fetches(first_key));
    assert_true(fetches((aw_kernel_key){"gfx90a:xnack-", "entry", "A='1' ", 7, NULL}));
    assert_false(fetches((aw_kernel_key){"gfx90", "entry", "A='1' ", 7, "hiprtc 1"}));
    assert_false(fetches((aw_kernel_key){"gfx90a", "other", "A='1' ", 7, "hiprtc 1"}));
    assert_false(fetches((aw_kernel_key){"gfx90a", "entry", "A='2' ", 7, "hiprtc 1"}));
    assert_false(fetches((aw_kernel_key){"gfx90a", "entry", "A='1' ", 8, "hiprtc 1"}));
    assert_false(fetches((aw_kernel_key){"gfx90a", "entry", "A='1' ", 7, "hiprtc 2"}));
}

static void damaged_code_is_neither_used_nor_passed_on(void **state) {
    (void)state;
    aw_db_info copied = {.size = sizeof copied};
    for (int i = 1; i <= 3; i++)
        add_kernel(numbered((uint64_t)i), 100);
    run_sql(USER_DB, "UPDATE kernels SET code = zeroblob(100) WHERE source = 1;"
                     "UPDATE kernels SET source = 4 WHERE source = 2");
    assert_false(fetches(numbered(1)) || fetches(numbered(4)));
    assert_int_equal(logged(AW_LOG_WARNING, "fails its checksum"), 1);
    assert_ok(aw_db_export("out.db", AW_DB_ALL, &copied));
    assert_int_equal(copied.kernels, 1);
    add_kernel(numbered(1), 100);
    assert_true(fetches(numbered(1)));
}

static void large_code_is_stored_compressed(void **state) {
    (void)state;
    add_kernel(first_key, 100000);
    assert_true(fetches(first_key));
    assert_in_range(contents().kernel_bytes, 1, 1000);

    char cut_short[] = "\x28\xb5\x2f\xfd\x20\x40";
    aw_kernel_key key = numbered(1);
    assert_true(aw_kernel_table_add(&key, &(aw_blob){cut_short, sizeof cut_short}));
    assert_false(fetches(key));
    assert_int_equal(logged(AW_LOG_WARNING, "its frame is damaged"), 1);
}

static void the_cap_drops_the_least_recently_used(void **state) {
    (void)state;
    set_setting("kernel_cache_limit", "3000");
    for (int i = 1; i <= 3; i++)
        add_kernel(numbered((uint64_t)i), 1000);
    run_sql(USER_DB, "UPDATE kernels SET used = used - 2");
    assert_true(fetches(numbered(1)));
    add_kernel(numbered(4), 1000);
    assert_int_equal(contents().kernel_bytes, 3000);
    assert_false(fetches(numbered(2)));
    assert_true(fetches(numbered(1)) && fetches(numbered(3)) && fetches(numbered(4)));
    set_setting("kernel_cache_limit", "0");
    assert_false(aw_kernel_table_add(&first_key, &(aw_blob){"code", 4}));
}

static void cleaning_gives_the_space_back(void **state) {
    (void)state;
    size_t bytes = 0;
    add_kernel(first_key, 1 << 20);
    assert_ok(aw_db_clean(AW_DB_KERNELS));
    free(read_file(USER_DB, &bytes));
    assert_true(bytes < 1 << 16);
}

static void note_row(void *listing, const aw_db_row *row) {
    aw_append(listing, 256, "%s: %s of %d;", row->problem, row->winner->solver, row->candidates);
}

static void rows_and_kernels_survive_export_and_import(void **state) {
    (void)state;
    aw_db_info copied = {.size = sizeof copied};
    char listing[256] = "";
    assert_toy_choice(1, 100, &normal, "sprinter", "search");
    add_kernel(first_key, 100);
    assert_ok(aw_db_export("file:all?mode=ro", AW_DB_ALL, &copied));
    assert_true(copied.rows == 1 && copied.kernels == 1 && copied.kernel_bytes == 100);
    assert_ok(aw_db_clean(AW_DB_ROWS));
    assert_true(contents().rows == 0 && contents().kernels == 1);
    assert_ok(aw_db_clean(AW_DB_ALL));
    assert_toy_choice(1, 100, NULL, "favourite", "heuristic");

    assert_toy_choice(2, 100, &normal, "sprinter", "search");
    for (int twice = 0; twice < 2; twice++)
        assert_ok(aw_db_import("./file:all?mode=ro", AW_DB_ROWS, NULL));
    assert_true(contents().rows == 2 && contents().kernels == 0);
    assert_toy_choice(1, 100, &normal, "sprinter", "user-db");
    assert_ok(aw_db_list(AW_SOURCE_USER_DB, note_row, listing));
    assert_string_equal(listing, "toy 2 -n 100: sprinter of 3;toy 1 -n 100: sprinter of 3;");
    assert_ok(aw_db_import("file:all?mode=ro", AW_DB_KERNELS, NULL));
    assert_true(fetches(first_key));
}

static void wrong_files_are_refused_and_change_nothing(void **state) {
    (void)state;
    static const char text[] = "3-224-224-7x7=ConvDirectNaive:241.0,0,direct\n";
    add_kernel(first_key, 100);
    write_file("text", text, strlen(text));
    write_file("empty", "", 0);
    run_sql("foreign.db", "CREATE TABLE kern_db(name)");
    assert_ok(aw_db_export("later.db", AW_DB_ALL, NULL));
    run_sql("later.db", "PRAGMA user_version = 99");
    assert_ok(aw_db_export("endless.db", AW_DB_ALL, NULL));
    run_sql("endless.db", "DROP TABLE problems; CREATE VIEW problems(id, device, line, layer, size)"
                          " AS WITH n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
                          " SELECT i, i, i, i, i FROM n");
    assert_fails(aw_db_import("text", AW_DB_ALL, NULL), AW_INVALID, "anywave db export");
    assert_fails(aw_db_export("text", AW_DB_ALL, NULL), AW_INVALID, "anywave db export");
    assert_fails(aw_db_import("empty", AW_DB_ALL, NULL), AW_INVALID, "is empty");
    assert_fails(aw_db_import("absent", AW_DB_ALL, NULL), AW_INVALID, "no file");
    assert_fails(aw_db_import("foreign.db", AW_DB_ALL, NULL), AW_INVALID, "not anywave's");
    assert_fails(aw_db_import("later.db", AW_DB_ALL, NULL), AW_UNSUPPORTED, "format 99");
    assert_fails(aw_db_import("endless.db", AW_DB_ALL, NULL), AW_INVALID, "endless.db: corrupt");
    assert_fails(aw_db_import(USER_DB, AW_DB_ALL, NULL), AW_INVALID, "itself");
    assert_true(contents().rows == 0 && contents().kernels == 1);
    char *kept = read_file("text", NULL);
    assert_string_equal(kept, text);
    free(kept);
}

static void nonsense_in_a_row_falls_back_on_the_model(void **state) {
    (void)state;
    static const char *const changes[] = {"config = 'index=77'", "config = 'index'",
                                          "solver = x'00ff' || solver", "microseconds = 'soon'",
                                          "microseconds = -1"};
    toy_hurry();
    for (int i = 0; i < AW_COUNT(changes); i++) {
        char sql[128];
        aw_candidate choice;
        set_setting("find_enforce", "search_db_update");
        assert_ok(toy_plan(1, 100, NULL, &choice));
        set_setting("find_enforce", NULL);
        snprintf(sql, sizeof sql, "UPDATE timings SET %s", changes[i]);
        run_sql(USER_DB, sql);
        assert_toy_choice(1, 100, NULL, "favourite", "heuristic");
    }
}

/* Whatever a release has stored must open in every later one. */
static void a_database_of_format_1_opens_whole(void **state) {
    (void)state;
    char *sql = read_file(SOURCE_DIR "/tests/formats/database-1.sql", NULL), listing[256] = "";
    run_sql(USER_DB, sql);
    free(sql);
    assert_true(fetches(first_key));
    assert_ok(aw_db_list(AW_SOURCE_USER_DB, note_row, listing));
    assert_non_null(strstr(listing, "-F 1: direct of 1;"));

    aw_problem *problem = problem_of("convfp16 -n 2 -c 8 -H 5 -W 6 -k 16 -p 1 -q 1 -u 2 -F 1");
    aw_problem_info info = {.size = sizeof info};
    char layer[AW_LINE_TEXT], query[3 * AW_LINE_TEXT];
    double size = problem->op->layer(problem, layer);
    assert_ok(aw_problem_describe(problem, &info));
    snprintf(query, sizeof query,
             "SELECT count(*) FROM problems WHERE line = '%s' AND layer = '%s' AND size = %d",
             info.line, layer, (int)size);
    assert_int_equal(run_sql(USER_DB, query), 1);
    aw_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sandbox_test(every_part_of_a_kernels_key_counts),
        sandbox_test(damaged_code_is_neither_used_nor_passed_on),
        sandbox_test(large_code_is_stored_compressed),
        sandbox_test(the_cap_drops_the_least_recently_used),
        sandbox_test(cleaning_gives_the_space_back),
        sandbox_test(rows_and_kernels_survive_export_and_import),
        sandbox_test(wrong_files_are_refused_and_change_nothing),
        sandbox_test(nonsense_in_a_row_falls_back_on_the_model),
        sandbox_test(a_database_of_format_1_opens_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
