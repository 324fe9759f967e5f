#include "conv/pass.h"

#include "handle.h"

#include <inttypes.h>
#include <string.h>

/* The most alignment that a plan asks of an operand, and what it asks of a workspace. */
enum { ALIGNMENT = 16 };

static miopenStatus_t make_key(const mi_pass *pass, mi_menu_key *key) {
    MI_TRY(mi_conv_check(pass->conv, pass->tensors[AW_CONV_X], pass->tensors[AW_CONV_W]));
    MI_TRY(mi_tensor_check(pass->tensors[AW_CONV_Y], "y"));
    memset(key, 0, sizeof *key);
    key->pass = pass->pass;
    memcpy(&key->conv, &pass->conv->desc, sizeof key->conv);
    key->conv.alpha = mi_scalar(pass->alpha, pass->tensors[AW_CONV_Y], 1);
    key->conv.beta = mi_scalar(pass->beta, pass->tensors[AW_CONV_Y], 0);
    key->conv.scaled = key->conv.alpha != 1 || key->conv.beta != 0;
    key->conv.allow_tf32 &= pass->tensors[AW_CONV_X]->type == miopenFloat;
    for (int i = 0; i < 3; i++) {
        uintptr_t bits = (uintptr_t)pass->data[i] | ALIGNMENT;
        key->tensors[i] = pass->tensors[i]->desc;
        key->tensors[i].alignment = bits & (~bits + 1);
    }
    return miopenStatusSuccess;
}

/* On success the handle is locked, until `close_menu`. Fast mode takes the menu as it finds it. */
static miopenStatus_t open_menu(const mi_pass *pass, aw_find_mode mode, mi_menu **menu) {
    miopenHandle_t handle = pass->handle;
    MI_REQUIRE(handle);
    mi_menu_key key;
    MI_TRY(make_key(pass, &key));
    pthread_mutex_lock(&handle->lock);
    miopenStatus_t status = mi_menu_cache_find(&handle->menus, handle->device, &key, menu);
    if (status == miopenStatusSuccess && (!(*menu)->count || mode != AW_FIND_FAST))
        status = mi_translate(mi_menu_fill(*menu, mode, handle->stream));
    if (status != miopenStatusSuccess)
        pthread_mutex_unlock(&handle->lock);
    return status;
}

static miopenStatus_t close_menu(const mi_pass *pass, miopenStatus_t status) {
    pthread_mutex_unlock(&pass->handle->lock);
    return status;
}

static miopenStatus_t check_data(const mi_pass *pass) {
    for (int i = 0; i < 3; i++)
        if (!pass->data[i])
            return MI_BAD("the address of %c or of its gradient is NULL", "xwy"[i]);
    return miopenStatusSuccess;
}

/* The part that a plan can use. */
static mi_workspace aligned(mi_workspace given) {
    size_t skip = -(uintptr_t)given.memory % ALIGNMENT;
    if (!given.memory || given.bytes <= skip)
        return (mi_workspace){0};
    return (mi_workspace){(char *)given.memory + skip, given.bytes - skip};
}

miopenStatus_t mi_pass_workspace(const mi_pass *pass, size_t *bytes) {
    MI_REQUIRE(bytes);
    aw_find_mode mode = AW_FIND_FAST;
    mi_menu *menu = NULL;
    MI_TRY(mi_conv_find_mode(pass->conv, &mode));
    MI_TRY(open_menu(pass, AW_FIND_FAST, &menu));
    *bytes =
        mode == AW_FIND_FAST ? menu->solutions[0].listed.workspace_size : menu->search_workspace;
    return close_menu(pass, miopenStatusSuccess);
}

miopenStatus_t mi_pass_find(const mi_pass *pass, mi_workspace workspace, bool exhaustive,
                            int wanted, int *count, miopenConvAlgoPerf_t *results) {
    MI_REQUIRE(count);
    MI_REQUIRE(results);
    MI_TRY(check_data(pass));
    if (wanted < 1)
        return MI_BAD("Find was asked for %d results; the least is 1", wanted);
    aw_find_mode mode = AW_FIND_FAST;
    mi_menu *menu = NULL;
    MI_TRY(mi_conv_find_mode(pass->conv, &mode));
    MI_TRY(open_menu(pass, exhaustive ? AW_FIND_NORMAL : mode, &menu));
    unsigned families = 0;
    *count = 0;
    for (int i = 0; i < menu->count && *count < wanted; i++) {
        const miopenConvSolution_t *listed = &menu->solutions[i].listed;
        if (listed->workspace_size > aligned(workspace).bytes || families >> listed->algorithm & 1)
            continue;
        families |= 1U << listed->algorithm;
        results[(*count)++] =
            (miopenConvAlgoPerf_t){.fwd_algo = (miopenConvFwdAlgorithm_t)listed->algorithm,
                                   .time = listed->time,
                                   .memory = listed->workspace_size};
    }
    return close_menu(pass, miopenStatusSuccess);
}

/* The last resort is refused by aw_plan_run, with its reason. */
static mi_solution *best_that_fits(mi_menu *menu, size_t bytes) {
    int i = 0;
    while (i < menu->count - 1 && menu->solutions[i].listed.workspace_size > bytes)
        i++;
    return &menu->solutions[i];
}

static mi_solution *best_of_family(mi_menu *menu, miopenConvAlgorithm_t algorithm, size_t bytes) {
    for (mi_solution *each = menu->solutions; each < menu->solutions + menu->count; each++)
        if (each->listed.algorithm == algorithm && each->listed.workspace_size <= bytes)
            return each;
    return best_that_fits(menu, bytes);
}

/* An id was listed for aligned addresses. Where its solver refuses the real ones, or its workspace
 * is missing, the best that fits stands in. */
static miopenStatus_t with_id(mi_menu *menu, uint64_t id, size_t bytes, mi_solution **solution) {
    *solution = best_that_fits(menu, bytes);
    for (mi_solution *each = menu->solutions; each < menu->solutions + menu->count; each++) {
        if (each->listed.solution_id == id) {
            *solution = each->listed.workspace_size <= bytes ? each : *solution;
            return miopenStatusSuccess;
        }
    }
    if (!mi_menu_knows(menu, id))
        return MI_BAD("no solver has the id %" PRIu64 "; take one from GetSolution", id);
    return miopenStatusSuccess;
}

static miopenStatus_t run(const mi_pass *pass, const mi_menu *menu, mi_solution *solution,
                          mi_workspace workspace) {
    MI_TRY_AW(mi_menu_plan(menu, solution));
    MI_TRY_AW(mi_timer_start(pass->handle));
    MI_TRY_AW(aw_plan_run(solution->plan, pass->handle->stream, pass->data, 3, workspace.memory,
                          workspace.bytes));
    return mi_translate(mi_timer_stop(pass->handle));
}

miopenStatus_t mi_pass_run(const mi_pass *pass, mi_workspace workspace,
                           miopenConvAlgorithm_t algorithm) {
    if ((unsigned)algorithm > miopenConvolutionAlgoImplicitGEMM)
        return MI_BAD("%d is no convolution algorithm", algorithm);
    mi_menu *menu = NULL;
    MI_TRY(check_data(pass));
    MI_TRY(open_menu(pass, AW_FIND_FAST, &menu));
    workspace = aligned(workspace);
    return close_menu(pass,
                      run(pass, menu, best_of_family(menu, algorithm, workspace.bytes), workspace));
}

miopenStatus_t mi_pass_run_solution(const mi_pass *pass, mi_workspace workspace, uint64_t id) {
    mi_menu *menu = NULL;
    mi_solution *solution = NULL;
    MI_TRY(check_data(pass));
    MI_TRY(open_menu(pass, AW_FIND_FAST, &menu));
    workspace = aligned(workspace);
    miopenStatus_t status = with_id(menu, id, workspace.bytes, &solution);
    if (status == miopenStatusSuccess)
        status = run(pass, menu, solution, workspace);
    return close_menu(pass, status);
}

miopenStatus_t mi_pass_solutions(const mi_pass *pass, size_t wanted, size_t *count,
                                 miopenConvSolution_t *solutions) {
    MI_REQUIRE(count);
    MI_REQUIRE(solutions);
    if (wanted < 1)
        return MI_BAD("GetSolution was asked for no results; the least is 1");
    mi_menu *menu = NULL;
    MI_TRY(open_menu(pass, AW_FIND_FAST, &menu));
    for (*count = 0; *count < wanted && *count < (size_t)menu->count; ++*count)
        solutions[*count] = menu->solutions[*count].listed;
    return close_menu(pass, miopenStatusSuccess);
}

miopenStatus_t mi_pass_count_solutions(const mi_pass *pass, size_t *count) {
    miopenConvSolution_t solutions[MI_MOST_SOLUTIONS];
    return mi_pass_solutions(pass, MI_MOST_SOLUTIONS, count, solutions);
}

miopenStatus_t mi_pass_solution_workspace(const mi_pass *pass, uint64_t id, size_t *bytes) {
    MI_REQUIRE(bytes);
    mi_menu *menu = NULL;
    mi_solution *solution = NULL;
    MI_TRY(open_menu(pass, AW_FIND_FAST, &menu));
    miopenStatus_t status = with_id(menu, id, SIZE_MAX, &solution);
    if (status == miopenStatusSuccess)
        *bytes = solution->listed.workspace_size;
    return close_menu(pass, status);
}

miopenStatus_t mi_pass_compile(const mi_pass *pass, uint64_t id) {
    mi_menu *menu = NULL;
    mi_solution *solution = NULL;
    MI_TRY(open_menu(pass, AW_FIND_FAST, &menu));
    miopenStatus_t status = with_id(menu, id, SIZE_MAX, &solution);
    if (status == miopenStatusSuccess)
        status = mi_translate(mi_menu_plan(menu, solution));
    return close_menu(pass, status);
}
