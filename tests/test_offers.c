/* What solvers promise before anything runs, on the CPU and on every known GPU target, for problems
 * from tiny to far beyond 2^31 elements. */
#include "base/memory.h"
#include "ops/conv/problem.h"
#include "support/promises.h"
#include "support/random_conv.h"
#include "support/testing.h"

#include <math.h>

enum { PROBLEMS = 600 };

static void check_problem(const aw_problem *problem, const aw_device_info *device,
                          const aw_kernel_list *closed) {
    aw_problem_info info = {.size = sizeof info};
    bool lean = false;
    assert_ok(aw_problem_describe(problem, &info));
    if (check_promises(problem, device, closed, &lean) != AW_OK)
        fail_msg("%s: %s %s", device->target, info.line, aw_last_error());
    if (!lean)
        fail_msg("%s: nothing without a workspace takes %s", device->target, info.line);
}

typedef struct subject {
    aw_device_info device;
    aw_kernel_list closed;
} subject;

static aw_status check_line(void *context, int64_t number, const char *command,
                            const char *comment) {
    (void)number, (void)comment;
    const subject *target = context;
    aw_line line = {.size = sizeof line};
    AW_TRY(aw_line_parse(command, &line));
    for (int i = 0; i < line.problem_count; i++)
        check_problem(line.problems[i], &target->device, &target->closed);
    return aw_line_clear(&line);
}

static void check_target(subject *target, uint64_t first_seed) {
    static const char *const extremes[] = {
        "convfp16 -n 3000000000 -c 1 -k 1 -H 1 -W 1 -y 1 -x 1 -b 1",
        "conv -n 1 -c 2 -k 2 -H 1 -W 3000000000 -y 1 -x 3 -b 1",
        "convfp16 -n 1 -c 8 -k 8 -H 50000 -W 50000 -p 1 -q 1 --layout last",
        "conv -n 2 -c 100000 -k 100000 -g 100000 -H 5 -W 5",
        "conv -n 2 -c 200000 -k 300000 -g 100000 -H 5 -W 5 --layout last",
        "convfp16 -n 1 -c 4 -k 4 -H 600 -W 600 -y 300 -x 300 -u 300 -v 300",
        "conv -n 1 -c 4 -k 4 -H 9 -W 9 -u 1000000 -v 1000000",
        "convbfp16 -n 0 -b 1",
    };
    for (uint64_t seed = first_seed; seed < first_seed + PROBLEMS; seed++) {
        aw_problem *problem = random_conv(seed, ANY_DTYPE, pow(10, 4 + (double)(seed % 10)));
        check_problem(problem, &target->device, &target->closed);
        aw_problem_destroy(problem);
    }
    assert_ok(aw_lines_read(SOURCE_DIR "/tests/suites/reported-large.txt", check_line, target));
    for (int i = 0; i < AW_COUNT(extremes); i++)
        assert_ok(check_line(target, 0, extremes[i], ""));
}

static void on_the_cpu(void **state) {
    (void)state;
    aw_device *cpu = NULL;
    subject target = {.device = {.size = sizeof target.device}};
    assert_ok(aw_device_open("cpu", &cpu));
    assert_ok(aw_device_describe(cpu, &target.device));
    check_target(&target, 0);
}

static void on_every_gpu(void **state) {
    (void)state;
    for (int32_t i = 0; aw_target_name(i); i++) {
        subject target = {.device = {.size = sizeof target.device}};
        assert_ok(aw_target_describe(aw_target_name(i), &target.device));
        assert_ok(aw_kernel_list_of(&target.device, &target.closed));
        check_target(&target, (uint64_t)(i + 1) * PROBLEMS);
        aw_host_free(target.closed.kernel);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(on_the_cpu),
        cmocka_unit_test(on_every_gpu),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
