/* `anywave selftest`: every solver on this machine's device, and a report to send in. */
#include "devices.h"
#include "measure.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* Between them these reach every solver, type, pass and feature. The batch depends on the device.
 */
static const char *const layers[] = {
    "convfp16 -c 128 -k 128 -H 28 -W 28 -p 1 -q 1 --layout last -b 1",
    "conv -c 64 -k 96 -H 30 -W 30 -p 1 -q 1 --layout last -b 1",
    "convfp16 -c 96 -k 96 -g 96 -H 28 -W 28 -y 7 -x 7 -p 3 -q 3 --layout last",
    "convfp16 -c 128 -k 128 -g 32 -H 28 -W 28 -p 1 -q 1 --layout last",
    "convfp16 -c 3 -k 64 -H 112 -W 112 -y 7 -x 7 -p 3 -q 3 -u 2 -v 2 --layout last",
    "convfp16 -c 128 -k 3 -H 64 -W 64 -p 1 -q 1 --layout last",
    "convbfp16 -c 256 -k 512 -H 14 -W 14 -y 1 -x 1 --layout last --residual 1 --activation relu",
    "conv -c 48 -k 48 -g 48 -H 41 -W 37 -p 1 -q 1 -u 2 -v 2",
    "convint8 -c 64 -k 64 -H 28 -W 28 -p 1 -q 1 --layout last -b 1",
    "convfp64 -c 24 -k 40 -H 19 -W 23 -p 1 -q 1",
    "conv -c 64 -k 64 -H 28 -W 28 -p 1 -q 1 -M 0 --layout last",
    "convfp16 -c 64 -k 128 -H 32 -W 32 -p 1 -q 1 -b 1 --bias_dtype f32 --activation silu",
    "conv -c 128 -k 256 -H 14 -W 14 -y 1 -x 1",
    "convbfp16 -c 64 -k 32 -H 16 -W 16 -y 4 -x 4 -p 1 -q 1 -u 2 -v 2 -m trans --layout last",
    "convfp16 --spatial_dim 3 -c 32 -k 32 --in_d 6 -H 20 -W 20 --pad_d 1 -p 1 -q 1 --layout last",
    "conv --spatial_dim 1 -c 80 -k 72 -W 500 -x 7 -j 3 -q 9 --flip 1 --activation gelu",
    "convfp16 -c 19 -k 35 -H 17 -W 21 -p 2 -q 1 --pad_high 1,2 --pad_fill reflect,circular",
    "convbfp16 -c 30 -k 18 -g 3 -H 15 -W 15 --in_align 2 --out_align 2 --alpha 0.5 --beta 2",
};

/* Time may run out, so the widest coverage comes first. */
typedef enum stage { EACH_SOLVER, EACH_LAYER, EACH_CONFIGURATION, STAGES } stage;

enum { MOST_SOLVERS = 64 };

typedef struct solver_record {
    const char *name;
    int passed, failed;
    char refusal[256]; /* the first */
} solver_record;

typedef struct selftest {
    const cli_args *args;
    aw_device *device;
    aw_device_info info;
    FILE *report;
    double deadline;
    bool cut_short;
    int solver_count;
    solver_record solvers[MOST_SOLVERS];
} selftest;

static solver_record *record_of(selftest *test, const char *name) {
    int i = 0;
    while (i < test->solver_count && strcmp(test->solvers[i].name, name) != 0)
        i++;
    if (i == test->solver_count && i < MOST_SOLVERS)
        test->solvers[test->solver_count++].name = name;
    return &test->solvers[i < MOST_SOLVERS ? i : i - 1];
}

static void note_refusal(void *context, const aw_candidate *candidate, const char *refusal) {
    solver_record *record = record_of(context, candidate->solver);
    if (refusal && !*record->refusal)
        snprintf(record->refusal, sizeof record->refusal, "%s", refusal);
}

/* Each line reaches the file at once, in case the next kernel takes the machine down. */
static void report(const selftest *test, json_t *object) {
    cli_write_json(test->report, object);
    fflush(test->report);
    if (test->args->json)
        cli_print_json(object);
    else
        json_decref(object);
}

static bool is_solvers_best(const cli_candidates *all, int at) {
    const aw_candidate *one = &all->candidate[at];
    for (int i = 0; i < all->count; i++) {
        const aw_candidate *other = &all->candidate[i];
        if (!strcmp(other->solver, one->solver) &&
            (other->milliseconds < one->milliseconds ||
             (other->milliseconds == one->milliseconds && i < at)))
            return false;
    }
    return true;
}

static bool is_due(selftest *test, stage now, const cli_candidates *all, int at) {
    const solver_record *record = record_of(test, all->candidate[at].solver);
    if (is_solvers_best(all, at) == (now == EACH_CONFIGURATION))
        return false;
    if (now == EACH_SOLVER)
        return !record->passed && !record->failed;
    test->cut_short = test->cut_short || cli_seconds() > test->deadline;
    return !test->cut_short;
}

static void test_candidate(selftest *test, cli_job *job, const aw_candidate *candidate) {
    cli_progress("%3.0f s left: %s %s", test->deadline - cli_seconds(), candidate->solver,
                 candidate->config);
    aw_plan_options options = {.size = sizeof options,
                               .solver = candidate->solver,
                               .config = candidate->config,
                               .limit_workspace = true,
                               .workspace_limit = SIZE_MAX};
    cli_result result = cli_measure(job, &options);
    if (!result.choice.solver)
        result.choice = *candidate;
    report(test, cli_result_json(job, &result));
    solver_record *record = record_of(test, candidate->solver);
    if (result.status == CLI_DONE)
        record->passed++;
    else if (!record->failed++)
        cli_result_explain_failure(job, &result);
}

static cli_exit test_problem(selftest *test, stage now, const aw_problem *problem) {
    cli_job job = {.device = test->device,
                   .problem = problem,
                   .info = {.size = sizeof job.info},
                   .runs = 3,
                   .verify = true};
    CLI_TRY(cli_check(aw_problem_describe(problem, &job.info)));
    CLI_TRY(cli_check(aw_problem_explain(test->device, problem, note_refusal, test)));
    cli_candidates all;
    cli_exit status = cli_check(cli_candidates_list(&job, "", &all));
    for (int i = 0; i < all.count; i++)
        if (is_due(test, now, &all, i))
            test_candidate(test, &job, &all.candidate[i]);
    free(all.candidate);
    aw_trial_destroy(job.trial);
    return status;
}

static cli_exit test_layer(selftest *test, stage now, const char *layer) {
    char text[256];
    snprintf(text, sizeof text, "%s -n %d", layer, test->info.backend == AW_CPU ? 1 : 32);
    cli_line line = {.text = cli_join(text, test->args)};
    aw_line parsed;
    cli_exit status = cli_line_parse(&line, &parsed);
    free(line.text);
    for (int i = 0; i < parsed.problem_count && status == CLI_DONE; i++)
        status = test_problem(test, now, parsed.problems[i]);
    aw_line_clear(&parsed);
    return status;
}

static cli_exit summarize(const selftest *test) {
    bool passed = true;
    cli_progress_clear();
    for (int i = 0; i < test->solver_count; i++) {
        const solver_record *record = &test->solvers[i];
        bool ran = record->passed || record->failed;
        passed = passed && !record->failed;
        report(test, json_pack("{ss si si so*}", "summary", record->name, "passed", record->passed,
                               "failed", record->failed, "reason",
                               ran ? NULL : cli_json_text(record->refusal)));
        if (!test->args->json && ran)
            printf("  %-22s %d passed, %d failed\n", record->name, record->passed, record->failed);
        else if (!test->args->json)
            printf("  %-22s not run: %s\n", record->name, record->refusal);
    }
    report(test, json_pack("{ss sb}", "selftest", passed ? "passed" : "failed", "complete",
                           !test->cut_short));
    return passed ? CLI_DONE : CLI_FAILED;
}

static cli_exit run_stages(selftest *test) {
    json_t *heading = cli_device_json(test->device, &test->info);
    json_object_set_new(heading, "anywave", json_string(aw_version()));
    report(test, heading);
    if (!test->args->json)
        printf("%s: %s, %s\n", test->info.id, test->info.name, test->info.target);
    for (stage now = EACH_SOLVER; now < STAGES; now++)
        for (size_t i = 0; i < sizeof layers / sizeof *layers; i++)
            CLI_TRY(test_layer(test, now, layers[i]));
    return summarize(test);
}

cli_exit cli_selftest(cli_args *args) {
    const char *path = "anywave-selftest.jsonl";
    double seconds = 60;
    selftest test = {.args = args};
    CLI_TRY(cli_take_value(args, "-o", &path));
    CLI_TRY(cli_take_number(args, "--seconds", &seconds));
    CLI_TRY(cli_open_device(args, &test.device, &test.info));
    test.deadline = cli_seconds() + seconds;
    test.report = fopen(path, "w");
    if (!test.report)
        return cli_fail(CLI_FAILED, "cannot write %s: %s", path, strerror(errno));
    cli_exit status = run_stages(&test);
    bool damaged = ferror(test.report);
    if (fclose(test.report) != 0 || damaged)
        return cli_fail(CLI_FAILED, "cannot write %s: %s", path, strerror(errno));
    if (!args->json && status != CLI_BAD_INPUT)
        printf("%s%s. Please send in the report, %s\n", status == CLI_DONE ? "Passed" : "FAILED",
               test.cut_short ? " (more --seconds would try more configurations)" : "", path);
    return status;
}
