/* Files of problems. */
#include "cli.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct reading {
    const char *path;
    const cli_args *args;
    cli_lines *lines;
} reading;

static aw_status keep(void *context, int64_t number, const char *command, const char *comment) {
    const reading *file = context;
    cli_lines *lines = file->lines;
    lines->line = cli_allocated(reallocarray(lines->line, lines->count + 1, sizeof *lines->line));
    lines->line[lines->count++] = (cli_line){file->path, number, cli_join(command, file->args),
                                             cli_allocated(strdup(comment))};
    return AW_OK;
}

cli_exit cli_lines_read(const char *path, const cli_args *args, cli_lines *lines) {
    *lines = (cli_lines){0};
    if (aw_lines_read(path, keep, &(reading){path, args, lines}) != AW_OK)
        return cli_fail(CLI_BAD_INPUT, "%s", aw_last_error());
    return CLI_DONE;
}

void cli_lines_free(cli_lines *lines) {
    for (int64_t i = 0; i < lines->count; i++) {
        free(lines->line[i].text);
        free(lines->line[i].comment);
    }
    free(lines->line);
}

cli_exit cli_line_parse(const cli_line *line, aw_line *parsed) {
    parsed->size = sizeof *parsed;
    aw_status status = aw_line_parse(line->text, parsed);
    if (status == AW_OK || !line->path)
        return cli_check(status);
    return cli_fail(cli_exit_of(status), "%s:%" PRId64 ": %s", line->path, line->number,
                    aw_last_error());
}
