#include "plan/request.h"

#include "base/memory.h"

#include <stdio.h>
#include <string.h>

static aw_status settle_options(aw_plan_request *request, const aw_plan_options *given) {
    aw_plan_options *options = &request->options;
    const aw_settings *settings = &request->settings;
    *options = (aw_plan_options){.size = sizeof *options};
    if (given)
        AW_TRY(aw_desc_read(options, sizeof *options, given, "options"));
    if (options->config && !options->solver)
        return AW_FAIL(AW_INVALID, "options.config needs options.solver");
    if ((unsigned)options->find_mode > AW_FIND_HYBRID)
        return AW_FAIL(AW_INVALID, "options.find_mode is %d, which is no aw_find_mode",
                       options->find_mode);
    if (!options->limit_workspace)
        options->workspace_limit = settings->workspace_limit;
    if (options->find_mode == AW_FIND_DEFAULT)
        options->find_mode = settings->find_mode;
    options->search |= settings->find_enforce == AW_ENFORCE_SEARCH ||
                       settings->find_enforce == AW_ENFORCE_SEARCH_DB_UPDATE;
    if (options->search)
        options->find_mode = AW_FIND_NORMAL;
    return AW_OK;
}

static void make_key(const aw_problem *problem, const aw_device_info *info, aw_row_key *key) {
    snprintf(key->device, sizeof key->device, "%s, %s, %d", info->name, info->target,
             info->processors);
    aw_problem_info described;
    problem->op->describe(problem, &described);
    memcpy(key->line, described.line, strlen(described.line) + 1);
    key->size = problem->op->layer(problem, key->layer);
}

aw_status aw_request_init(aw_plan_request *request, aw_device *device, const aw_device_info *info,
                          const aw_problem *problem, const aw_plan_options *options) {
    request->device = device;
    request->problem = problem;
    request->info = info ? *info : (aw_device_info){.size = sizeof *info};
    if (!info)
        AW_TRY(aw_device_describe(device, &request->info));
    AW_TRY(aw_settings_read(&request->settings));
    AW_TRY(settle_options(request, options));
    make_key(problem, &request->info, &request->key);
    return AW_OK;
}

static aw_status keep_config(const aw_plan_options *options, aw_choices *choices) {
    for (int i = 0; i < choices->count; i++) {
        char config[AW_CONFIG_TEXT];
        aw_choice_spell_config(&choices->choice[i], config);
        if (!strcmp(config, options->config)) {
            choices->choice[0] = choices->choice[i];
            choices->count = 1;
            return AW_OK;
        }
    }
    aw_host_free(choices->choice);
    *choices = (aw_choices){0};
    return AW_REFUSE("the solver %s does not offer \"%s\" for this problem; see `explain`",
                     options->solver, options->config);
}

aw_status aw_request_choices(const aw_plan_request *request, aw_choices *choices) {
    AW_TRY(aw_choices_gather(request->problem, &request->info, request->options.solver, choices));
    return request->options.config ? keep_config(&request->options, choices) : AW_OK;
}

aw_status aw_request_build(const aw_plan_request *request, const aw_choice *choice,
                           aw_program *program) {
    AW_TRY(aw_choice_build(choice, request->problem, &request->info, program));
    size_t bytes = program->workspace_bytes + program->packed_bytes;
    if (bytes <= request->options.workspace_limit)
        return AW_OK;
    aw_program_free(program);
    return AW_REFUSE("%s needs a workspace of %zu bytes, over the limit of %zu",
                     choice->solver->name, bytes, request->options.workspace_limit);
}

bool aw_request_admits(const aw_plan_request *request, const aw_choice *choice) {
    aw_program program;
    bool admitted = aw_request_build(request, choice, &program) == AW_OK;
    aw_program_free(&program);
    return admitted;
}
