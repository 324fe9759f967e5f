/* Depthwise and grouped paths that random problems seldom reach. It runs under the stand-ins. */
#include "support/testing.h"

#include <string.h>

static const char nvidia[] = "cuda:1", amd[] = "hip:0";
static const char window[] = "grouped_window", banded[] = "depthwise_banded",
                  diagonal[] = "grouped_diagonal", rows[] = "grouped_rows";

typedef struct search {
    const char *solver, *wanted;
    aw_candidate best;
} search;

static void keep_if_wanted(void *context, const aw_candidate *candidate, const char *refusal) {
    search *so_far = context;
    if (!refusal && !strcmp(candidate->solver, so_far->solver) &&
        strstr(candidate->config, so_far->wanted) &&
        (!so_far->best.solver || candidate->milliseconds < so_far->best.milliseconds))
        so_far->best = *candidate;
}

/* Checks the solver's favourite among the configurations whose spelling holds `wanted`. */
static void check(const char *device_id, const char *solver, const char *wanted, const char *line) {
    aw_problem *problem = problem_of(line);
    aw_device *device = NULL;
    search found = {solver, wanted};
    assert_ok(aw_device_open(device_id, &device));
    assert_ok(aw_problem_explain(device, problem, keep_if_wanted, &found));
    if (!found.best.solver)
        fail_msg("%s does not offer %s for %s", solver, wanted, line);

    aw_plan_options options = {sizeof options, solver, found.best.config};
    aw_plan *plan = NULL;
    aw_trial *trial = NULL;
    aw_trial_report report = {.size = sizeof report};
    assert_ok(aw_plan_create(device, problem, &options, &plan));
    assert_ok(aw_trial_create(device, problem, NULL, &trial));
    assert_ok(aw_trial_check(trial, plan, AW_RAW_WEIGHTS, &report));
    if (!report.passed)
        fail_msg("%s with %s: %s", line, found.best.config, report.fault);
    aw_trial_destroy(trial);
    aw_plan_destroy(plan);
    aw_problem_destroy(problem);
}

#define LAST " --layout last"
#define FUSED " -b 1 --residual 1 --activation silu --alpha 0.5 --beta 2"

static void windows_mix_groups_in_a_partial_unit(void **state) {
    (void)state;
#define GROUPS "convfp16 -n 3 -c 24 -k 24 -g 6 -H 9 -W 11 -y 3 -x 3 -p 1 -q 1" LAST
    check(nvidia, window, "", GROUPS " -F 1" FUSED);
    check(nvidia, window, "", GROUPS " -F 2 -u 2 -v 2");
    check(nvidia, window, "", GROUPS " -F 4 -l 2 -j 2");
}

static void windows_take_wide_filters_as_bands(void **state) {
    (void)state;
#define WIDE "convbfp16 -n 2 -c 20 -k 20 -g 20 -H 10 -W 13 -p 3 -q 3" LAST
    check(nvidia, window, "window=22,", WIDE " -y 7 -x 7 -F 1" FUSED);
    check(nvidia, window, "window=22,", WIDE " -y 5 -x 6 -F 2 -j 2");
    check(nvidia, window, "window=23,", WIDE " -y 9 -x 9 -F 4");
}

static void windows_take_filters_in_pieces(void **state) {
    (void)state;
#define VOLUME "convfp16 -n 1 -c 6 -k 6 -g 6 --spatial_dim 3 --in_d 4 -H 6 -W 9 --fil_d 3 --pad_d 1"
    check(amd, window, "window=8,", VOLUME " -y 4 -x 3 -p 1 -q 1 -F 1" LAST);
    check(amd, window, "", "conv -n 3 -c 5 -k 5 -g 5 -H 1 -W 70 -y 1 -x 31 -q 15 -F 2");
    check(amd, window, "", "conv -n 3 -c 5 -k 5 -g 5 -H 1 -W 70 -y 1 -x 31 -q 15 -F 4");
}

/* Nine strips and 40 channels leave a block partly empty each way. */
static void rows_stream_across_samples_and_bands(void **state) {
    (void)state;
#define STRIPS "convfp16 -n 3 -c 40 -k 40 -H 12 -W 37" LAST
    check(nvidia, rows, "", STRIPS " -g 40 -y 7 -x 7 -p 3 -q 3 -F 1" FUSED);
    check(nvidia, rows, "", STRIPS " -g 40 -y 6 -x 2 -p 8 -q 4 -F 2");
    check(nvidia, rows, "", STRIPS " -g 40 -y 7 -x 6 -p 8 -q 1 -F 4");
    check(nvidia, rows, "", STRIPS " -g 10 -p 1 -q 1 -F 2");
    check(nvidia, rows, "", STRIPS " -g 5 -y 2 -q 1 -F 4");
    check(nvidia, rows, "", "convfp16 -n 1 -c 48 -k 48 -g 3 -H 300 -W 5 -p 1 -q 1 -F 4" LAST);
}

static void bands_span_several_cells_or_a_lone_one(void **state) {
    (void)state;
#define PLANES "convfp16 -n 3 -c 3 -k 3 -g 3"
    check(nvidia, banded, "kernel=4,", PLANES " -H 20 -W 40 -y 31 -x 31 -p 15 -q 15 -F 1" FUSED);
    check(nvidia, banded, "kernel=4,",
          PLANES " -H 9 -W 37 -y 5 -x 5 -p 2 -q 2 -u 2 -v 2 -F 2" LAST);
    check(nvidia, banded, "kernel=4,", PLANES " -H 1 -W 500 -y 1 -x 9 -q 8 -j 2 -F 1");
    check(amd, banded, "kernel=9,", PLANES " -H 20 -W 40 -y 31 -x 31 -p 15 -q 15 -F 4");
    check(amd, banded, "kernel=9,", PLANES " -H 7 -W 7 -y 7 -x 7 -p 3 -q 3 -F 4");
}

static void diagonal_units_straddle_groups(void **state) {
    (void)state;
#define STRADDLING "convfp16 -n 2 -c 72 -k 72 -g 3 -H 7 -W 10 -y 3 -x 3 -p 1 -q 1"
    check(amd, diagonal, "kernel=1,", STRADDLING " -F 1" FUSED);
    check(amd, diagonal, "kernel=1,", STRADDLING " -F 2 -u 2 -v 2" LAST);
    check(amd, diagonal, "kernel=1,", "convfp16 -n 2 -c 7 -k 21 -g 7 -H 9 -W 9 -y 3 -x 3 -F 1");
    check(nvidia, diagonal, "kernel=2,", STRADDLING " -F 4");
}

static void the_bias_gradient_works_split_unsplit_and_empty(void **state) {
    (void)state;
#define BIAS "convfp16 -c 1 -y 1 -x 1 -F 8"
    check(nvidia, "gpu_bias", "splits=1", BIAS " -n 5 -k 16 -H 40 -W 41 --bias_dtype f32" LAST);
    check(nvidia, "gpu_bias", "splits=6", BIAS " -n 5 -k 3 -H 41 -W 41 --alpha 2 --beta 1");
    check(amd, "gpu_bias", "splits=1", BIAS " -n 0 -k 3 -H 4 -W 4 --beta 3");
}

static void check_refusal(const char *solver, const char *line, const char *reason) {
    aw_problem *problem = problem_of(line);
    aw_device *device = NULL;
    aw_plan *plan = NULL;
    assert_ok(aw_device_open(nvidia, &device));
    assert_fails(
        aw_plan_create(device, problem, &(aw_plan_options){sizeof(aw_plan_options), solver}, &plan),
        AW_UNSUPPORTED, reason);
    aw_problem_destroy(problem);
}

static void refusals_give_reasons(void **state) {
    (void)state;
    check_refusal(window, PLANES " -H 8 -W 8 -F 1", "channels last");
    check_refusal(rows, STRIPS " -g 40 -u 2 -F 1", "no stride");
    check_refusal(banded, STRADDLING " -F 1", "one input and one output channel");
    check_refusal(diagonal, STRADDLING " -F 2 -u 3", "stride 1 or 2, got 3");
    check_refusal(diagonal, STRADDLING " -F 1 --pad_fill reflect", "only with zeros");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_mix_groups_in_a_partial_unit),
        cmocka_unit_test(windows_take_wide_filters_as_bands),
        cmocka_unit_test(windows_take_filters_in_pieces),
        cmocka_unit_test(rows_stream_across_samples_and_bands),
        cmocka_unit_test(bands_span_several_cells_or_a_lone_one),
        cmocka_unit_test(diagonal_units_straddle_groups),
        cmocka_unit_test(the_bias_gradient_works_split_unsplit_and_empty),
        cmocka_unit_test(refusals_give_reasons),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
