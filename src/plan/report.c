#include "plan/report.h"

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/seen.h"
#include "plan/plan.h"

#include <math.h>
#include <string.h>

static void report(aw_log_level level, const aw_plan *plan, const aw_candidate *choice) {
    aw_problem_info problem = {.size = sizeof problem};
    char forcing[2 * AW_CONFIG_TEXT] = "";
    if (aw_problem_describe(plan->problem, &problem) != AW_OK)
        return;
    if (choice->source == AW_SOURCE_FORCED)
        aw_append(forcing, sizeof forcing, " -S %s%s%s", choice->solver,
                  *choice->config ? " --config " : "", choice->config);
    /* In whole numbers, because the host's locale may have a decimal comma. */
    long long nanoseconds = llround(1e6 * choice->milliseconds);
    aw_log(level,
           "anywave %s%s --device %s  # solver=%s config=%s source=%s workspace=%zu "
           "ms=%lld.%06lld%s",
           problem.line, forcing, plan->device->info.id, choice->solver, choice->config,
           aw_source_name(choice->source), choice->workspace, nanoseconds / 1000000,
           nanoseconds % 1000000, choice->measured ? "" : " estimated");
}

static bool is_new(uint64_t hash, const aw_problem *problem, const aw_device *device) {
    static aw_seen reported = AW_SEEN_INIT;
    hash = aw_hash(hash, problem, problem->op->problem_bytes);
    return aw_seen_add(&reported, aw_hash(hash, device->info.id, strlen(device->info.id)));
}

void aw_report_plan(const aw_plan *plan) {
    /* A trace has a line for each run, and one more would spoil its counts. */
    if (!aw_log_enabled(AW_LOG_INFO) || aw_log_enabled(AW_LOG_TRACE))
        return;
    aw_candidate choice = aw_choice_describe(&plan->choice, &plan->program);
    uint64_t hash = aw_hash(AW_HASH_START, choice.solver, strlen(choice.solver));
    if (is_new(aw_hash(hash, choice.config, strlen(choice.config)), plan->problem, plan->device))
        report(AW_LOG_INFO, plan, &choice);
}

void aw_report_failure(const aw_plan_request *request) {
    /* The caller has the message too, so only someone who asked for a log gets it twice. */
    if (request->settings.log_given && is_new(AW_HASH_START, request->problem, request->device))
        aw_log(AW_LOG_ERROR, "anywave %s --device %s  # failed: %s", request->key.line,
               request->info.id, aw_last_error());
}

static aw_status run_timed(const aw_plan *plan, aw_steps which, aw_stream *stream,
                           const void *const *slots, aw_event *events[2], double *milliseconds) {
    AW_TRY(aw_event_create(plan->device, &events[0]));
    AW_TRY(aw_event_create(plan->device, &events[1]));
    AW_TRY(aw_event_record(events[0], stream));
    AW_TRY(aw_program_run(&plan->program, which, stream, slots));
    AW_TRY(aw_event_record(events[1], stream));
    return aw_event_elapsed(events[0], events[1], milliseconds);
}

aw_status aw_report_run(const aw_plan *plan, aw_steps which, aw_stream *stream,
                        const void *const slots[AW_SLOTS]) {
    if (!plan->traced || !aw_log_enabled(AW_LOG_TRACE))
        return aw_program_run(&plan->program, which, stream, slots);
    aw_candidate choice = aw_choice_describe(&plan->choice, &plan->program);
    aw_event *events[2] = {NULL, NULL};
    bool capturing = false;
    AW_TRY(aw_stream_capturing(stream, &capturing));
    aw_status status = capturing
                           ? aw_program_run(&plan->program, which, stream, slots)
                           : run_timed(plan, which, stream, slots, events, &choice.milliseconds);
    aw_event_destroy(events[0]);
    aw_event_destroy(events[1]);
    choice.measured |= !capturing;
    if (status == AW_OK)
        report(AW_LOG_TRACE, plan, &choice);
    return status;
}
