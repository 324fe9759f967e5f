/* Problems as text. Logs, benchmarks, databases and the command line share one spelling, which is
 * MIOpenDriver's command line with long flags for what that cannot say. The locale plays no part.
 */
#ifndef ANYWAVE_LINE_H
#define ANYWAVE_LINE_H

#include <anywave/plan.h>

/* Room for the spelling of any problem. */
#define AW_LINE_TEXT 2048

typedef struct aw_problem_info {
    size_t size;
    const char *pass;        /* "fwd", "dgrad", "wgrad", "bgrad", "measure" or "apply" */
    double operations;       /* of the direct method; a multiply-add is two */
    double bytes;            /* read or written, each element once */
    char line[AW_LINE_TEXT]; /* aw_line_parse turns this into exactly the same problem */
} aw_problem_info;

/* The caller sets info->size. */
AW_API aw_status aw_problem_describe(const aw_problem *problem, aw_problem_info *info);

#define AW_LINE_PROBLEMS 4

/* What one command line asks for. */
typedef struct aw_line {
    size_t size;
    int32_t problem_count;
    aw_problem *problems[AW_LINE_PROBLEMS]; /* one for each pass */
    char solver[AW_CONFIG_TEXT];            /* -S and --config, for aw_plan_options; or "" */
    char config[AW_CONFIG_TEXT];
    int32_t iterations; /* -i; or 0 */
    bool verify;        /* -V */
    bool search;        /* -s */
} aw_line;

/* Reads "convfp16 -n 8 -c 64 ...". It skips a log's prefix and a comment, and the last of a
 * repeated flag wins. The caller sets line->size, and on success calls aw_line_clear. */
AW_API aw_status aw_line_parse(const char *text, aw_line *line);

/* Destroys the line's problems. To keep one, set its entry to NULL first. */
AW_API aw_status aw_line_clear(aw_line *line);

/* Receives a command without its prefix, ready for more flags to be appended, and the text after
 * its "#", or "". Both last only for the call. Any status but AW_OK ends the reading. */
typedef aw_status (*aw_line_fn)(void *context, int64_t line_number, const char *command,
                                const char *comment);

/* Visits the commands in a list or a log, and skips its other lines. The file is UTF-8, or UTF-16
 * with a byte-order mark; "-" is standard input. A file without any command is AW_INVALID. */
AW_API aw_status aw_lines_read(const char *path, aw_line_fn visit, void *context);

#endif
