/* `anywave tune`: searches each problem of a file, and stores the winners. */
#include "problems.h"

#include <inttypes.h>

typedef struct tuning {
    aw_device *device;
    aw_device_info info;
    bool json, all;
    const cli_problem *problem; /* the one being searched */
    int rank;
    int64_t searched, reused, failed;
} tuning;

static void print_candidate(void *context, const aw_candidate *candidate) {
    tuning *run = context;
    const char *source = aw_source_name(candidate->source);
    if (++run->rank == 1)
        ++*(candidate->source == AW_SOURCE_SEARCH ? &run->searched : &run->reused);
    else if (!run->all)
        return;
    if (run->json) {
        cli_print_json(json_pack(
            "{ss ss si ss ss ss sI sf sb ss}", "pass", run->problem->pass, "device", run->info.id,
            "rank", run->rank, "solver", candidate->solver, "config", candidate->config, "source",
            source, "workspace", (json_int_t)candidate->workspace, "ms", candidate->milliseconds,
            "verified", true, "line", run->problem->line));
        return;
    }
    cli_progress_clear();
    if (run->rank == 1)
        printf("%s\n", run->problem->line);
    printf("  %10.4f ms  %s %s (%s, workspace %zu)\n", candidate->milliseconds, candidate->solver,
           candidate->config, source, candidate->workspace);
}

static cli_exit tune_all(tuning *run, const cli_problems *problems) {
    cli_exit status = CLI_DONE;
    double started = cli_seconds();
    for (int64_t i = 0; i < problems->count; i++) {
        run->problem = &problems->problem[i];
        run->rank = 0;
        cli_progress_bar("tuning", i, problems->count, started);
        if (aw_problem_find(run->device, run->problem->problem, NULL, print_candidate, run) !=
            AW_OK) {
            run->failed++;
            status = cli_fail(CLI_FAILED, "%s: %s", run->problem->line, aw_last_error());
        }
    }
    cli_progress_clear();
    if (!run->json && problems->count)
        printf("%s: %" PRId64 " searched, %" PRId64 " known already, %" PRId64 " failed, %.1f s\n",
               run->info.id, run->searched, run->reused, run->failed, cli_seconds() - started);
    return status;
}

cli_exit cli_tune(cli_args *args) {
    tuning run = {.json = args->json, .all = cli_take_switch(args, "--all")};
    const char *path = NULL;
    if (cli_take_switch(args, "--again"))
        CLI_TRY(cli_check(aw_setting_set("find_enforce", "db_update")));
    CLI_TRY(cli_take_operand(args, "a file of problems", &path));
    CLI_TRY(cli_open_device(args, &run.device, &run.info));
    cli_problems problems;
    cli_exit status = cli_problems_read(path, args, &problems);
    status = cli_worse(status, tune_all(&run, &problems));
    cli_problems_free(&problems);
    return status;
}
