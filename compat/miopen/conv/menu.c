#include "conv/menu.h"

#include <anywave/settings.h>
#include <anywave/tuning.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A hash of the solver's name, and a bit for the use of a workspace. It fits a positive int. */
static uint64_t solution_id(const char *solver, bool workspace) {
    uint32_t hash = 2166136261U; /* FNV-1a */
    for (; *solver; solver++)
        hash = (hash ^ (uint8_t)*solver) * 16777619U;
    return (hash >> 2) << 1 | workspace;
}

static miopenConvAlgorithm_t family(const char *solver) {
    if (strstr(solver, "winograd"))
        return miopenConvolutionAlgoWinograd;
    if (strstr(solver, "matrix") || strstr(solver, "hopper"))
        return miopenConvolutionAlgoImplicitGEMM;
    return strstr(solver, "blas") ? miopenConvolutionAlgoGEMM : miopenConvolutionAlgoDirect;
}

static mi_solution solution_of(const aw_candidate *candidate) {
    mi_solution solution = {{.time = (float)candidate->milliseconds,
                             .workspace_size = candidate->workspace,
                             .solution_id = solution_id(candidate->solver, candidate->workspace),
                             .algorithm = family(candidate->solver)}};
    snprintf(solution.solver, sizeof solution.solver, "%s", candidate->solver);
    memcpy(solution.config, candidate->config, sizeof solution.config);
    return solution;
}

/* A menu in the making. What anywave chose or measured is settled; estimates follow in order. */
typedef struct draft {
    size_t workspace_limit, search_workspace;
    int count, settled;
    mi_solution solutions[MI_MOST_SOLUTIONS + 1];
} draft;

static void drop(draft *list, int place) {
    mi_solution *solution = &list->solutions[place];
    memmove(solution, solution + 1, (size_t)(--list->count - place) * sizeof *solution);
}

/* The last one goes, unless it is the only one that needs no workspace. */
static void drop_worst(draft *list) {
    int last = list->count - 1;
    bool spare = list->solutions[last].listed.workspace_size;
    for (int i = 0; i < last; i++)
        spare = spare || !list->solutions[i].listed.workspace_size;
    drop(list, spare ? last : last - 1);
    list->settled = list->settled < list->count ? list->settled : list->count;
}

static void add(draft *list, const aw_candidate *candidate) {
    mi_solution fresh = solution_of(candidate);
    for (int i = 0; i < list->count; i++) {
        if (list->solutions[i].listed.solution_id != fresh.listed.solution_id)
            continue;
        if (i < list->settled || list->solutions[i].listed.time <= fresh.listed.time)
            return;
        drop(list, i);
    }
    int at = list->count++;
    for (; at > list->settled && list->solutions[at - 1].listed.time > fresh.listed.time; at--)
        list->solutions[at] = list->solutions[at - 1];
    list->solutions[at] = fresh;
    if (list->count > MI_MOST_SOLUTIONS)
        drop_worst(list);
}

static void add_settled(void *context, const aw_candidate *candidate) {
    draft *list = context;
    add(list, candidate);
    list->settled = list->count;
}

static void add_estimate(void *context, const aw_candidate *candidate, const char *refusal) {
    draft *list = context;
    if (refusal || candidate->workspace > list->workspace_limit)
        return;
    if (candidate->workspace > list->search_workspace)
        list->search_workspace = candidate->workspace;
    add(list, candidate);
}

/* Where a search cannot run, in a capture or for lack of memory, fast mode chooses. */
static aw_status add_leaders(draft *list, const mi_menu *menu, aw_find_mode mode,
                             aw_stream *stream) {
    aw_plan_options options = {.size = sizeof options, .find_mode = mode, .stream = stream};
    if (mode == AW_FIND_NORMAL) {
        aw_problem_find(menu->device, menu->problem, &options, add_settled, list);
        if (list->count)
            return AW_OK;
        options.find_mode = AW_FIND_FAST;
    }
    aw_plan *plan = NULL;
    aw_candidate choice = {.size = sizeof choice};
    aw_status status = aw_plan_create(menu->device, menu->problem, &options, &plan);
    if (status == AW_OK)
        status = aw_plan_describe(plan, &choice);
    if (status == AW_OK)
        add_settled(list, &choice);
    list->solutions[0].plan = plan;
    return status;
}

static aw_status read_workspace_limit(size_t *limit) {
    aw_setting_info setting = {.size = sizeof setting};
    aw_status status = aw_setting_describe("workspace_limit", &setting);
    char *end = NULL;
    *limit = strtoull(setting.value, &end, 10);
    if (end == setting.value) /* "unlimited" */
        *limit = SIZE_MAX;
    return status;
}

static void destroy_plans(mi_menu *menu) {
    for (int i = 0; i < menu->count; i++)
        aw_plan_destroy(menu->solutions[i].plan);
}

aw_status mi_menu_fill(mi_menu *menu, aw_find_mode mode, aw_stream *stream) {
    draft list = {0};
    aw_status status = read_workspace_limit(&list.workspace_limit);
    if (status == AW_OK)
        status = add_leaders(&list, menu, mode, stream);
    if (status == AW_OK)
        status = aw_problem_explain(menu->device, menu->problem, add_estimate, &list);
    if (status != AW_OK) {
        aw_plan_destroy(list.solutions[0].plan);
        return status;
    }
    /* A solver that anywave passed over must not look faster than its choice. */
    for (int i = 1; i < list.count; i++)
        if (list.solutions[i].listed.time < list.solutions[i - 1].listed.time)
            list.solutions[i].listed.time = list.solutions[i - 1].listed.time;
    destroy_plans(menu);
    menu->search_workspace = list.search_workspace;
    menu->count = list.count;
    memcpy(menu->solutions, list.solutions, sizeof menu->solutions);
    return AW_OK;
}

void mi_menu_clear(mi_menu *menu) {
    destroy_plans(menu);
    aw_problem_destroy(menu->problem);
}

aw_status mi_menu_plan(const mi_menu *menu, mi_solution *solution) {
    if (solution->plan)
        return AW_OK;
    aw_plan_options options = {.size = sizeof options,
                               .solver = solution->solver,
                               .config = solution->config,
                               .limit_workspace = true,
                               .workspace_limit = solution->listed.workspace_size};
    aw_status status = aw_plan_create(menu->device, menu->problem, &options, &solution->plan);
    if (status != AW_NO_DEVICE && status != AW_COMPILE_ERROR)
        return status;
    /* Without a compiler that can build it, fast mode still has the system database's kernels. */
    options.solver = options.config = NULL;
    options.find_mode = AW_FIND_FAST;
    return aw_plan_create(menu->device, menu->problem, &options, &solution->plan);
}

typedef struct inquiry {
    uint64_t id;
    bool known;
} inquiry;

static void match(void *context, const aw_candidate *candidate, const char *refusal) {
    (void)refusal;
    inquiry *sought = context;
    sought->known |= solution_id(candidate->solver, sought->id & 1) == sought->id;
}

bool mi_menu_knows(const mi_menu *menu, uint64_t id) {
    inquiry sought = {id};
    aw_problem_explain(menu->device, menu->problem, match, &sought);
    return sought.known;
}
