/* `anywave explain`: what each solver says of a problem. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

typedef struct explanation {
    bool json;
    aw_device *device;
    aw_device_info info;
    aw_problem_info problem;
    aw_candidate chosen; /* its solver is NULL where no plan can be made */
} explanation;

static bool is_chosen(const explanation *about, const aw_candidate *candidate) {
    return about->chosen.solver && !strcmp(about->chosen.solver, candidate->solver) &&
           !strcmp(about->chosen.config, candidate->config);
}

static json_t *verdict_json(const explanation *about, const aw_candidate *candidate,
                            const char *refusal) {
    json_t *object = json_pack("{ss ss ss sb}", "pass", about->problem.pass, "device",
                               about->info.id, "solver", candidate->solver, "applicable", !refusal);
    json_t *rest = refusal ? json_pack("{so}", "reason", cli_json_text(refusal))
                           : json_pack("{ss sI sf}", "config", candidate->config, "workspace",
                                       (json_int_t)candidate->workspace, "estimate_ms",
                                       candidate->milliseconds);
    json_object_update_new(object, rest);
    bool chosen = !refusal && is_chosen(about, candidate);
    json_object_set_new(object, "chosen", json_boolean(chosen));
    if (chosen)
        json_object_set_new(object, "source", json_string(aw_source_name(about->chosen.source)));
    return object;
}

static void print_verdict(void *context, const aw_candidate *candidate, const char *refusal) {
    const explanation *about = context;
    if (about->json)
        cli_print_json(verdict_json(about, candidate, refusal));
    else if (refusal)
        printf("  %-22s refuses: %s\n", candidate->solver, refusal);
    else
        printf("%c %-22s %10.4f ms estimated, workspace %-10zu %s\n",
               is_chosen(about, candidate) ? '*' : ' ', candidate->solver, candidate->milliseconds,
               candidate->workspace, candidate->config);
}

/* What a plan gets without timing anything. */
static aw_status choose(explanation *about, const aw_problem *problem) {
    aw_plan_options options = {.size = sizeof options, .find_mode = AW_FIND_FAST};
    aw_plan *plan = NULL;
    about->chosen = (aw_candidate){.size = sizeof about->chosen};
    aw_status status = aw_plan_create(about->device, problem, &options, &plan);
    if (status == AW_OK)
        status = aw_plan_describe(plan, &about->chosen);
    aw_plan_destroy(plan);
    return status;
}

static cli_exit explain_pass(explanation *about, const aw_problem *problem) {
    about->problem.size = sizeof about->problem;
    CLI_TRY(cli_check(aw_problem_describe(problem, &about->problem)));
    if (!about->json)
        printf("%s on %s: %s\n", about->problem.pass, about->info.id, about->problem.line);
    cli_exit status = cli_check(choose(about, problem));
    CLI_TRY(cli_check(aw_problem_explain(about->device, problem, print_verdict, about)));
    if (!about->json && status == CLI_DONE)
        printf("  chosen: %s (%s)\n", about->chosen.solver, aw_source_name(about->chosen.source));
    return status;
}

cli_exit cli_explain(cli_args *args) {
    explanation about = {.json = args->json};
    if (!args->count)
        return cli_fail(CLI_BAD_INPUT, "explain needs a line, such as: conv -n 1 -c 64 -k 64");
    CLI_TRY(cli_open_device(args, &about.device, &about.info));
    cli_line line = {.text = cli_join("", args)};
    aw_line parsed;
    cli_exit status = cli_line_parse(&line, &parsed);
    free(line.text);
    for (int i = 0; i < parsed.problem_count; i++)
        status = cli_worse(status, explain_pass(&about, parsed.problems[i]));
    aw_line_clear(&parsed);
    return status;
}
