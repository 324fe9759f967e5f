#include "measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

static aw_status try_plan(cli_job *job, const aw_plan *plan, cli_result *result) {
    aw_trial_options options = {.size = sizeof options, .seed = job->seed};
    aw_status status = aw_plan_describe(plan, &result->choice);
    if (status == AW_OK && !job->trial)
        status = aw_trial_create(job->device, job->problem, &options, &job->trial);
    if (status == AW_OK && job->verify) {
        result->report.size = sizeof result->report;
        status = aw_trial_check(job->trial, plan, job->weights, &result->report);
    }
    double milliseconds = 0;
    if (status == AW_OK)
        status = aw_trial_time(job->trial, plan, job->weights, job->runs, &milliseconds);
    if (status == AW_OK)
        result->milliseconds = milliseconds;
    return status;
}

cli_result cli_measure(cli_job *job, const aw_plan_options *options) {
    cli_result result = {.choice = {.size = sizeof result.choice}, .milliseconds = -1};
    aw_plan *plan = NULL;
    aw_status status = aw_plan_create(job->device, job->problem, options, &plan);
    if (status == AW_OK)
        status = try_plan(job, plan, &result);
    if (status != AW_OK) {
        result.status = cli_exit_of(status);
        snprintf(result.error, sizeof result.error, "%s", aw_last_error());
    } else if (job->verify && !result.report.passed) {
        result.status = CLI_FAILED;
        snprintf(result.error, sizeof result.error, "%s", result.report.fault);
    }
    aw_plan_destroy(plan);
    return result;
}

static size_t workspace_used(const cli_job *job, const aw_candidate *choice) {
    return choice->workspace - (job->weights == AW_PACKED_WEIGHTS ? choice->packed : 0);
}

static aw_device_info device_of(const cli_job *job) {
    aw_device_info device = {.size = sizeof device};
    aw_device_describe(job->device, &device);
    return device;
}

static json_t *number_if(bool known, double value) {
    return known && isfinite(value) ? json_real(value) : json_null();
}

json_t *cli_result_json(const cli_job *job, const cli_result *result) {
    aw_device_info device = device_of(job);
    const aw_candidate *choice = &result->choice;
    const aw_trial_report *report = &result->report;
    bool planned = choice->solver != NULL;
    double ms = result->milliseconds;
    json_t *object = json_pack("{ss ss}", "pass", job->info.pass, "device", device.id);
    const struct {
        const char *key;
        json_t *value;
    } fields[] = {
        {"solver", cli_json_text(choice->solver)},
        {"config", cli_json_text(planned ? choice->config : NULL)},
        {"source", cli_json_text(planned ? aw_source_name(choice->source) : NULL)},
        {"workspace", json_integer((json_int_t)workspace_used(job, choice))},
        {"packed", json_boolean(job->weights == AW_PACKED_WEIGHTS)},
        {"ms", number_if(ms >= 0, ms)},
        {"estimate_ms", number_if(planned && !choice->measured, choice->milliseconds)},
        {"tflops", number_if(ms > 0, job->info.operations / ms * 1e-9)},
        {"verified", job->verify ? json_boolean(report->passed) : json_null()},
        {"compared", json_integer(report->compared)},
        {"bound_used", number_if(report->compared > 0, report->error)},
        {"line", json_string(job->info.line)},
    };
    for (size_t i = 0; i < sizeof fields / sizeof *fields; i++)
        json_object_set_new(object, fields[i].key, fields[i].value);
    if (result->status != CLI_DONE)
        json_object_set_new(object, "error", cli_json_text(result->error));
    return object;
}

void cli_result_print(const cli_job *job, const cli_result *result) {
    const aw_candidate *choice = &result->choice;
    double ms = result->milliseconds;
    cli_progress_clear();
    printf("  %-5s ", job->info.pass);
    if (ms > 0)
        printf("%10.4f ms %8.3f TFLOP/s %7.1f GB/s  ", ms, job->info.operations / ms * 1e-9,
               job->info.bytes / ms * 1e-6);
    const char *verdict = job->verify ? "verified" : "unchecked";
    printf("%-9s", result->status == CLI_DONE ? verdict : "FAILED");
    if (choice->solver) {
        printf(" %s%s%s (%s", choice->solver, *choice->config ? " " : "", choice->config,
               aw_source_name(choice->source));
        if (!choice->measured)
            printf(", estimate %.4f ms", choice->milliseconds);
        printf(", workspace %zu)", workspace_used(job, choice));
    }
    putchar('\n');
}

void cli_result_explain_failure(const cli_job *job, const cli_result *result) {
    const aw_candidate *choice = &result->choice;
    if (!choice->solver) {
        cli_fail(result->status, "%s: %s", job->info.pass, result->error);
        return;
    }
    cli_fail(result->status,
             "%s\n  to repeat: anywave %s -S %s%s%s%s --seed %" PRIu64 " --device %s",
             result->error, job->info.line, choice->solver, *choice->config ? " --config " : "",
             choice->config, job->weights == AW_PACKED_WEIGHTS ? " --packed" : "", job->seed,
             device_of(job).id);
}

typedef struct listing {
    const char *solver;
    cli_candidates *candidates;
} listing;

static void keep_candidate(void *context, const aw_candidate *candidate, const char *refusal) {
    const listing *list = context;
    cli_candidates *all = list->candidates;
    if (refusal || (*list->solver && strcmp(list->solver, candidate->solver) != 0))
        return;
    all->candidate = cli_allocated(reallocarray(all->candidate, all->count + 1, sizeof *candidate));
    all->candidate[all->count++] = *candidate;
}

aw_status cli_candidates_list(const cli_job *job, const char *solver, cli_candidates *candidates) {
    *candidates = (cli_candidates){0};
    return aw_problem_explain(job->device, job->problem, keep_candidate,
                              &(listing){solver, candidates});
}
