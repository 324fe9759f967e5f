/* Compiles kernels ahead of time, on all threads, into the user database. */
#include "base/memory.h"
#include "driver/cpu/threads.h"
#include "ops/kernels.h"
#include "plan/foresee.h"
#include "plan/pick.h"
#include "plan/select.h"
#include "plan/trial_data.h"
#include "runtime/compile.h"
#include "runtime/graph/native.h"

#include <anywave/target.h>
#include <anywave/tuning.h>

#include <stdio.h>
#include <strings.h>

typedef struct warming {
    aw_device_info info;
    aw_warm_options options;
    aw_kernel_list list;
    aw_mutex lock; /* for what follows */
    int64_t done;
    aw_status status;
    char message[AW_MESSAGE_BYTES];
} warming;

static aw_status describe(const char *target, aw_device_info *info) {
    if (target && (!strncasecmp(target, "sm_", 3) || !strncasecmp(target, "gfx", 3)))
        return aw_target_describe(target, info);
    aw_device *device = NULL;
    AW_TRY(aw_device_open(target, &device));
    return aw_device_describe(device, info);
}

/* Frees the program. */
static aw_status list_kernels(aw_kernel_list *list, const aw_choice *choice, aw_program *program) {
    aw_status status = aw_kernel_list_add_program(list, choice->solver, program, true);
    aw_program_free(program);
    return status;
}

static aw_status list_choices(warming *w, const aw_plan_request *request,
                              const aw_choices *choices) {
    aw_choice best;
    aw_program program;
    AW_TRY(aw_pick_best(request, choices, &best, &program));
    AW_TRY(list_kernels(&w->list, &best, &program));
    for (int i = 0; w->options.every_candidate && i < choices->count; i++) {
        aw_status status = aw_request_build(request, &choices->choice[i], &program);
        if (status != AW_UNSUPPORTED)
            AW_TRY(status == AW_OK ? list_kernels(&w->list, &choices->choice[i], &program)
                                   : status);
    }
    return aw_foresee(request, true, &w->list);
}

static aw_status list_problem(warming *w, const aw_problem *problem) {
    AW_REQUIRE(problem);
    if (aw_problem_is_empty(problem))
        return AW_OK;
    aw_plan_request request;
    aw_choices choices;
    AW_TRY(aw_request_init(&request, NULL, &w->info, problem, NULL));
    AW_TRY(aw_request_choices(&request, &choices));
    aw_select_recall(&request, &choices);
    aw_status status = list_choices(w, &request, &choices);
    aw_host_free(choices.choice);
    return status == AW_OK ? AW_OK : AW_FAIL(status, "%s: %s", request.key.line, aw_last_error());
}

/* Goes on past a kernel that does not compile. Any other failure would only recur. */
static void compile_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    warming *w = *(warming *const *)arguments;
    const aw_kernel_spec *kernel = &w->list.kernel[task].spec;
    aw_lock(&w->lock);
    bool given_up = w->status != AW_OK && w->status != AW_COMPILE_ERROR;
    aw_unlock(&w->lock);
    if (given_up)
        return;
    aw_status status = aw_kernel_store(&w->info, kernel);
    aw_lock(&w->lock);
    if (status != AW_OK && (w->status == AW_OK || status != AW_COMPILE_ERROR)) {
        w->status = status;
        snprintf(w->message, sizeof w->message, "%s", aw_last_error());
    }
    if (w->options.progress)
        w->options.progress(w->options.context, ++w->done, w->list.count);
    aw_unlock(&w->lock);
}

static aw_status warm(warming *w) {
    if (w->options.problem_count && !w->options.problems)
        return AW_FAIL(AW_INVALID, "options.problem_count is set, but options.problems is NULL");
    if (!w->options.problem_count)
        AW_TRY(aw_kernel_list_of(&w->info, &w->list));
    for (int64_t i = 0; i < w->options.problem_count; i++)
        AW_TRY(list_problem(w, w->options.problems[i]));
    /* Searches, checks and graphs need these two. */
    aw_kernel_spec trial = aw_trial_kernel();
    AW_TRY(aw_kernel_list_add(&w->list, NULL, &trial));
    AW_TRY(aw_kernel_list_add(&w->list, NULL, &aw_graph_probe_kernel));
    AW_TRY(aw_threads_run(compile_task, &w, w->list.count));
    return w->status == AW_OK ? AW_OK : AW_FAIL(w->status, "%s", w->message);
}

aw_status aw_warm(const char *target, const aw_warm_options *options) {
    warming w = {.info.size = sizeof w.info, .lock = AW_MUTEX_INIT};
    if (options)
        AW_TRY(aw_desc_read(&w.options, sizeof w.options, options, "options"));
    AW_TRY(describe(target, &w.info));
    aw_status status = w.info.backend == AW_CPU ? AW_OK : warm(&w);
    aw_host_free(w.list.kernel);
    return status;
}
