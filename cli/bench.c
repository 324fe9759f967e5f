/* `anywave conv` and `anywave bench`: one line, or a file of them. */
#include "measure.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

typedef struct bench {
    aw_device *device;
    aw_device_info info;
    bool json, sweep, packed;
    double seed, within;

    const cli_line *line; /* the one being run */
    int64_t passed, failed, timed;
    double log_sum; /* of the times */
} bench;

static cli_exit start(bench *run, cli_args *args) {
    *run = (bench){.json = args->json, .within = INFINITY};
    run->sweep = cli_take_switch(args, "--sweep");
    run->packed = cli_take_switch(args, "--packed");
    CLI_TRY(cli_take_number(args, "--seed", &run->seed));
    CLI_TRY(cli_take_number(args, "--within", &run->within));
    if (isfinite(run->within) && (run->within < 1 || !run->sweep))
        return cli_fail(CLI_BAD_INPUT, "--within takes a factor of 1 or more, and needs --sweep");
    return cli_open_device(args, &run->device, &run->info);
}

static void print_json(const bench *run, json_t *object) {
    if (run->line->path) {
        json_object_set_new(object, "line_number", json_integer(run->line->number));
        json_object_set_new(object, "comment", cli_json_text(run->line->comment));
    }
    cli_print_json(object);
}

static cli_exit run_choice(bench *run, cli_job *job, const aw_plan_options *options) {
    cli_result result = cli_measure(job, options);
    if (run->json)
        print_json(run, cli_result_json(job, &result));
    else
        cli_result_print(job, &result);
    if (result.status != CLI_DONE) {
        run->failed++;
        cli_result_explain_failure(job, &result);
        return result.status;
    }
    run->passed++;
    if (result.milliseconds > 0) {
        run->timed++;
        run->log_sum += log(result.milliseconds);
    }
    return CLI_DONE;
}

static cli_exit run_pass(bench *run, const aw_line *line, const aw_problem *problem) {
    cli_job job = {.device = run->device,
                   .problem = problem,
                   .info = {.size = sizeof job.info},
                   .seed = (uint64_t)run->seed,
                   .weights = run->packed ? AW_PACKED_WEIGHTS : AW_RAW_WEIGHTS,
                   .runs = line->iterations,
                   .verify = line->verify};
    aw_plan_options options = {.size = sizeof options,
                               .solver = *line->solver ? line->solver : NULL,
                               .config = *line->config ? line->config : NULL,
                               .search = line->search};
    CLI_TRY(cli_check(aw_problem_describe(problem, &job.info)));
    cli_candidates all = {0};
    cli_exit status = CLI_DONE;
    if (run->sweep && !options.config)
        status = cli_check(cli_candidates_list(&job, line->solver, &all));
    if (!all.count && status == CLI_DONE) /* which gives the reason, where nothing is offered */
        status = run_choice(run, &job, &options);
    double least = INFINITY;
    for (int i = 0; i < all.count; i++)
        least = fmin(least, all.candidate[i].milliseconds);
    for (int i = 0; i < all.count; i++) {
        if (all.candidate[i].milliseconds > least * run->within)
            continue;
        options.solver = all.candidate[i].solver;
        options.config = all.candidate[i].config;
        status = cli_worse(status, run_choice(run, &job, &options));
    }
    free(all.candidate);
    aw_trial_destroy(job.trial);
    return status;
}

static cli_exit run_line(bench *run, const cli_line *line) {
    run->line = line;
    aw_line parsed;
    cli_exit status = cli_line_parse(line, &parsed);
    if (status != CLI_DONE) {
        run->failed++;
        if (run->json && line->path)
            print_json(run, json_pack("{so so}", "line", cli_json_text(line->text), "error",
                                      cli_json_text(aw_last_error())));
        return status;
    }
    if (!run->json && line->path)
        printf("%s%s%s\n", line->text, *line->comment ? "  # " : "", line->comment);
    for (int i = 0; i < parsed.problem_count; i++)
        status = cli_worse(status, run_pass(run, &parsed, parsed.problems[i]));
    aw_line_clear(&parsed);
    return status;
}

static void print_heading(const bench *run) {
    if (!run->json)
        printf("%s: %s, %s\n", run->info.id, run->info.name, run->info.target);
}

cli_exit cli_conv(cli_args *args) {
    bench run;
    CLI_TRY(start(&run, args));
    cli_line line = {.text = cli_join(args->command, args)};
    print_heading(&run);
    cli_exit status = run_line(&run, &line);
    free(line.text);
    return status;
}

cli_exit cli_bench(cli_args *args) {
    bench run;
    const char *path = NULL;
    cli_lines lines;
    CLI_TRY(start(&run, args));
    CLI_TRY(cli_take_operand(args, "a file of problems", &path));
    CLI_TRY(cli_lines_read(path, args, &lines));
    print_heading(&run);
    cli_exit status = CLI_DONE;
    for (int64_t i = 0; i < lines.count; i++)
        status = cli_worse(status, run_line(&run, &lines.line[i]));
    if (!run.json) {
        printf("%" PRId64 " done, %" PRId64 " failed", run.passed, run.failed);
        if (run.timed && !run.sweep)
            printf(", geometric mean %.4f ms", exp(run.log_sum / (double)run.timed));
        putchar('\n');
    }
    cli_lines_free(&lines);
    return status;
}
