/* Settings: their origins, their values and their file. */
#include "base/settings.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static aw_setting_info described(const char *name) {
    aw_setting_info info = {.size = sizeof info};
    assert_ok(aw_settings_reload());
    assert_ok(aw_setting_describe(name, &info));
    return info;
}

#define assert_setting(name, text, from)                                                           \
    do {                                                                                           \
        aw_setting_info info = described(name);                                                    \
        assert_string_equal(info.value, text);                                                     \
        assert_string_equal(aw_origin_name(info.origin), from);                                    \
    } while (0)

static void write_settings(const char *text) {
    write_file("settings.conf", text, strlen(text));
}

static void defaults_are_the_documented_ones(void **state) {
    (void)state;
    aw_settings settings;
    assert_ok(aw_settings_read(&settings));
    assert_int_equal(settings.find_mode, AW_FIND_FAST);
    assert_int_equal(settings.find_enforce, AW_ENFORCE_NONE);
    assert_int_equal(settings.workspace_limit, 1 << 30);
    assert_int_equal(settings.gemm_backend, AW_GEMM_BUILTIN);
    assert_int_equal(settings.pool_limit, SIZE_MAX);
    assert_string_equal(settings.cpu_isa, "");

    char *manual = read_file(SOURCE_DIR "/docs/settings.md", NULL);
    for (int i = 0; aw_setting_name(i); i++)
        if (!strstr(manual, aw_setting_name(i)))
            fail_msg("docs/settings.md lacks %s", aw_setting_name(i));
    free(manual);
}

static void each_origin_beats_the_next(void **state) {
    (void)state;
    assert_setting("workspace_limit", "1073741824", "default");
    write_settings("\nworkspace_limit = 1\n");
    assert_setting("workspace_limit", "1", "file");
    assert_non_null(strstr(described("workspace_limit").place, "settings.conf:2"));
    setenv("MIOPEN_CONVOLUTION_MAX_WORKSPACE", "2", 1);
    assert_setting("workspace_limit", "2", "miopen");
    setenv("ANYWAVE_WORKSPACE_LIMIT", "3", 1);
    assert_setting("workspace_limit", "3", "environment");
    set_setting("workspace_limit", "4");
    assert_setting("workspace_limit", "4", "api");
    set_setting("workspace_limit", NULL);
    assert_string_equal(described("workspace_limit").place, "ANYWAVE_WORKSPACE_LIMIT");
    setenv("ANYWAVE_WORKSPACE_LIMIT", "", 1);
    assert_setting("workspace_limit", "2", "miopen");
    unsetenv("MIOPEN_CONVOLUTION_MAX_WORKSPACE");
}

static void values_are_read_as_people_write_them(void **state) {
    (void)state;
    static const char *const cases[][3] = {
        {"workspace_limit", "0", "0"},
        {"workspace_limit", "512M", "536870912"},
        {"workspace_limit", "1GiB", "1073741824"},
        {"workspace_limit", " 1.5 gb\r", "1610612736"},
        {"workspace_limit", "9007199254740993", "9007199254740993"},
        {"workspace_limit", "-1", "unlimited"},
        {"FIND_MODE", "\"Normal\"", "normal"},
        {"ANYWAVE_FIND_ENFORCE", "4", "search_db_update"},
        {"device", "CUDA:12", "cuda:12"},
        {"gemm_backend", "hipBLASLt", "blaslt"},
        {"virtual_memory", "False", "off"},
        {"log", "1", "info"},
        {"user_db_path", "OFF", "off"},
    };
    for (int i = 0; i < AW_COUNT(cases); i++) {
        set_setting(cases[i][0], cases[i][1]);
        assert_setting(cases[i][0], cases[i][2], "api");
    }
}

static void a_bad_value_names_the_good_ones(void **state) {
    (void)state;
    static const char *const sizes[] = {"",    "lots", "-2",        "1,5G",
                                        "1.5", "1X",   "16777216T", "99999999999999999999"};
    for (int i = 0; i < AW_COUNT(sizes); i++)
        assert_fails(aw_setting_set("workspace_limit", sizes[i]), AW_INVALID, "512M, 1.5G, 1GiB");
    assert_fails(aw_setting_set("find_mode", "quick"), AW_INVALID, "normal, fast or hybrid");
    assert_fails(aw_setting_set("device", "cuda:x"), AW_INVALID, "cuda:N");
    assert_fails(aw_setting_set("threads", "-1"), AW_INVALID, "whole number");
    assert_fails(aw_setting_set("mode", "fast"), AW_INVALID, "find_mode, find_enforce");
    assert_setting("find_mode", "fast", "default");

    aw_candidate choice;
    setenv("ANYWAVE_GEMM_BACKEND", "mkl", 1);
    assert_fails(aw_settings_reload(), AW_INVALID, "ANYWAVE_GEMM_BACKEND");
    assert_fails(toy_plan(0, 1, NULL, &choice), AW_INVALID, "builtin, blas or blaslt");
    unsetenv("ANYWAVE_GEMM_BACKEND");
    assert_ok(toy_plan(0, 1, NULL, &choice));
}

static void miopens_variables_are_understood(void **state) {
    (void)state;
    static const char *const cases[][4] = {
        {"MIOPEN_FIND_MODE", "1", "find_mode", "normal"},
        {"MIOPEN_FIND_MODE", "2", "find_mode", "fast"},
        {"MIOPEN_FIND_MODE", "7", "find_mode", "hybrid"},
        {"MIOPEN_FIND_MODE", "DYNAMIC_HYBRID", "find_mode", "hybrid"},
        {"MIOPEN_FIND_ENFORCE", "3", "find_enforce", "search"},
        {"MIOPEN_FIND_ENFORCE", "DB_CLEAN", "find_enforce", "db_clean"},
        {"MIOPEN_GEMM_ENFORCE_BACKEND", "1", "gemm_backend", "blas"},
        {"MIOPEN_GEMM_ENFORCE_BACKEND", "5", "gemm_backend", "blaslt"},
        {"MIOPEN_LOG_LEVEL", "1", "log", "off"},
        {"MIOPEN_ENABLE_LOGGING_CMD", "Enabled", "log", "info"},
        {"MIOPEN_DISABLE_CACHE", "1", "kernel_cache_limit", "0"},
        {"MIOPEN_USER_DB_PATH", "/a b", "user_db_path", "/a b"},
        {"MIOPEN_SYSTEM_DB_PATH", "/c", "system_db_path", "/c"},
    };
    unsetenv("ANYWAVE_USER_DB_PATH");
    unsetenv("ANYWAVE_SYSTEM_DB_PATH");
    setenv("MIOPEN_DEBUG_CONV_WINOGRAD", "whatever", 1);
    for (int i = 0; i < AW_COUNT(cases); i++) {
        setenv(cases[i][0], cases[i][1], 1);
        assert_setting(cases[i][2], cases[i][3], "miopen");
        unsetenv(cases[i][0]);
    }
    setenv("MIOPEN_LOG_LEVEL", "0", 1);
    assert_setting("log", "warning", "default");
    setenv("MIOPEN_LOG_LEVEL", "8", 1);
    assert_fails(aw_settings_reload(), AW_INVALID, "0, 1, 2, 3, 4, 5, 6 or 7");
    unsetenv("MIOPEN_LOG_LEVEL");
}

static void the_file_is_read_as_people_save_it(void **state) {
    (void)state;
    write_settings("\xef\xbb\xbf"
                   "FIND_MODE\t=\tHybrid  # why not\r\n\r\n# a = b\r\n"
                   "cpu_isa = avx2\rthreads=2\nthreads=3");
    assert_setting("find_mode", "hybrid", "file");
    assert_setting("cpu_isa", "avx2", "file");
    assert_setting("threads", "3", "file");

    static const char utf16[] = "\xff\xfel\0o\0g\0=\0o\0f\0f\0\r\0\n";
    write_file("settings.conf", utf16, sizeof utf16);
    assert_setting("log", "off", "file");
    write_file("settings.conf", utf16 + 2, sizeof utf16 - 2);
    assert_fails(aw_settings_reload(), AW_INVALID, "save it as UTF-8");
    write_settings("\nfind_mode fast\n");
    assert_fails(aw_settings_reload(), AW_INVALID, "settings.conf:2: expected \"name = value\"");
}

static void a_later_releases_setting_earns_one_warning(void **state) {
    (void)state;
    write_settings("warp_factor = 9\nthreads = 5\n");
    assert_setting("threads", "5", "file");
    assert_setting("threads", "5", "file");
    assert_int_equal(logged(AW_LOG_WARNING, "\"warp_factor\" is not a setting"), 1);
}

static void saving_changes_one_line(void **state) {
    (void)state;
    write_file("real.conf", "# mine\nfind_mode = wrong\nlater = 1\nFIND_MODE = fast\n", 52);
    assert_int_equal(symlink("real.conf", "settings.conf"), 0);
    unsetenv("ANYWAVE_USER_DB_PATH");
    assert_ok(aw_setting_save("find_mode", "normal"));
    assert_ok(aw_setting_save("threads", "2"));
    assert_ok(aw_setting_save("user_db_path", "/a #1/\"b\""));
    assert_ok(aw_setting_save("threads", NULL));
    assert_fails(aw_setting_save("find_mode", "slow"), AW_INVALID, "normal, fast or hybrid");
    assert_fails(aw_setting_save("user_db_path", "/a\nlog = trace"), AW_INVALID, "not a folder");
    char *text = read_file("real.conf", NULL);
    assert_string_equal(text,
                        "# mine\nfind_mode = normal\nlater = 1\nuser_db_path = '/a #1/\"b\"'\n");
    free(text);
    assert_setting("user_db_path", "/a #1/\"b\"", "file");
}

static void the_generation_follows_changes(void **state) {
    (void)state;
    aw_settings first, again, changed;
    assert_ok(aw_settings_read(&first));
    assert_ok(aw_settings_read(&again));
    set_setting("threads", "7");
    assert_ok(aw_settings_read(&changed));
    assert_int_equal(again.generation, first.generation);
    assert_int_not_equal(changed.generation, first.generation);
    assert_int_equal(changed.threads, 7);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sandbox_test(defaults_are_the_documented_ones),
        sandbox_test(each_origin_beats_the_next),
        sandbox_test(values_are_read_as_people_write_them),
        sandbox_test(a_bad_value_names_the_good_ones),
        sandbox_test(miopens_variables_are_understood),
        sandbox_test(the_file_is_read_as_people_save_it),
        sandbox_test(a_later_releases_setting_earns_one_warning),
        sandbox_test(saving_changes_one_line),
        sandbox_test(the_generation_follows_changes),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
