/* `anywave log`: a table of one log's problems, or a comparison of two logs. */
#include "measure.h"
#include "problems.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* With --time, two choices take turns this often, and each keeps its best time. */
enum { ROUNDS = 3 };

/* Of one run; 0 if unknown. */
static double mean(const cli_problem *p) {
    return p->timed ? p->milliseconds / (double)p->timed : 0;
}

static double total(const cli_problem *p) {
    return mean(p) * (double)p->count;
}

static int by_cost(const void *left, const void *right) {
    const cli_problem *a = *(cli_problem *const *)left, *b = *(cli_problem *const *)right;
    if (total(a) != total(b))
        return total(a) > total(b) ? -1 : 1;
    if (a->count != b->count)
        return a->count > b->count ? -1 : 1;
    return a < b ? -1 : a > b;
}

static cli_problem **sorted(const cli_problems *log) {
    cli_problem **order = cli_allocated(calloc((size_t)log->count + 1, sizeof(void *)));
    for (int64_t i = 0; i < log->count; i++)
        order[i] = &log->problem[i];
    qsort(order, (size_t)log->count, sizeof(void *), by_cost);
    return order;
}

static cli_exit time_choice(cli_job *job, cli_problem *p, bool first) {
    aw_plan_options options = {sizeof options, *p->solver ? p->solver : NULL,
                               *p->solver && *p->config ? p->config : NULL};
    cli_result result = cli_measure(job, &options);
    if (result.status != CLI_DONE)
        return cli_fail(CLI_FAILED, "%s: %s", p->line, result.error);
    p->milliseconds = first ? result.milliseconds : fmin(p->milliseconds, result.milliseconds);
    p->timed = 1;
    p->estimated = false;
    return CLI_DONE;
}

/* Replaces the logged times with ones taken now, on the same tensors. `b` may be NULL. */
static cli_exit time_choices(aw_device *device, cli_problem *a, cli_problem *b) {
    cli_job job = {.device = device, .problem = a->problem};
    bool differ = b && (strcmp(a->solver, b->solver) != 0 || strcmp(a->config, b->config) != 0);
    cli_exit status = CLI_DONE;
    for (int round = 0; round < (differ ? ROUNDS : 1) && status == CLI_DONE; round++) {
        status = time_choice(&job, a, !round);
        if (differ && status == CLI_DONE)
            status = time_choice(&job, b, !round);
    }
    if (b && !differ && status == CLI_DONE) {
        b->milliseconds = a->milliseconds;
        b->timed = 1;
        b->estimated = false;
    }
    aw_trial_destroy(job.trial);
    return status;
}

static cli_exit time_logs(const cli_args *args, cli_problems logs[2]) {
    aw_device *device = NULL;
    aw_device_info info;
    CLI_TRY(cli_open_device(args, &device, &info));
    cli_exit status = CLI_DONE;
    double started = cli_seconds();
    for (int64_t i = 0; i < logs[0].count; i++) {
        cli_problem *p = &logs[0].problem[i];
        cli_progress_bar("timing", i, logs[0].count, started);
        status = cli_worse(status, time_choices(device, p, cli_problems_find(&logs[1], p->line)));
    }
    cli_progress_clear();
    return status;
}

static json_t *text_or_null(const char *text) {
    return cli_json_text(*text ? text : NULL);
}

static json_t *real_or_null(bool known, double value) {
    return known && isfinite(value) ? json_real(value) : json_null();
}

static json_t *entry_json(const cli_problem *p) {
    if (!p)
        return json_null();
    return json_pack("{sI so so sb so so so}", "count", (json_int_t)p->count, "ms",
                     real_or_null(p->timed, mean(p)), "total_ms", real_or_null(p->timed, total(p)),
                     "estimated", p->estimated, "solver", text_or_null(p->solver), "config",
                     text_or_null(p->config), "source", text_or_null(p->source));
}

static void print_time(const cli_problem *p, bool whole) {
    char text[32] = "-";
    if (p && p->timed)
        snprintf(text, sizeof text, "%s%.4f", p->estimated ? "~" : "", whole ? total(p) : mean(p));
    printf(" %11s", text);
}

static const char *solver_of(const cli_problem *p) {
    return p && *p->solver ? p->solver : "-";
}

static void print_legend(bool doubtful) {
    if (doubtful)
        puts("~ is an estimate and - is unknown: --time measures them here");
}

static void digest(const cli_args *args, const cli_problems *log) {
    cli_problem **order = sorted(log);
    bool doubtful = false;
    if (!args->json)
        printf("%7s %11s %11s  %-14s %-10s problem\n", "count", "ms", "total ms", "solver",
               "source");
    for (cli_problem **each = order; *each; each++) {
        const cli_problem *p = *each;
        if (args->json) {
            json_t *object = json_pack("{ss ss}", "line", p->line, "pass", p->pass);
            json_object_update_new(object, entry_json(p));
            cli_print_json(object);
            continue;
        }
        doubtful |= p->estimated || !p->timed;
        printf("%7" PRId64, p->count);
        print_time(p, false);
        print_time(p, true);
        printf("  %-14s %-10s %s\n", solver_of(p), *p->source ? p->source : "-", p->line);
    }
    print_legend(doubtful);
    free(order);
}

typedef struct comparison {
    int64_t count;
    double log_sum, worst;
    bool doubtful;
} comparison;

/* Either may be NULL. */
static void compare_entries(const cli_args *args, const cli_problem *a, const cli_problem *b,
                            comparison *sum) {
    const char *line = (a ? a : b)->line;
    bool both = a && b && mean(a) > 0 && mean(b) > 0;
    double ratio = both ? mean(a) / mean(b) : 1;
    sum->count += both;
    sum->log_sum += log(ratio);
    sum->worst = both ? fmax(sum->worst, ratio) : sum->worst;
    sum->doubtful |= a && b && (!both || a->estimated || b->estimated);
    if (args->json) {
        cli_print_json(json_pack("{ss so so so}", "line", line, "first", entry_json(a), "second",
                                 entry_json(b), "ratio", real_or_null(both, ratio)));
        return;
    }
    print_time(a, false);
    print_time(b, false);
    if (both)
        printf(" %7.3f", ratio);
    else
        printf(" %7s", "-");
    printf("  %-14s %-14s %s\n", solver_of(a), solver_of(b), line);
}

static void compare(const cli_args *args, const cli_problems logs[2]) {
    cli_problem **order = sorted(&logs[0]);
    comparison sum = {0};
    if (!args->json)
        printf(" %11s %11s %7s  %-14s %-14s problem\n", "first ms", "second ms", "ratio",
               "first solver", "second solver");
    for (cli_problem **p = order; *p; p++)
        compare_entries(args, *p, cli_problems_find(&logs[1], (*p)->line), &sum);
    for (int64_t i = 0; i < logs[1].count; i++)
        if (!cli_problems_find(&logs[0], logs[1].problem[i].line))
            compare_entries(args, NULL, &logs[1].problem[i], &sum);
    free(order);
    if (args->json)
        return;
    if (sum.count)
        printf("first over second, on %" PRId64 " problems: geometric mean %.3f, worst %.3f\n",
               sum.count, exp(sum.log_sum / (double)sum.count), sum.worst);
    print_legend(sum.doubtful);
}

cli_exit cli_log(cli_args *args) {
    bool timing = cli_take_switch(args, "--time");
    const char *paths[2] = {NULL, NULL};
    CLI_TRY(cli_take_operand(args, "a log", &paths[0]));
    if (args->count)
        CLI_TRY(cli_take_operand(args, "a second log", &paths[1]));
    CLI_TRY(cli_no_more(args));
    cli_problems logs[2] = {{0}, {0}};
    cli_exit status = CLI_DONE;
    for (int i = 0; i < 2 && paths[i]; i++)
        status = cli_worse(status, cli_problems_read(paths[i], args, &logs[i]));
    if (timing)
        status = cli_worse(status, time_logs(args, logs));
    if (logs[0].count && logs[1].count)
        compare(args, logs);
    else if (logs[0].count && !paths[1])
        digest(args, &logs[0]);
    cli_problems_free(&logs[0]);
    cli_problems_free(&logs[1]);
    return status;
}
