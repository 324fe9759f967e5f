/* What the harness's small random problems do not reach in the CPU's solvers: the limits of the
 * scratch memory, long sums, large tiles, and other numbers of threads. */
#include "base/status.h"
#include "driver/cpu/threads.h"
#include "support/testing.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

typedef struct survey {
    aw_device *device;
    aw_problem *problem;
    aw_trial *trial;
    const char *line, *prefix, *last_solver;
    int each, seen, checked; /* every so many configurations of a solver are checked */
} survey;

static void check_candidate(void *context, const aw_candidate *candidate, const char *refusal) {
    survey *all = context;
    if (refusal || strncmp(candidate->solver, all->prefix, strlen(all->prefix)) != 0)
        return;
    all->seen = candidate->solver == all->last_solver ? all->seen + 1 : 0;
    all->last_solver = candidate->solver;
    if (all->seen % all->each)
        return;
    aw_plan_options options = {sizeof options, candidate->solver, candidate->config};
    aw_plan *plan = NULL;
    aw_trial_report report = {.size = sizeof report};
    assert_ok(aw_plan_create(all->device, all->problem, &options, &plan));
    assert_ok(aw_trial_check(all->trial, plan, AW_RAW_WEIGHTS, &report));
    if (!report.passed)
        fail_msg("%s -S %s --config %s: %s", all->line, candidate->solver, candidate->config,
                 report.fault);
    all->checked++;
    aw_plan_destroy(plan);
}

/* `passes` is a sum of -F's values. */
static void check_line(const char *line, int passes, const char *prefix, int each) {
    for (int pass = 1; pass <= passes; pass *= 2) {
        if (!(pass & passes))
            continue;
        char text[256];
        snprintf(text, sizeof text, "%s -F %d", line, pass);
        survey all = {.problem = problem_of(text), .line = text, .prefix = prefix, .each = each};
        aw_trial_options options = {.size = sizeof options, .reference_operations = 4e6};
        assert_ok(aw_device_open("cpu", &all.device));
        assert_ok(aw_trial_create(all.device, all.problem, &options, &all.trial));
        assert_ok(aw_problem_explain(all.device, all.problem, check_candidate, &all));
        assert_true(all.checked > 0);
        aw_trial_destroy(all.trial);
        aw_problem_destroy(all.problem);
    }
}

static void windows_of_any_size_fit_the_scratch_memory(void **state) {
    (void)state;
    static const char *const lines[] = {
        "conv -n 1 -c 2 -k 2 -H 1 -W 5100 -y 1 -x 5000",
        "convfp64 -n 1 -c 3 -k 2 -H 44 -W 48 -y 41 -x 43 -p 2 -q 1 --pad_fill reflect",
        "conv -n 1 -c 8 -k 8 -H 1 -W 50100 -y 1 -x 3 -j 25000",
        "conv -n 1 -c 3 -k 5 -H 300 -W 300 -y 2 -x 3 -u 130 -v 70 -l 100",
        "convbfp16 -n 2 -c 9001 -k 3 -H 4 -W 5 -y 3 -x 3 -p 1 -q 1",
        "convfp16 -n 1 -c 3000 -k 3000 -g 3000 -H 9 -W 9 -y 7 -x 7 -p 3 -q 3 --beta 2",
        "conv -n 1 -c 4 -k 4 -H 3 -W 3 -y 3 -x 3 -p 60 -q 50 --pad_fill replicate",
    };
    for (int i = 0; i < AW_COUNT(lines); i++)
        check_line(lines[i], 7, "cpu", 8);
}

/* Millions of terms: in one chain, their rounding errors would pass the bound. */
static void long_sums_stay_accurate(void **state) {
    (void)state;
    check_line("conv -n 1 -c 1 -k 1 -H 1 -W 6000000 -y 1 -x 1", 4 | 8, "cpu", 8);
}

/* Few weights and many pixels make the largest tiles the best. */
static void winograd_stays_accurate(void **state) {
    (void)state;
    check_line("conv -n 1 -c 256 -k 32 -H 60 -W 60 -y 3 -x 3 -p 1 -q 1 --layout last", 7,
               "cpu_winograd", 3);
    check_line("conv -n 1 -c 200 -k 72 -H 57 -W 57 -y 3 -x 3 -u 2 -v 2", 7, "cpu_winograd", 6);
}

static void depthwise_bf16_is_read_where_it_lies(void **state) {
    (void)state;
#define NARROW "convbfp16 -n 2 -c 48 -g 48 -H 9 -W 37 -p 1 -q 1 --layout last"
    static const char *const lines[] = {
        NARROW " -k 48",
        NARROW " -k 48 -u 2 -v 2",
        NARROW " -k 48 -y 1 -x 15 -j 2 -q 20",
        NARROW " -k 96",
        NARROW " -k 48 --out_layout NCHW",
        NARROW " -k 48 -b 1 --activation relu --beta 2",
    };
    for (int i = 0; i < AW_COUNT(lines); i++)
        check_line(lines[i], 3, "cpu_depthwise", 3);
    check_line(NARROW " -k 48 --dtype f32", 4, "cpu_gradient", 1); /* and so is f32's gradient */
}

static void any_number_of_threads_gives_right_answers(void **state) {
    (void)state;
    static const char *const counts[] = {"1", "3", "16"};
    for (int i = 0; i < AW_COUNT(counts); i++) {
        assert_ok(aw_setting_set("threads", counts[i]));
        check_line("conv -n 3 -c 40 -k 136 -H 19 -W 23 -y 3 -x 3 -p 1 -q 1", 15, "cpu", 5);
        check_line("conv -n 2 -c 48 -k 48 -g 48 -H 37 -W 70 -y 3 -x 3 -p 1 -q 1 --layout last", 7,
                   "cpu", 5);
    }
    assert_ok(aw_setting_set("threads", NULL));
}

static _Atomic int visits[1000];

static void visit(const void *arguments, int64_t task, void *scratch) {
    (void)arguments;
    ((char *)scratch)[AW_CPU_SCRATCH_BYTES - 1] = 1;
    visits[task]++;
}

/* A host whose pool is busy, so that one thread does all the seats, the last first. */
static void serial_for(void *host, int32_t count, void (*work)(void *, int32_t), void *context) {
    (void)host;
    while (count--)
        work(context, count);
}

static void each_task_runs_once(void **state) {
    (void)state;
    assert_ok(aw_setting_set("threads", "5"));
    for (int count = 0; count < AW_COUNT(visits); count += 1 + count / 2) {
        assert_ok(aw_cpu_use_threads(count % 2 ? serial_for : NULL, NULL, 100));
        assert_ok(aw_threads_run(visit, NULL, count));
        for (int i = 0; i < AW_COUNT(visits); i++)
            assert_int_equal(atomic_exchange(&visits[i], 0), i < count);
    }
    assert_ok(aw_cpu_use_threads(NULL, NULL, 0));
    assert_ok(aw_setting_set("threads", NULL));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_of_any_size_fit_the_scratch_memory),
        cmocka_unit_test(long_sums_stay_accurate),
        cmocka_unit_test(winograd_stays_accurate),
        cmocka_unit_test(depthwise_bf16_is_read_where_it_lies),
        cmocka_unit_test(any_number_of_threads_gives_right_answers),
        cmocka_unit_test(each_task_runs_once),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
