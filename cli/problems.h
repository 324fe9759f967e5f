/* The distinct problems of a list or a log, with what its comments say of each. */
#ifndef AW_CLI_PROBLEMS_H
#define AW_CLI_PROBLEMS_H

#include "cli.h"

typedef struct cli_problem {
    aw_problem *problem;
    char *line;
    const char *pass;
    int64_t count; /* of its mentions */
    /* From the last mention that has them; otherwise "". */
    char solver[AW_CONFIG_TEXT], config[AW_CONFIG_TEXT], source[AW_CONFIG_TEXT];
    int64_t timed;       /* mentions that have a time */
    double milliseconds; /* their sum */
    bool estimated;      /* one of those was not measured */
} cli_problem;

typedef struct cli_problems {
    int64_t count;
    cli_problem *problem; /* in the order of their first mentions */
    json_t *places;       /* by line */
} cli_problems;

/* Reports each line that is wrong, and goes on. The caller frees the problems either way. */
cli_exit cli_problems_read(const char *path, const cli_args *args, cli_problems *problems);
void cli_problems_free(cli_problems *problems);

/* NULL if there is none with that line. */
cli_problem *cli_problems_find(const cli_problems *problems, const char *line);

/* Draws a bar on the line of progress. */
void cli_progress_bar(const char *verb, int64_t done, int64_t total, double started);

#endif
