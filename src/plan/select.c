#include "plan/select.h"

#include "base/memory.h"
#include "base/settings.h"

#include <string.h>

static bool wanted(const aw_choice *choice, const aw_plan_options *options) {
    if (!options->config)
        return !choice->offer.tuning_only;
    char config[AW_CONFIG_TEXT];
    aw_choice_spell_config(choice, config);
    return !strcmp(config, options->config);
}

static aw_status first_that_fits(const aw_choices *choices, const aw_problem *problem,
                                 const aw_device_info *device, const aw_plan_options *options,
                                 aw_choice *choice, aw_program *program) {
    size_t least = SIZE_MAX;
    for (int i = 0; i < choices->count; i++) {
        *choice = choices->choice[i];
        if (!wanted(choice, options))
            continue;
        AW_TRY(aw_choice_build(choice, problem, device, program));
        size_t bytes = program->workspace_bytes + program->packed_bytes;
        if (bytes <= options->workspace_limit)
            return AW_OK;
        least = bytes < least ? bytes : least;
        aw_program_free(program);
    }
    if (least != SIZE_MAX)
        return AW_REFUSE("the workspace needed is %zu bytes, over the limit of %zu", least,
                         options->workspace_limit);
    if (options->config)
        return AW_REFUSE("the solver %s does not offer \"%s\" for this problem; see `explain`",
                         options->solver, options->config);
    return AW_REFUSE("no solver on %s takes this problem; see `explain`", device->id);
}

aw_status aw_select(aw_device *device, const aw_problem *problem, const aw_plan_options *options,
                    aw_choice *choice, aw_program *program) {
    if (options->config && !options->solver)
        return AW_FAIL(AW_INVALID, "options.config needs options.solver");
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    aw_plan_options resolved = *options;
    if (!options->limit_workspace)
        resolved.workspace_limit = settings.workspace_limit;
    aw_device_info info = {.size = sizeof info};
    AW_TRY(aw_device_describe(device, &info));
    aw_choices choices;
    AW_TRY(aw_choices_gather(problem, &info, options->solver, &choices));
    aw_status status = first_that_fits(&choices, problem, &info, &resolved, choice, program);
    aw_host_free(choices.choice);
    if (options->solver)
        choice->source = AW_SOURCE_FORCED;
    return status;
}
