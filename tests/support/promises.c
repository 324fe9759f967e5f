#include "support/promises.h"

#include "base/memory.h"
#include "plan/choice.h"

#include <math.h>
#include <string.h>

static bool is_listed(const aw_kernel_list *list, const aw_kernel_spec *kernel) {
    for (int i = 0; i < list->count; i++) {
        const aw_kernel_spec *listed = &list->kernel[i].spec;
        if (!strcmp(listed->defines, kernel->defines) && !strcmp(listed->entry, kernel->entry))
            return true;
    }
    return false;
}

static aw_status check_step(const aw_step *step, const aw_device_info *device,
                            const aw_kernel_list *closed) {
    if (!step->kernel.file)
        return AW_OK;
    const aw_launch_shape *shape = &step->shape;
    if (closed && !is_listed(closed, &step->kernel))
        return AW_FAIL(AW_INVALID, "%s %sis outside the closed list", step->kernel.entry,
                       step->kernel.defines);
    for (int i = 0; i < 3; i++)
        if (!shape->grid[i])
            return AW_FAIL(AW_INVALID, "its grid has %u blocks along axis %d", shape->grid[i], i);
    /* AMD's launch packet counts threads, in 32 bits. */
    if (device->backend == AW_HIP && (uint64_t)shape->grid[0] * shape->threads > UINT32_MAX)
        return AW_FAIL(AW_INVALID, "its grid has 2^32 threads or more");
    if (!shape->threads || shape->threads > (uint32_t)device->max_threads ||
        shape->shared_bytes > device->shared_bytes)
        return AW_FAIL(AW_INVALID, "a block has %u threads and %u shared bytes", shape->threads,
                       shape->shared_bytes);
    return AW_OK;
}

static aw_status check_choice(const aw_choice *choice, const aw_problem *problem,
                              const aw_device_info *device, const aw_kernel_list *closed,
                              bool *lean, int *steps) {
    if (!isfinite(choice->offer.microseconds) || choice->offer.microseconds <= 0)
        return AW_FAIL(AW_INVALID, "its estimate is %g", choice->offer.microseconds);
    aw_program program;
    AW_TRY(aw_choice_build(choice, problem, device, &program));
    *steps = program.step_count;
    bool fast_mode = !choice->offer.tuning_only;
    *lean = *lean || (fast_mode && !program.workspace_bytes && !program.packed_bytes);
    aw_status status = AW_OK;
    for (int i = 0; i < program.step_count && status == AW_OK; i++)
        status = check_step(&program.steps[i], device, fast_mode ? closed : NULL);
    aw_program_free(&program);
    return status;
}

aw_status check_promises(const aw_problem *problem, const aw_device_info *device,
                         const aw_kernel_list *closed, bool *lean) {
    aw_choices choices;
    AW_TRY(aw_choices_gather(problem, device, NULL, &choices));
    *lean = aw_problem_is_empty(problem);
    aw_status status = AW_OK;
    const aw_solver *lengthy = NULL; /* one such program takes a second, and stands for the rest */
    for (int i = 0, steps = 0; i < choices.count && status == AW_OK; i++) {
        const aw_choice *choice = &choices.choice[i];
        if (choice->solver == lengthy)
            continue;
        status = check_choice(choice, problem, device, closed, lean, &steps);
        lengthy = steps > 10000 ? choice->solver : lengthy;
        if (status == AW_OK)
            continue;
        char config[AW_CONFIG_TEXT];
        aw_choice_spell_config(choice, config);
        aw_set_error("-S %s --config %s: %s", choice->solver->name, config, aw_last_error());
    }
    aw_host_free(choices.choice);
    return status;
}
