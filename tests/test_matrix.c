/* The matrix solver's paths that random problems seldom reach. It runs under the stand-ins. */
#include "base/memory.h"
#include "plan/choice.h"
#include "support/testing.h"

#include <stdio.h>
#include <string.h>

typedef struct attempt {
    aw_device *device;
    const aw_problem *problem;
    aw_trial *trial;
    const char *solver, *wanted;
    int checked;
} attempt;

static void check_if_wanted(void *context, const aw_candidate *candidate, const char *refusal) {
    attempt *run = context;
    if (refusal || strcmp(candidate->solver, run->solver) != 0 ||
        !strstr(candidate->config, run->wanted))
        return;
    aw_plan_options options = {sizeof options, run->solver, candidate->config};
    aw_plan *plan = NULL;
    aw_trial_report report = {.size = sizeof report};
    assert_ok(aw_plan_create(run->device, run->problem, &options, &plan));
    assert_ok(aw_trial_check(run->trial, plan, AW_RAW_WEIGHTS, &report));
    if (!report.passed)
        fail_msg("%s: %s", candidate->config, report.fault);
    aw_plan_destroy(plan);
    run->checked++;
}

/* Checks each configuration whose spelling holds `wanted`; there must be one. */
static void check_solver(const char *solver, const char *line, const char *wanted) {
    aw_problem *problem = problem_of(line);
    attempt run = {.problem = problem, .solver = solver, .wanted = wanted};
    assert_ok(aw_device_open("cuda:1", &run.device));
    assert_ok(aw_trial_create(run.device, problem, NULL, &run.trial));
    assert_ok(aw_problem_explain(run.device, problem, check_if_wanted, &run));
    assert_true(run.checked > 0);
    aw_trial_destroy(run.trial);
    aw_problem_destroy(problem);
}

static void check_line(const char *line, const char *wanted) {
    check_solver("matrix", line, wanted);
}

static const char elements[] = "chunks=0,rows=128,columns=16",
                  chunks[] = "chunks=1,rows=64,columns=64";

static void check_both_loaders(const char *line) {
    check_line(line, elements);
    check_line(line, chunks);
}

static void phases_between_the_taps_are_only_the_epilogue(void **state) {
    (void)state;
    check_both_loaders("convfp16 -n 2 -c 8 -k 8 -H 17 -W 19 -y 3 -x 4 -u 4 -v 6 -l 2 -j 4 -p 5 -q "
                       "7 -F 2 --beta 0.5 --layout last");
    check_both_loaders("convfp16 -n 1 -c 8 -k 3 -H 1 -W 3 -y 1 -x 100 -v 64 -m trans -F 1 -b 1");
}

static void a_stride_far_past_the_image_has_no_phases(void **state) {
    (void)state;
    check_line("convfp16 -n 2 -c 4 -k 4 -H 9 -W 9 -u 2000000000 -v 2 -p 1 -q 1 -F 2", elements);
}

static void wide_padding_folds_many_images(void **state) {
    (void)state;
    check_both_loaders(
        "convfp16 -n 2 -c 5 -k 8 -H 1 -W 6 -y 3 -x 3 -p 3 -q 4 -v 2 --pad_fill replicate -F 2");
    check_both_loaders("convfp16 -n 2 -c 8 -k 8 -H 4 -W 5 -y 5 -x 5 -p 3 -q 5 --pad_fill "
                       "reflect,circular -F 2 --layout last");
}

static void pointwise_layers_read_planes_in_place(void **state) {
    (void)state;
    const char *const passes[] = {"-F 1 -b 1", "-F 2", "-F 4"};
    for (int i = 0; i < AW_COUNT(passes); i++) {
        char line[128];
        snprintf(line, sizeof line, "convfp16 -n 3 -c 150 -k 70 -g 2 -H 6 -W 12 -y 1 -x 1 %s",
                 passes[i]);
        check_line(line, "chunks=2,rows=128,columns=64");
    }
    check_line("convfp16 -n 3 -c 12 -k 150 -H 6 -W 12 -y 1 -x 1 -F 2",
               "chunks=2,rows=128,columns=16");
}

/* Here such a read would land megabytes past x, beyond any guard. */
static void missing_rows_read_nothing_past_the_last_step(void **state) {
    (void)state;
    check_line("convfp16 -n 2 -c 65536 -k 1 -H 1 -W 1 -y 1 -x 1 -F 1",
               "chunks=1,rows=64,columns=64,splits=1,");
}

static void the_range_word_holds_large_filters(void **state) {
    (void)state;
    check_line("convfp16 -n 1 -c 8 -k 8 -H 3 -W 3 -y 128 -x 32 -p 64 -q 16 -F 1 --layout last",
               chunks);
}

static void a_sum_of_several_chains_needs_no_workspace(void **state) {
    (void)state;
    check_line("convfp16 -n 1 -c 1 -k 1 -H 1 -W 140000 -y 1 -x 1 -F 4",
               "chunks=0,rows=128,columns=16,splits=1,");
}

static void an_empty_batch_has_a_zero_gradient(void **state) {
    (void)state;
    check_line("convfp16 -n 0 -c 8 -k 8 -H 5 -W 5 -F 4 --beta 2", elements);
}

static void winograd_adds_up_a_weight_gradient_over_bands(void **state) {
    (void)state;
    check_solver("matrix_winograd", "conv -n 1025 -c 16 -k 16 -H 5 -W 5 -p 1 -q 1 -F 4 --beta 1",
                 "columns=16,splits=1,");
}

static void taps_become_columns_where_outputs_are_few(void **state) {
    (void)state;
    static const char *const lines[] = {
        "convfp16 -n 2 -c 18 -k 1 -H 1 -W 9 -y 1 -x 64 -v 16 -m trans -F 1 -b 1",
        "convfp16 -n 2 -c 3 -k 16 -H 21 -W 18 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2 -F 2 --layout last",
        "convfp16 -n 2 -c 16 -k 3 -H 8 -W 8 -p 2 -q 2 -l 2 --flip 1 -F 1 --residual 1",
    };
    for (int i = 0; i < AW_COUNT(lines); i++)
        check_solver("matrix_taps", lines[i], chunks);
}

/* No test can afford the 2^22 blocks that a real grid needs for a second row. */
static void blocks_spill_into_a_second_axis(void **state) {
    (void)state;
    aw_problem *problem = problem_of("convfp16 -n 1 -c 8 -k 8 -H 1 -W 3000000000 -y 1 -x 1 -F 1");
    aw_device_info device = {.size = sizeof device};
    aw_choices choices;
    aw_program program;
    assert_ok(aw_target_describe("sm_80", &device));
    assert_ok(aw_choices_gather(problem, &device, "matrix", &choices));
    assert_ok(aw_choice_build(&choices.choice[0], problem, &device, &program));
    const aw_launch_shape *shape = &program.steps[program.step_count - 1].shape;
    assert_true(shape->grid[1] > 1);
    assert_true((uint64_t)shape->grid[0] * shape->grid[1] * shape->threads >= 3000000000);
    aw_program_free(&program);
    aw_host_free(choices.choice);
    aw_problem_destroy(problem);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(phases_between_the_taps_are_only_the_epilogue),
        cmocka_unit_test(a_stride_far_past_the_image_has_no_phases),
        cmocka_unit_test(wide_padding_folds_many_images),
        cmocka_unit_test(pointwise_layers_read_planes_in_place),
        cmocka_unit_test(missing_rows_read_nothing_past_the_last_step),
        cmocka_unit_test(the_range_word_holds_large_filters),
        cmocka_unit_test(a_sum_of_several_chains_needs_no_workspace),
        cmocka_unit_test(an_empty_batch_has_a_zero_gradient),
        cmocka_unit_test(winograd_adds_up_a_weight_gradient_over_bands),
        cmocka_unit_test(taps_become_columns_where_outputs_are_few),
        cmocka_unit_test(blocks_spill_into_a_second_axis),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
