/* When a GPU plan compiles, and when it does not. This runs under the stand-ins.
 *
 * Each step is a process of its own, because a process keeps the kernels that it has loaded.
 */
#include "standin/standin.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Runs a step in a child, and checks how many kernels that compiled. */
#define assert_compiles(count, step)                                                               \
    do {                                                                                           \
        int status = -1;                                                                           \
        if (!fork())                                                                               \
            _exit((step) ? (int)sim_calls("nvrtcCompileProgram") : 99);                            \
        wait(&status);                                                                             \
        assert_true(WIFEXITED(status));                                                            \
        assert_int_equal(WEXITSTATUS(status), count);                                              \
    } while (0)

static int begin(void **state) {
    int failed = sandbox_enter(state);
    toy_use_gpu();
    set_setting("device", "cuda:0");
    return failed;
}

static bool plans(int64_t layer, int64_t size, const char *solver) {
    aw_candidate choice;
    return toy_plan(layer, size, NULL, &choice) == AW_OK && !strcmp(choice.solver, solver);
}

/* As if the size had changed the model's mind. */
static bool prefer(int solver, double estimate) {
    toy[solver].estimate = estimate;
    return true;
}

static bool warms(const char *target) {
    toy_problem problem = toy_problem_of(1, 100);
    aw_warm_options options = {sizeof options, (const aw_problem *[]){&problem.base}, 1};
    return aw_warm(target, &options) == AW_OK;
}

static bool without_compiler(void) {
    return !setenv("ANYWAVE_NVRTC_LIBRARY", "/nowhere/libnvrtc.so", 1);
}

static void make_system_database(void) {
    assert_int_equal(rename("user", "system"), 0);
}

static void a_kernel_is_compiled_once_for_a_target_and_a_compiler(void **state) {
    (void)state;
    assert_compiles(1, plans(1, 100, "favourite") && plans(2, 100, "favourite"));
    assert_compiles(0, plans(1, 100, "favourite"));
    assert_compiles(1, !aw_setting_set("device", "cuda:1") && plans(1, 100, "favourite"));
    run_sql(USER_DB, "UPDATE kernels SET compiler = 'nvrtc 11.0'");
    assert_compiles(0, without_compiler() && plans(1, 100, "favourite"));
    assert_compiles(1, plans(1, 100, "favourite"));
}

static void damaged_code_is_compiled_again(void **state) {
    (void)state;
    assert_compiles(1, plans(1, 100, "favourite"));
    run_sql(USER_DB, "UPDATE kernels SET code = substr(code, 1, 1000)");
    assert_compiles(1, plans(1, 100, "favourite") && logged(AW_LOG_WARNING, "checksum") == 1 &&
                           sim_calls("cuModuleLoadData") == 1);
    assert_compiles(0, plans(1, 100, "favourite"));
}

static void a_layer_keeps_to_its_kernel_at_a_new_size(void **state) {
    (void)state;
    assert_compiles(1, plans(1, 100, "favourite"));
    prefer(TOY_SPRINTER, 50);
    assert_compiles(0, plans(1, 200, "favourite"));
    assert_compiles(1, plans(2, 200, "sprinter"));
    assert_compiles(0, plans(1, 200, "sprinter"));
}

static void it_does_so_with_no_database_too(void **state) {
    (void)state;
    set_setting("user_db_path", "off");
    assert_compiles(1, plans(1, 100, "favourite") && prefer(TOY_SPRINTER, 50) &&
                           plans(1, 200, "favourite"));
}

static void but_not_to_a_far_slower_one(void **state) {
    (void)state;
    assert_compiles(2, plans(1, 100, "favourite") && prefer(TOY_FAVOURITE, 5000) &&
                           plans(1, 200, "liar"));
}

static void warming_compiles_the_best_kernel_regardless(void **state) {
    (void)state;
    assert_compiles(1, plans(1, 200, "favourite"));
    prefer(TOY_SPRINTER, 50);
    assert_compiles(3, warms("cuda:0")); /* with the trial's kernel and the graphs' */
    assert_compiles(0, warms("cuda:0") && plans(1, 100, "sprinter"));
    set_setting("user_db_path", "off");
    assert_compiles(0, without_compiler() && !warms("cuda:0"));
    set_setting("threads", "1");
    assert_compiles(1, !warms("cuda:0") && strstr(aw_last_error(), "user_db_path"));
}

static bool default_device_is(const char *id) {
    aw_device *device = NULL;
    aw_device_info info = {.size = sizeof info};
    return !aw_setting_set("device", "auto") && !aw_device_open(NULL, &device) &&
           !aw_device_describe(device, &info) && !strcmp(info.id, id);
}

static void a_system_database_needs_no_compiler(void **state) {
    (void)state;
    assert_compiles(3, warms("sm_90") && !sim_calls("cuInit"));
    assert_compiles(0, without_compiler() && default_device_is("hip:0"));
    make_system_database();
    run_sql(SYSTEM_DB, "UPDATE kernels SET compiler = 'nvrtc 11.0'");
    assert_compiles(0, plans(1, 100, "favourite") && !sim_calls("nvrtcVersion"));
    assert_int_not_equal(access(USER_DB, F_OK), 0);
    prefer(TOY_SPRINTER, 1);
    assert_compiles(0, without_compiler() && default_device_is("cuda:0") &&
                           plans(2, 100, "favourite"));
}

static bool driver_rejects_next_module(void) {
    sim_fail("cuModuleLoadData", 0, SIM_INVALID_IMAGE);
    return true;
}

static void system_code_that_the_driver_rejects_is_compiled_here(void **state) {
    (void)state;
    assert_compiles(3, warms("sm_90"));
    make_system_database();
    assert_compiles(1, driver_rejects_next_module() && plans(1, 100, "favourite"));
}

static bool compiler_fails_once(void) {
    enum { NVRTC_ERROR_COMPILATION = 6 };
    sim_fail("nvrtcCompileProgram", 0, NVRTC_ERROR_COMPILATION);
    return true;
}

static void a_solver_that_does_not_compile_is_passed_over(void **state) {
    (void)state;
    assert_compiles(2, compiler_fails_once() && plans(1, 100, "liar") &&
                           logged(AW_LOG_WARNING, "favourite is passed over: with THREADS") == 1);
}

static bool plans_in_the_hosts_capture(void) {
    aw_device *device = NULL;
    aw_plan_options options = {sizeof options, .search = true};
    aw_candidate choice;
    void *native = NULL;
    if (aw_device_open(NULL, &device) || aw_stream_create(device, &options.stream) ||
        aw_stream_native(options.stream, &native) || sim_capture_begin(native))
        return false;
    return !toy_plan(1, 100, &options, &choice) && choice.source == AW_SOURCE_HEURISTIC &&
           !sim_capture_end(native, 0) && !sim_live("memory") && !logged(AW_LOG_WARNING, "");
}

static void no_search_starts_inside_the_hosts_capture(void **state) {
    (void)state;
    assert_compiles(1, plans_in_the_hosts_capture());
}

#define cache_test(test) cmocka_unit_test_setup_teardown(test, begin, sandbox_leave)

int main(void) {
    const struct CMUnitTest tests[] = {
        cache_test(a_kernel_is_compiled_once_for_a_target_and_a_compiler),
        cache_test(damaged_code_is_compiled_again),
        cache_test(a_layer_keeps_to_its_kernel_at_a_new_size),
        cache_test(it_does_so_with_no_database_too),
        cache_test(but_not_to_a_far_slower_one),
        cache_test(warming_compiles_the_best_kernel_regardless),
        cache_test(a_system_database_needs_no_compiler),
        cache_test(system_code_that_the_driver_rejects_is_compiled_here),
        cache_test(a_solver_that_does_not_compile_is_passed_over),
        cache_test(no_search_starts_inside_the_hosts_capture),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
