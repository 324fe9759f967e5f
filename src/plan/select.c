#include "plan/select.h"

#include "base/log.h"
#include "base/memory.h"
#include "base/os_file.h"
#include "plan/foresee.h"
#include "plan/known_layers.h"
#include "plan/pick.h"
#include "plan/plan.h"
#include "plan/rank.h"
#include "plan/report.h"
#include "plan/search.h"

/* Searches take turns, or they would time each other. */
static aw_mutex searching = AW_MUTEX_INIT;

/* A child has not inherited the thread that may have been searching. */
static void forget_search(void) {
    searching = (aw_mutex)AW_MUTEX_INIT;
}

static void watch_forks(void) {
    aw_os_at_fork(NULL, NULL, forget_search);
}

static bool cleaning(const aw_plan_request *request) {
    return request->settings.find_enforce == AW_ENFORCE_DB_CLEAN;
}

static bool updating(const aw_plan_request *request) {
    return request->options.search &&
           (request->settings.find_enforce == AW_ENFORCE_DB_UPDATE ||
            request->settings.find_enforce == AW_ENFORCE_SEARCH_DB_UPDATE);
}

/* The problem's own row from any store, or else its layer's; the user's before the system's. */
static aw_source best_row(const aw_plan_request *request, aw_timings *best) {
    aw_source source = AW_SOURCE_HEURISTIC;
    *best = (aw_timings){0};
    for (aw_store store = cleaning(request) ? AW_SYSTEM_STORE : AW_SPARE_STORE;
         store < AW_STORES && !best->exact; store++) {
        aw_timings found;
        if (!aw_timing_table_fetch(store, request, &found))
            continue;
        if (aw_timings_hold(&found) && (found.exact || !best->count)) {
            aw_host_free(best->timing);
            *best = found;
            source = store == AW_SYSTEM_STORE ? AW_SOURCE_SYSTEM_DB : AW_SOURCE_USER_DB;
        } else {
            aw_host_free(found.timing);
        }
    }
    return source;
}

void aw_select_recall(const aw_plan_request *request, aw_choices *choices) {
    aw_timings row;
    aw_source source = best_row(request, &row);
    if (row.count)
        aw_rank(choices, &row, source);
    aw_host_free(row.timing);
}

/* Whether a full search would find nothing new: a higher workspace limit, another GEMM back end or
 * a new solver each bring candidates that the row has not met. */
static bool is_complete(const aw_plan_request *request, const aw_choices *choices,
                        const aw_timings *row) {
    bool usable = false;
    for (int i = 0; i < choices->count; i++) {
        const aw_timing *timing = aw_timings_find(row, &choices->choice[i]);
        if (!timing && aw_request_admits(request, &choices->choice[i]))
            return false;
        usable = usable || (timing && timing->microseconds > 0 &&
                            aw_request_admits(request, &choices->choice[i]));
    }
    return usable;
}

/* Ranks the choices by a stored row, if there is one that spares this mode its search. */
static bool recall_instead(const aw_plan_request *request, bool only_exact, aw_choices *choices) {
    aw_timings row = {0};
    aw_source source = updating(request) ? AW_SOURCE_HEURISTIC : best_row(request, &row);
    bool enough =
        request->options.find_mode == AW_FIND_HYBRID
            ? row.count && (row.exact || !only_exact)
            : source == AW_SOURCE_USER_DB && row.exact && is_complete(request, choices, &row);
    if (enough)
        aw_rank(choices, &row, source);
    aw_host_free(row.timing);
    return enough;
}

/* A search of one named solver is not stored: it would pass for the problem's whole row. */
static aw_status search_and_store(const aw_plan_request *request, aw_choices *choices) {
    aw_timings timings;
    AW_TRY(aw_search(request, choices, &timings));
    if (aw_timings_hold(&timings) && !request->options.solver && !cleaning(request))
        aw_timing_table_put(&request->key, &timings);
    aw_rank(choices, &timings, AW_SOURCE_SEARCH);
    aw_host_free(timings.timing);
    return AW_OK;
}

static aw_status check_not_capturing(const aw_plan_request *request) {
    bool capturing = aw_device_capturing(request->device);
    if (!capturing && request->options.stream)
        AW_TRY(aw_stream_capturing(request->options.stream, &capturing));
    return capturing ? AW_REFUSE("a search cannot start while a graph is being captured") : AW_OK;
}

/* Ranks by a row that is good enough, or else by a search. Sets `put_off` if a capture forbids it.
 */
static aw_status tune(const aw_plan_request *request, bool only_exact, aw_choices *choices,
                      bool *put_off) {
    if (recall_instead(request, only_exact, choices))
        return AW_OK;
    aw_status status = check_not_capturing(request);
    *put_off = status != AW_OK;
    AW_TRY(status);
    static aw_once once = AW_ONCE_INIT;
    aw_call_once(&once, watch_forks);
    aw_lock(&searching);
    /* The search that this one waited for may have been of the same problem. */
    if (!recall_instead(request, only_exact, choices))
        status = search_and_store(request, choices);
    aw_unlock(&searching);
    return status;
}

static void rank_by_mode(const aw_plan_request *request, aw_choices *choices, bool *put_off) {
    if (cleaning(request)) {
        aw_timing_table_remove(&request->key);
    } else if (request->options.find_mode != AW_FIND_FAST) {
        if (tune(request, false, choices, put_off) == AW_OK)
            return;
        if (!*put_off)
            aw_warn_once("search", "a search failed, so fast mode chooses: %s", aw_last_error());
    }
    aw_select_recall(request, choices);
}

static aw_status load(const aw_plan_request *request, const aw_choices *choices, aw_plan **plan) {
    aw_choice choice;
    aw_program program;
    AW_TRY(aw_pick(request, choices, &choice, &program));
    if (request->options.solver)
        choice.source = AW_SOURCE_FORCED;
    AW_TRY(aw_plan_assemble(request->device, request->problem, &choice, &program, plan));
    aw_provide_kernels(request, &choice, &(*plan)->program);
    return aw_program_load(&(*plan)->program, request->device);
}

static bool has_other_solver(const aw_choices *choices, const aw_solver *solver) {
    for (int i = 0; i < choices->count; i++)
        if (choices->choice[i].solver != solver && !choices->choice[i].offer.tuning_only)
            return true;
    return false;
}

static void drop_solver(aw_choices *choices, const aw_solver *solver) {
    int kept = 0;
    for (int i = 0; i < choices->count; i++)
        if (choices->choice[i].solver != solver)
            choices->choice[kept++] = choices->choice[i];
    choices->count = kept;
}

static aw_status choose(const aw_plan_request *request, aw_plan **plan) {
    aw_choices choices;
    bool put_off = false;
    AW_TRY(aw_request_choices(request, &choices));
    if (!request->options.solver)
        rank_by_mode(request, &choices, &put_off);
    else if (request->options.search && !request->options.config)
        tune(request, true, &choices, &put_off); /* failing that, the solver's own first choice */
    aw_status status = load(request, &choices, plan);
    /* A compiler may be too old for one solver, and a vendor's library may turn a product down. */
    if ((status == AW_COMPILE_ERROR || status == AW_UNSUPPORTED) && *plan &&
        !request->options.solver && has_other_solver(&choices, (*plan)->choice.solver)) {
        const char *name = (*plan)->choice.solver->name;
        if (status == AW_COMPILE_ERROR)
            aw_warn_once(name, "the solver %s is passed over: %s", name, aw_last_error());
        drop_solver(&choices, (*plan)->choice.solver);
        aw_plan_destroy(*plan);
        *plan = NULL;
        status = load(request, &choices, plan);
    }
    aw_host_free(choices.choice);
    AW_TRY(status);
    (*plan)->provisional = put_off;
    if (!request->options.solver)
        aw_layer_remember(request);
    return AW_OK;
}

static aw_status make_plan(const aw_plan_request *request, aw_plan **plan) {
    static const aw_solver nothing_to_do = {.name = "empty"};
    if (aw_problem_is_empty(request->problem))
        return aw_plan_assemble(request->device, request->problem, &(aw_choice){&nothing_to_do},
                                &(aw_program){0}, plan);
    AW_TRY(choose(request, plan));
    (*plan)->traced = true;
    aw_report_plan(*plan);
    return AW_OK;
}

aw_status aw_plan_create(aw_device *device, const aw_problem *problem,
                         const aw_plan_options *options, aw_plan **plan) {
    AW_REQUIRE(plan);
    *plan = NULL;
    AW_REQUIRE(device);
    AW_REQUIRE(problem);
    aw_plan_request request;
    AW_TRY(aw_request_init(&request, device, NULL, problem, options));
    aw_status status = make_plan(&request, plan);
    if (status != AW_OK) {
        aw_plan_destroy(*plan);
        *plan = NULL;
        aw_report_failure(&request);
    }
    return status;
}

static aw_status visit_measured(const aw_plan_request *request, const aw_choices *choices,
                                aw_candidate_fn visit, void *context) {
    int visited = 0;
    for (int i = 0; i < choices->count && choices->choice[i].measured; i++) {
        aw_program program;
        aw_status status = aw_request_build(request, &choices->choice[i], &program);
        if (status == AW_UNSUPPORTED)
            continue;
        AW_TRY(status);
        aw_candidate candidate = aw_choice_describe(&choices->choice[i], &program);
        aw_program_free(&program);
        visit(context, &candidate);
        visited++;
    }
    if (!visited)
        return AW_REFUSE("no solver on %s passes with %zu bytes of workspace; see `explain`",
                         request->info.id, request->options.workspace_limit);
    return AW_OK;
}

aw_status aw_problem_find(aw_device *device, const aw_problem *problem,
                          const aw_plan_options *options, aw_candidate_fn visit, void *context) {
    AW_REQUIRE(device);
    AW_REQUIRE(problem);
    AW_REQUIRE(visit);
    aw_plan_options asked = {.size = sizeof asked};
    if (options)
        AW_TRY(aw_desc_read(&asked, sizeof asked, options, "options"));
    asked.search |= asked.find_mode != AW_FIND_HYBRID;
    aw_plan_request request;
    AW_TRY(aw_request_init(&request, device, NULL, problem, &asked));
    if (aw_problem_is_empty(problem))
        return AW_OK;
    if (cleaning(&request))
        aw_timing_table_remove(&request.key);
    aw_choices choices;
    bool put_off = false;
    AW_TRY(aw_request_choices(&request, &choices));
    aw_status status = tune(&request, true, &choices, &put_off);
    if (status == AW_OK && choices.count && choices.choice->source == AW_SOURCE_SEARCH)
        aw_settings_invalidate(); /* so that cached plans give way to the new row */
    if (status == AW_OK)
        status = visit_measured(&request, &choices, visit, context);
    aw_host_free(choices.choice);
    return status;
}
