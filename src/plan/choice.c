#include "plan/choice.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/tensor.h"

#include <stdlib.h>
#include <string.h>

const char *aw_source_name(aw_source source) {
    static const char *const names[] = {
        [AW_SOURCE_HEURISTIC] = "heuristic", [AW_SOURCE_SYSTEM_DB] = "system-db",
        [AW_SOURCE_USER_DB] = "user-db",     [AW_SOURCE_SEARCH] = "search",
        [AW_SOURCE_FORCED] = "forced",
    };
    return (unsigned)source < AW_COUNT(names) ? names[source] : "unknown";
}

static bool serves(const aw_solver *solver, const aw_device_info *device) {
    return solver->gpu == (device->backend != AW_CPU);
}

static aw_status ask(const aw_solver *solver, const aw_problem *problem,
                     const aw_device_info *device, aw_offers *offers) {
    offers->count = 0;
    if (aw_problem_is_empty(problem))
        return AW_REFUSE("the output is empty, so there is nothing to compute");
    AW_TRY(aw_solver_offer(solver, problem, device, offers));
    return offers->count ? AW_OK : AW_REFUSE("none of its configurations fits");
}

/* An insertion sort, so that equal estimates keep the solvers' own order. */
static aw_status merge(aw_choices *choices, const aw_solver *solver, const aw_offers *offers) {
    aw_choice *all =
        aw_host_resize(choices->choice, (size_t)(choices->count + offers->count) * sizeof *all);
    if (!all)
        return AW_OUT_OF_MEMORY;
    choices->choice = all;
    for (int i = 0; i < offers->count; i++) {
        int at = choices->count++;
        for (; at > 0 && all[at - 1].offer.microseconds > offers->offer[i].microseconds; at--)
            all[at] = all[at - 1];
        all[at] = (aw_choice){solver, offers->offer[i], AW_SOURCE_HEURISTIC};
    }
    return AW_OK;
}

static aw_status gather_named(const aw_problem *problem, const aw_device_info *device,
                              const char *name, aw_choices *choices) {
    char known[512] = "";
    for (const aw_solver *const *solver = problem->op->solvers; *solver; solver++) {
        if (!serves(*solver, device))
            continue;
        aw_append(known, sizeof known, "%s%s", *known ? ", " : "", (*solver)->name);
        if (strcmp((*solver)->name, name) != 0)
            continue;
        aw_offers offers;
        aw_status status = ask(*solver, problem, device, &offers);
        if (status == AW_OUT_OF_MEMORY)
            return status;
        if (status != AW_OK)
            return AW_REFUSE("the solver %s refuses this problem: %s", name, aw_last_error());
        return merge(choices, *solver, &offers);
    }
    return AW_FAIL(AW_INVALID, "%s on %s has no solver named \"%s\"; it has %s", problem->op->name,
                   device->id, name, known);
}

/* No device holds more, and below this no solver's arithmetic on sizes overflows. */
static aw_status check_sizes(const aw_problem *problem) {
    for (int i = 0; i < problem->op->operand_count; i++) {
        const aw_operand *operand = &problem->operands[i];
        int64_t begin = 0, end = 0;
        aw_tensor_span(&operand->tensor, &begin, &end);
        if (aw_max(aw_tensor_elements(&operand->tensor), end - begin) > INT64_C(1) << 40)
            return AW_REFUSE("%s has or spans more than 2^40 elements; split the problem",
                             problem->op->operand_names[i]);
    }
    return AW_OK;
}

aw_status aw_choices_gather(const aw_problem *problem, const aw_device_info *device,
                            const char *solver_name, aw_choices *choices) {
    *choices = (aw_choices){0};
    AW_TRY(check_sizes(problem));
    if (solver_name)
        return gather_named(problem, device, solver_name, choices);
    for (const aw_solver *const *solver = problem->op->solvers; *solver; solver++) {
        aw_offers offers;
        aw_status status =
            serves(*solver, device) ? ask(*solver, problem, device, &offers) : AW_UNSUPPORTED;
        if (status == AW_OK)
            status = merge(choices, *solver, &offers);
        if (status == AW_OUT_OF_MEMORY) { /* which is no refusal */
            aw_host_free(choices->choice);
            *choices = (aw_choices){0};
            return AW_OUT_OF_MEMORY;
        }
    }
    return AW_OK;
}

static aw_status check_launch(const aw_step *step, const aw_device_info *device) {
    const aw_launch_shape *shape = &step->shape;
    for (int i = 0; i < 3; i++)
        if (shape->grid[i] > device->max_grid[i])
            return AW_REFUSE("%s would need %u blocks along axis %d; split the problem",
                             step->kernel.entry, shape->grid[i], i);
    return AW_OK;
}

aw_status aw_choice_build(const aw_choice *choice, const aw_problem *problem,
                          const aw_device_info *device, aw_program *program) {
    *program = (aw_program){0};
    const aw_config *config = &choice->offer.config;
    aw_status status = problem->op->build
                           ? problem->op->build(choice->solver, problem, device, config, program)
                           : choice->solver->build(problem, device, config, program);
    for (int i = 0; i < program->step_count && status == AW_OK; i++)
        status = check_launch(&program->steps[i], device);
    if (status != AW_OK)
        aw_program_free(program);
    return status;
}

void aw_choice_spell_config(const aw_choice *choice, char text[AW_CONFIG_TEXT]) {
    text[0] = '\0';
    for (int i = 0; i < AW_MAX_PARAMETERS && choice->solver->parameters[i]; i++)
        aw_append(text, AW_CONFIG_TEXT, "%s%s=%d", i ? "," : "", choice->solver->parameters[i],
                  choice->offer.config.value[i]);
}

bool aw_config_parse(const aw_solver *solver, const char *text, aw_config *config) {
    for (int i = 0; i < AW_MAX_PARAMETERS && solver->parameters[i]; i++) {
        size_t length = strlen(solver->parameters[i]);
        char *end = NULL;
        if (strncmp(text, solver->parameters[i], length) != 0 || text[length] != '=')
            return false;
        config->value[i] = (int32_t)strtol(text + length + 1, &end, 10);
        text = end + (*end == ',');
    }
    return !*text;
}

aw_candidate aw_choice_describe(const aw_choice *choice, const aw_program *program) {
    aw_candidate candidate = {.size = sizeof candidate,
                              .solver = choice->solver->name,
                              .source = choice->source,
                              .workspace = program->workspace_bytes + program->packed_bytes,
                              .packed = program->packed_bytes,
                              .milliseconds = choice->offer.microseconds / 1e3,
                              .measured = choice->measured};
    aw_choice_spell_config(choice, candidate.config);
    return candidate;
}

static aw_status explain_solver(const aw_solver *solver, const aw_problem *problem,
                                const aw_device_info *device, aw_verdict_fn verdict,
                                void *context) {
    aw_offers offers;
    if (ask(solver, problem, device, &offers) != AW_OK) {
        aw_candidate refused = {.size = sizeof refused, .solver = solver->name};
        char reason[AW_MESSAGE_BYTES] = "";
        aw_append(reason, sizeof reason, "%s", aw_last_error());
        verdict(context, &refused, reason);
        return AW_OK;
    }
    for (int i = 0; i < offers.count; i++) {
        aw_choice choice = {solver, offers.offer[i], AW_SOURCE_HEURISTIC};
        aw_program program;
        AW_TRY(aw_choice_build(&choice, problem, device, &program));
        aw_candidate candidate = aw_choice_describe(&choice, &program);
        aw_program_free(&program);
        verdict(context, &candidate, NULL);
    }
    return AW_OK;
}

aw_status aw_problem_explain(aw_device *device, const aw_problem *problem, aw_verdict_fn verdict,
                             void *context) {
    AW_REQUIRE(problem);
    AW_REQUIRE(verdict);
    aw_device_info info = {.size = sizeof info};
    AW_TRY(aw_device_describe(device, &info));
    AW_TRY(check_sizes(problem));
    for (const aw_solver *const *solver = problem->op->solvers; *solver; solver++)
        if (serves(*solver, &info))
            AW_TRY(explain_solver(*solver, problem, &info, verdict, context));
    return AW_OK;
}
