#include "plan/pick.h"

#include "plan/known_layers.h"
#include "runtime/compile.h"
#include "runtime/kernel.h"

#include <math.h>

double aw_pick_tolerated(double best_microseconds) {
    return 4 * best_microseconds + 100;
}

bool aw_pick_has_kernel(const aw_plan_request *request, const aw_kernel_spec *kernel) {
    return (request->device && aw_kernel_is_loaded(request->device, kernel)) ||
           aw_kernel_is_compiled(&request->info, kernel);
}

static bool is_compiled(const aw_plan_request *request, const aw_program *program) {
    for (const aw_step *step = program->steps; step < program->steps + program->step_count; step++)
        if (step->kernel.file && !aw_pick_has_kernel(request, &step->kernel))
            return false;
    return true;
}

static aw_status first_that_fits(const aw_plan_request *request, const aw_choices *choices,
                                 bool tuning_only, aw_choice *choice, aw_program *program) {
    aw_status status = AW_NOT_FOUND;
    for (int i = 0; i < choices->count && (status == AW_NOT_FOUND || status == AW_UNSUPPORTED); i++)
        if (tuning_only || !choices->choice[i].offer.tuning_only) {
            *choice = choices->choice[i];
            status = aw_request_build(request, choice, program);
        }
    return status;
}

aw_status aw_pick_best(const aw_plan_request *request, const aw_choices *choices, aw_choice *choice,
                       aw_program *program) {
    aw_status status = first_that_fits(request, choices, false, choice, program);
    if (request->options.solver && (status == AW_NOT_FOUND || status == AW_UNSUPPORTED))
        status = first_that_fits(request, choices, true, choice, program);
    if (status == AW_NOT_FOUND)
        return AW_REFUSE("no solver on %s takes this problem; see `explain`", request->info.id);
    return status;
}

/* The longest time at which a compiled choice is better than compiling `best`. */
static double tolerated(const aw_plan_request *request, const aw_choice *best) {
    const char *compiler = NULL;
    if (aw_device_compiler(request->device, &compiler) != AW_OK)
        return INFINITY;
    if (best->measured || request->options.solver || !aw_layer_is_known(request))
        return 0;
    return aw_pick_tolerated(best->offer.microseconds);
}

aw_status aw_pick(const aw_plan_request *request, const aw_choices *choices, aw_choice *choice,
                  aw_program *program) {
    AW_TRY(aw_pick_best(request, choices, choice, program));
    if (is_compiled(request, program))
        return AW_OK;
    double longest = tolerated(request, choice);
    for (const aw_choice *other = choices->choice; other < choices->choice + choices->count;
         other++) {
        aw_program compiled;
        if (other->offer.tuning_only || other->offer.microseconds >= longest ||
            aw_request_build(request, other, &compiled) != AW_OK)
            continue;
        if (is_compiled(request, &compiled)) {
            aw_program_free(program);
            *choice = *other;
            *program = compiled;
            break;
        }
        aw_program_free(&compiled);
    }
    return AW_OK;
}
