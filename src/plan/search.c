#include "plan/search.h"

#include "base/arithmetic.h"
#include "base/log.h"
#include "base/memory.h"
#include "driver/cpu/threads.h"
#include "plan/plan.h"

#include <anywave/trial.h>

#include <math.h>
#include <stdlib.h>

/* A candidate is never compiled or run if the model puts it this far behind the first one that
 * passed, unless a run is too short to matter. */
static const double HOPELESS_FACTOR = 8, HARMLESS_MICROSECONDS = 50;

/* A heat is a few runs, but a single one if that is long, or this far behind the leader. */
static const double BEATEN_FACTOR = 2, LONG_MICROSECONDS = 5000;
enum { HEAT_RUNS = 5 };

/* The quickest few, if this close to the leader, are timed at length to see through noise. */
static const double FINALIST_FACTOR = 1.2;
enum { MOST_FINALISTS = 4 };

static const double REFERENCE_OPERATIONS = 1 << 23;

typedef struct entrant {
    aw_choice choice;
    aw_plan *plan;
    aw_timing *timing;
} entrant;

typedef struct search {
    const aw_plan_request *request;
    aw_trial *trial;
    int count;
    entrant *entrants;
    double best;     /* measured microseconds */
    double hopeless; /* estimated microseconds */
    double deadline;
} search;

static aw_status enter(search *s, const aw_choices *choices, aw_timing *timings) {
    for (int i = 0; i < choices->count; i++) {
        const aw_choice *choice = &choices->choice[i];
        aw_program program;
        aw_status status = aw_request_build(s->request, choice, &program);
        if (status == AW_UNSUPPORTED)
            continue;
        AW_TRY(status);
        entrant *e = &s->entrants[s->count];
        *e = (entrant){*choice, .timing = &timings[s->count++]};
        *e->timing = (aw_timing){choice->solver, choice->offer.config,
                                 .estimate = choice->offer.microseconds,
                                 .workspace = program.workspace_bytes + program.packed_bytes};
        AW_TRY(
            aw_plan_assemble(s->request->device, s->request->problem, choice, &program, &e->plan));
    }
    return AW_OK;
}

static bool is_hopeless(const search *s, const entrant *e) {
    return e->choice.offer.microseconds > s->hopeless;
}

/* Failures wait for `compete`, which loads again on the caller's thread and can report them. */
static void load_task(const void *batch, int64_t task, void *scratch) {
    (void)scratch;
    aw_plan *plan = ((const entrant *)batch)[task].plan;
    aw_program_load(&plan->program, plan->device);
}

static aw_status time_runs(const search *s, const entrant *e, int32_t runs, double *microseconds) {
    double milliseconds = 0;
    AW_TRY(aw_trial_time(s->trial, e->plan, AW_RAW_WEIGHTS, runs, &milliseconds));
    *microseconds = fmax(1e3 * milliseconds, 1e-3); /* a coarse clock may say 0 */
    return AW_OK;
}

static aw_status compete(search *s, entrant *e) {
    aw_trial_report report = {.size = sizeof report};
    AW_TRY(aw_program_load(&e->plan->program, e->plan->device));
    AW_TRY(aw_trial_check(s->trial, e->plan, AW_RAW_WEIGHTS, &report));
    if (!report.passed) {
        e->timing->microseconds = INFINITY;
        aw_warn_once(e->choice.solver->name,
                     "the solver %s gave a wrong answer and is passed over; please report "
                     "`anywave %s`: %s",
                     e->choice.solver->name, s->request->key.line, report.fault);
        return AW_OK;
    }
    double microseconds = 0;
    AW_TRY(time_runs(s, e, 1, &microseconds));
    if (microseconds < fmin(BEATEN_FACTOR * s->best, LONG_MICROSECONDS))
        AW_TRY(time_runs(s, e, HEAT_RUNS, &microseconds));
    e->timing->microseconds = microseconds;
    s->best = fmin(s->best, microseconds);
    s->hopeless = fmin(s->hopeless, HOPELESS_FACTOR * e->timing->estimate + HARMLESS_MICROSECONDS);
    return AW_OK;
}

static void log_outcome(const entrant *e, aw_status status) {
    char config[AW_CONFIG_TEXT];
    aw_choice_spell_config(&e->choice, config);
    if (status != AW_OK)
        aw_log(AW_LOG_DEBUG, "%s %s failed: %s", e->choice.solver->name, config, aw_last_error());
    else
        aw_log(AW_LOG_DEBUG, "%s %s took %.0f ns, against an estimate of %.0f",
               e->choice.solver->name, config, 1e3 * e->timing->microseconds,
               1e3 * e->timing->estimate);
}

static bool out_of_time(const search *s, double deadline) {
    return isfinite(s->best) && aw_os_seconds() > deadline;
}

/* Compiles a batch on all threads, and gives the place of the first entrant after it. */
static aw_status load_batch(const search *s, int first, int *end) {
    int32_t threads = 1;
    AW_TRY(aw_threads_count(&threads));
    double hopeless = fmin(s->hopeless, HOPELESS_FACTOR * s->entrants[first].timing->estimate +
                                            HARMLESS_MICROSECONDS);
    for (*end = first + 1; *end < aw_min(s->count, first + threads); ++*end)
        if (s->entrants[*end].timing->estimate > hopeless)
            break;
    if (s->request->info.backend == AW_CPU)
        return AW_OK;
    return aw_threads_run(load_task, &s->entrants[first], *end - first);
}

/* Gives the number of entrants that were judged, whether by running them or as hopeless. */
static aw_status run_heats(search *s, int *judged) {
    aw_status status = AW_OK;
    double deadline = s->deadline;
    int loaded = 0;
    for (*judged = 0; *judged < s->count; ++*judged) {
        entrant *e = &s->entrants[*judged];
        if (is_hopeless(s, e))
            continue;
        if (out_of_time(s, *judged < loaded ? deadline : s->deadline))
            break;
        if (*judged >= loaded) {
            /* What has been compiled deserves its run, even if that used up the budget. */
            double start = aw_os_seconds();
            AW_TRY(load_batch(s, *judged, &loaded));
            deadline += aw_os_seconds() - start;
        }
        status = compete(s, e);
        log_outcome(e, status);
        if (status == AW_OUT_OF_MEMORY || status == AW_DRIVER_ERROR)
            e->timing->solver = NULL;
    }
    return isfinite(s->best) ? AW_OK : status;
}

/* A candidate whose failure may not recur stays out of the row, so the next search tries it. */
static void drop_unlucky(aw_timings *timings) {
    int kept = 0;
    for (int i = 0; i < timings->count; i++)
        if (timings->timing[i].solver)
            timings->timing[kept++] = timings->timing[i];
    timings->count = kept;
}

static int by_time(const void *a, const void *b) {
    double left = ((const entrant *)a)->timing->microseconds;
    double right = ((const entrant *)b)->timing->microseconds;
    return !left != !right ? !left - !right : (left > right) - (left < right);
}

static bool is_finalist(const search *s, int place) {
    double microseconds = place < s->count ? s->entrants[place].timing->microseconds : 0;
    return place < MOST_FINALISTS && microseconds > 0 && microseconds < FINALIST_FACTOR * s->best;
}

static aw_status run_final(search *s) {
    qsort(s->entrants, (size_t)s->count, sizeof *s->entrants, by_time);
    for (int place = 0; is_finalist(s, 1) && is_finalist(s, place); place++) {
        aw_timing *timing = s->entrants[place].timing;
        double microseconds = 0;
        AW_TRY(time_runs(s, &s->entrants[place], 0, &microseconds));
        timing->microseconds = fmin(timing->microseconds, microseconds);
    }
    return AW_OK;
}

static aw_status run(search *s, const aw_choices *choices, aw_timings *timings) {
    const aw_plan_request *request = s->request;
    bool budgeted = request->options.find_mode == AW_FIND_HYBRID;
    s->deadline = budgeted ? aw_os_seconds() + request->settings.search_budget / 1e3 : INFINITY;
    AW_TRY(enter(s, choices, timings->timing));
    if (!s->count)
        return AW_OK;
    aw_trial_options options = {sizeof options, .reference_operations = REFERENCE_OPERATIONS};
    AW_TRY(aw_trial_create(request->device, request->problem, &options, &s->trial));
    AW_TRY(run_heats(s, &timings->count));
    if (!budgeted)
        AW_TRY(run_final(s));
    drop_unlucky(timings);
    return AW_OK;
}

aw_status aw_search(const aw_plan_request *request, const aw_choices *choices,
                    aw_timings *timings) {
    size_t count = (size_t)choices->count;
    search s = {request, .entrants = aw_host_new(count * sizeof *s.entrants), .best = INFINITY,
                .hopeless = INFINITY};
    *timings = (aw_timings){.timing = aw_host_new(count * sizeof(aw_timing)), .exact = true};
    aw_status status = s.entrants && timings->timing ? run(&s, choices, timings) : AW_OUT_OF_MEMORY;
    aw_trial_destroy(s.trial);
    for (int i = 0; i < s.count; i++)
        aw_plan_destroy(s.entrants[i].plan);
    aw_host_free(s.entrants);
    if (status != AW_OK) {
        aw_host_free(timings->timing);
        *timings = (aw_timings){0};
    }
    return status;
}
