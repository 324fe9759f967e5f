#include "plan/foresee.h"

#include "base/memory.h"
#include "driver/cpu/threads.h"
#include "plan/known_layers.h"
#include "plan/pick.h"
#include "plan/select.h"
#include "runtime/compile.h"
#include "runtime/kernel.h"

#include <limits.h>
#include <math.h>
#include <string.h>

/* A choice is good within this of the best. That is far inside what aw_pick tolerates, which leaves
 * room for the sizes in between. */
static const double GOOD_FACTOR = 1.5, GOOD_MICROSECONDS = 20;

/* A choice so little behind another may overtake it at a nearby size. */
static const double CLOSE_FACTOR = 1.15;
enum { MOST_CLOSE_CHOICES = 6 };

static int count_missing(const aw_plan_request *request, const aw_kernel_list *list,
                         const aw_program *program) {
    int missing = 0;
    for (const aw_step *step = program->steps; step < program->steps + program->step_count; step++)
        missing += step->kernel.file && !aw_kernel_list_has(list, &step->kernel) &&
                   !aw_pick_has_kernel(request, &step->kernel);
    return missing;
}

static aw_status add_choice(const aw_plan_request *request, const aw_choice *choice, bool compiling,
                            aw_kernel_list *list) {
    aw_program program;
    AW_TRY(aw_request_build(request, choice, &program));
    aw_status status = aw_kernel_list_add_program(list, choice->solver, &program, compiling);
    aw_program_free(&program);
    return status;
}

static aw_status add_choices(const aw_plan_request *request, const aw_choices *choices,
                             bool compiling, aw_kernel_list *list) {
    const aw_choice *cheapest = NULL;
    double longest = INFINITY;
    int fewest = INT_MAX, taken = 0;
    for (int i = 0; i < choices->count && taken < MOST_CLOSE_CHOICES; i++) {
        const aw_choice *choice = &choices->choice[i];
        double time = choice->offer.microseconds;
        aw_program program;
        if (time > longest || choice->offer.tuning_only ||
            aw_request_build(request, choice, &program) != AW_OK)
            continue;
        if (!cheapest)
            longest = compiling ? GOOD_FACTOR * time + GOOD_MICROSECONDS : aw_pick_tolerated(time);
        int missing = count_missing(request, list, &program);
        aw_program_free(&program);
        if (missing < fewest) {
            fewest = missing;
            cheapest = choice;
        }
        if (!missing) {
            AW_TRY(add_choice(request, choice, compiling, list));
            longest = taken++ ? longest : CLOSE_FACTOR * time;
        }
    }
    return compiling && cheapest && !taken ? add_choice(request, cheapest, true, list) : AW_OK;
}

static aw_status add_size(const aw_plan_request *request, const aw_problem *resized, bool compiling,
                          aw_kernel_list *list) {
    aw_plan_request other;
    aw_choices choices;
    AW_TRY(aw_request_init(&other, request->device, &request->info, resized, &request->options));
    if (strcmp(other.key.layer, request->key.layer) != 0)
        return AW_OK;
    AW_TRY(aw_request_choices(&other, &choices));
    aw_select_recall(&other, &choices);
    aw_status status = add_choices(&other, &choices, compiling, list);
    aw_host_free(choices.choice);
    return status;
}

aw_status aw_foresee(const aw_plan_request *request, bool compiling, aw_kernel_list *list) {
    const aw_operator *op = request->problem->op;
    for (int index = 0; op->resized; index++) {
        aw_problem *resized = NULL;
        aw_status status = op->resized(request->problem, index, &resized);
        if (status == AW_NOT_FOUND)
            break;
        if (status != AW_OK) /* the layer cannot take that size */
            continue;
        status = add_size(request, resized, compiling, list);
        aw_problem_destroy(resized);
        AW_TRY(status);
    }
    return AW_OK;
}

typedef struct loading {
    aw_device *device;
    const aw_kernel_list *list;
} loading;

static void load_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const loading *all = arguments;
    void *function = NULL;
    aw_kernel_load(all->device, &all->list->kernel[task].spec, &function);
}

/* Only compiling is worth waking threads for. Reorders the list. */
static void load_all(const aw_plan_request *request, aw_kernel_list *list) {
    loading all = {request->device, list};
    int lacking = 0;
    for (int i = 0; i < list->count; i++)
        if (aw_pick_has_kernel(request, &list->kernel[i].spec))
            load_task(&all, i, NULL);
        else
            list->kernel[lacking++] = list->kernel[i];
    if (lacking > 1)
        aw_threads_run(load_task, &all, lacking);
    else if (lacking)
        load_task(&all, 0, NULL);
}

/* A layer that has run before, or that the system database covers, compiles for other sizes only
 * if it must compile for this one: its kernels are then evidently gone. */
static bool may_compile(const aw_plan_request *request, bool compiles) {
    const char *compiler = NULL;
    return (compiles || !(aw_kernels_prebuilt(&request->info) || aw_layer_is_known(request))) &&
           aw_device_compiler(request->device, &compiler) == AW_OK;
}

void aw_provide_kernels(const aw_plan_request *request, const aw_choice *choice,
                        const aw_program *program) {
    if (request->info.backend == AW_CPU)
        return;
    aw_kernel_list list = {0};
    int missing = count_missing(request, &list, program);
    bool foreseeing = request->problem->op->resized && !request->options.solver &&
                      (missing || !aw_layer_has_run_here(request));
    if (!foreseeing && missing < 2)
        return;
    bool compiling = foreseeing && may_compile(request, missing);
    if (aw_kernel_list_add_program(&list, choice->solver, program, compiling) == AW_OK &&
        foreseeing)
        aw_foresee(request, compiling, &list);
    load_all(request, &list);
    aw_host_free(list.kernel);
}
