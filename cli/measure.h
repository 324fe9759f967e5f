/* Checking and timing one way to solve a problem: what conv, bench and selftest have in common. */
#ifndef AW_CLI_MEASURE_H
#define AW_CLI_MEASURE_H

#include "cli.h"

/* One pass of a line, on one device. */
typedef struct cli_job {
    aw_device *device;
    const aw_problem *problem;
    aw_problem_info info;
    aw_trial *trial; /* made on first use; the job's owner destroys it */
    uint64_t seed;
    aw_weights weights;
    int32_t runs;
    bool verify;
} cli_job;

typedef struct cli_result {
    cli_exit status;
    char error[1024];       /* why there is no time, or how the check failed */
    aw_candidate choice;    /* its solver is NULL if there was no plan */
    aw_trial_report report; /* its size is 0 if there was no check */
    double milliseconds;    /* negative if there is no time */
} cli_result;

/* Prints nothing. */
cli_result cli_measure(cli_job *job, const aw_plan_options *options);

json_t *cli_result_json(const cli_job *job, const cli_result *result);
void cli_result_print(const cli_job *job, const cli_result *result);

/* Prints the error on standard error, with a command that repeats it. */
void cli_result_explain_failure(const cli_job *job, const cli_result *result);

typedef struct cli_candidates {
    int count;
    aw_candidate *candidate; /* for the caller to free */
} cli_candidates;

/* Every configuration that is offered, by `solver` alone unless that is "". */
aw_status cli_candidates_list(const cli_job *job, const char *solver, cli_candidates *candidates);

#endif
