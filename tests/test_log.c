/* The log: its levels, where it goes, and its lines about plans. */
#include "base/log.h"
#include "support/sandbox.h"
#include "support/toy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

static void levels_filter_and_warnings_come_once(void **state) {
    (void)state;
    aw_set_error("the caller's");
    for (int i = 0; i < 3; i++) {
        aw_warn_once("topic", "warning %d", i);
        aw_log(AW_LOG_DEBUG, "detail");
    }
    assert_int_equal(logged(AW_LOG_WARNING, "warning"), 1);
    assert_int_equal(logged(AW_LOG_DEBUG, "detail"), 0);
    assert_string_equal(aw_last_error(), "the caller's");
    set_setting("log", "debug");
    aw_log(AW_LOG_DEBUG, "%s", "one\nline %s");
    assert_int_equal(logged(AW_LOG_DEBUG, "one line %s"), 1);
}

static void nothing_is_printed_until_the_level_is_set(void **state) {
    (void)state;
    int saved = dup(STDERR_FILENO), file = creat("stderr", 0600);
    dup2(file, STDERR_FILENO);
    aw_log_callback(NULL, NULL);
    aw_log(AW_LOG_WARNING, "unasked");
    aw_setting_set("log", "warning");
    aw_log(AW_LOG_WARNING, "asked for");
    dup2(saved, STDERR_FILENO);
    close(saved);
    close(file);
    char *text = read_file("stderr", NULL);
    assert_string_equal(text, "anywave: warning: asked for\n");
    free(text);
}

static void each_distinct_problem_gets_one_line(void **state) {
    (void)state;
    set_setting("log", "info");
    for (int i = 0; i < 6; i++)
        assert_toy_choice(1, 10 + i % 2, NULL, "favourite", "heuristic");
    assert_int_equal(logged(AW_LOG_INFO, ""), 2);
    assert_int_equal(logged(AW_LOG_INFO, "anywave toy 1 -n 11 --device cpu  # solver=favourite "
                                         "config=index=0 source=heuristic workspace=0 "
                                         "ms=0.100000 estimated"),
                     1);

    set_setting("find_mode", "normal");
    assert_toy_choice(2, 10, NULL, "sprinter", "search");
    assert_toy_choice(2, 10, NULL, "sprinter", "user-db");
    assert_int_equal(logged(AW_LOG_INFO, "toy 2"), 1);
    assert_int_equal(logged(AW_LOG_INFO, "source=search workspace=4096 ms="), 1);
    assert_int_equal(logged(AW_LOG_INFO, "estimated"), 2);

    aw_plan_options forced = {sizeof forced, "slug"};
    assert_toy_choice(3, 10, &forced, "slug", "forced");
    assert_int_equal(logged(AW_LOG_INFO, "toy 3 -n 10 -S slug --config index=3 --device cpu"), 1);
}

static void a_trace_times_each_run_but_not_the_tuners(void **state) {
    (void)state;
    toy_problem problem = toy_problem_of(4, 3);
    aw_device *device = NULL;
    aw_stream *stream = NULL;
    aw_plan *plan = NULL;
    float output[3];
    _Alignas(16) char workspace[TOY_WORKSPACE];
    set_setting("log", "trace");
    set_setting("find_mode", "normal");
    assert_ok(aw_device_open(NULL, &device));
    assert_ok(aw_stream_create(device, &stream));
    assert_ok(aw_plan_create(device, &problem.base, NULL, &plan));
    for (int i = 0; i < 3; i++)
        assert_ok(aw_plan_run(plan, stream, (const void *[]){output}, 1, workspace, TOY_WORKSPACE));
    assert_true(output[2] == 2);
    assert_int_equal(logged(AW_LOG_TRACE, "solver=sprinter"), 3);
    assert_int_equal(logged(AW_LOG_TRACE, ""), 3);
    assert_int_equal(logged(AW_LOG_TRACE, "estimated") + logged(AW_LOG_INFO, ""), 0);
    aw_plan_destroy(plan);
    aw_stream_destroy(stream);
}

static void a_failed_plan_is_logged_with_its_cause(void **state) {
    (void)state;
    aw_plan_options options = {sizeof options, "sprinter", .limit_workspace = true};
    aw_candidate choice;
    set_setting("log", "error");
    assert_fails(toy_plan(5, 10, &options, &choice), AW_UNSUPPORTED, "over the limit");
    assert_int_equal(logged(AW_LOG_ERROR, "toy 5 -n 10 --device cpu  # failed: sprinter needs"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        sandbox_test(levels_filter_and_warnings_come_once),
        sandbox_test(nothing_is_printed_until_the_level_is_set),
        sandbox_test(each_distinct_problem_gets_one_line),
        sandbox_test(a_trace_times_each_run_but_not_the_tuners),
        sandbox_test(a_failed_plan_is_logged_with_its_cause),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
