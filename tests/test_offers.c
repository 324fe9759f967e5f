/* What solvers promise before anything runs, on the CPU and on every known GPU target, for problems
 * from tiny to far beyond 2^31 elements. */
#include "base/memory.h"
#include "ops/conv/problem.h"
#include "ops/kernels.h"
#include "plan/choice.h"
#include "support/random_conv.h"
#include "support/testing.h"

#include <math.h>
#include <string.h>

enum { PROBLEMS = 600 };

static bool is_listed(const aw_kernel_list *list, const aw_kernel_spec *kernel) {
    for (int i = 0; i < list->count; i++) {
        const aw_kernel_spec *listed = &list->kernel[i].spec;
        if (!strcmp(listed->defines, kernel->defines) && !strcmp(listed->entry, kernel->entry))
            return true;
    }
    return false;
}

static aw_status check_step(const aw_step *step, const aw_device_info *device,
                            const aw_kernel_list *closed) {
    if (!step->kernel.file)
        return AW_OK;
    const aw_launch_shape *shape = &step->shape;
    if (closed && !is_listed(closed, &step->kernel))
        return AW_FAIL(AW_INVALID, "%s %sis outside the closed list", step->kernel.entry,
                       step->kernel.defines);
    for (int i = 0; i < 3; i++)
        if (!shape->grid[i] || shape->grid[i] > device->max_grid[i])
            return AW_FAIL(AW_INVALID, "its grid has %u blocks along axis %d", shape->grid[i], i);
    /* AMD's launch packet counts threads, in 32 bits. */
    if (device->backend == AW_HIP && (uint64_t)shape->grid[0] * shape->threads > UINT32_MAX)
        return AW_FAIL(AW_INVALID, "its grid has 2^32 threads or more");
    if (!shape->threads || shape->threads > (uint32_t)device->max_threads ||
        shape->shared_bytes > device->shared_bytes)
        return AW_FAIL(AW_INVALID, "a block has %u threads and %u shared bytes", shape->threads,
                       shape->shared_bytes);
    return AW_OK;
}

static aw_status check_choice(const aw_choice *choice, const aw_problem *problem,
                              const aw_device_info *device, const aw_kernel_list *closed,
                              bool *lean) {
    if (!isfinite(choice->offer.microseconds) || choice->offer.microseconds <= 0)
        return AW_FAIL(AW_INVALID, "its estimate is %g", choice->offer.microseconds);
    aw_program program;
    AW_TRY(aw_choice_build(choice, problem, device, &program));
    bool fast_mode = !choice->offer.tuning_only;
    *lean = *lean || (fast_mode && !program.workspace_bytes && !program.packed_bytes);
    aw_status status = AW_OK;
    for (int i = 0; i < program.step_count && status == AW_OK; i++)
        status = check_step(&program.steps[i], device, fast_mode ? closed : NULL);
    aw_program_free(&program);
    return status;
}

static void check_problem(const aw_problem *problem, const aw_device_info *device,
                          const aw_kernel_list *closed) {
    aw_problem_info info = {.size = sizeof info};
    aw_choices choices;
    assert_ok(aw_problem_describe(problem, &info));
    assert_ok(aw_choices_gather(problem, device, NULL, &choices));
    bool lean = aw_problem_is_empty(problem);
    for (int i = 0; i < choices.count; i++) {
        const aw_choice *choice = &choices.choice[i];
        char config[AW_CONFIG_TEXT];
        aw_choice_spell_config(choice, config);
        if (check_choice(choice, problem, device, closed, &lean) != AW_OK)
            fail_msg("%s: %s -S %s --config %s: %s", device->target, info.line,
                     choice->solver->name, config, aw_last_error());
    }
    if (!lean)
        fail_msg("%s: nothing without a workspace takes %s", device->target, info.line);
    aw_host_free(choices.choice);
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
