#include "problems.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

cli_problem *cli_problems_find(const cli_problems *problems, const char *line) {
    const json_t *place = json_object_get(problems->places, line);
    return place ? &problems->problem[json_integer_value(place)] : NULL;
}

/* Takes the problem over if it is new. */
static cli_problem *find_or_add(cli_problems *all, aw_problem **problem) {
    aw_problem_info info = {.size = sizeof info};
    aw_problem_describe(*problem, &info);
    cli_problem *known = cli_problems_find(all, info.line);
    if (known)
        return known;
    if (!(all->count & (all->count - 1))) /* doubles at each power of two */
        all->problem = cli_allocated(reallocarray(all->problem, 2 * all->count + 1, sizeof *known));
    json_object_set_new(all->places, info.line, cli_allocated(json_integer(all->count)));
    all->problem[all->count] = (cli_problem){*problem, cli_allocated(strdup(info.line)), info.pass};
    *problem = NULL;
    return &all->problem[all->count++];
}

/* Copies what follows `key` in the word that begins with it. False if there is no such word. */
static bool read_field(const char *comment, const char *key, char value[AW_CONFIG_TEXT]) {
    for (const char *word = comment; *word; word += strspn(word, " \t")) {
        size_t length = strcspn(word, " \t");
        if (!strncasecmp(word, key, strlen(key))) {
            snprintf(value, AW_CONFIG_TEXT, "%.*s", (int)(length - strlen(key)),
                     word + strlen(key));
            return true;
        }
        word += length;
    }
    return false;
}

static cli_exit note_mention(cli_problem *problem, const cli_line *line) {
    char time[AW_CONFIG_TEXT], *end = NULL;
    problem->count++;
    read_field(line->comment, "solver=", problem->solver);
    read_field(line->comment, "config=", problem->config);
    read_field(line->comment, "source=", problem->source);
    if (!read_field(line->comment, "ms=", time))
        return CLI_DONE;
    double milliseconds = strtod(time, &end);
    if (end == time || *end || !isfinite(milliseconds) || milliseconds < 0)
        return cli_fail(CLI_BAD_INPUT, "%s:%" PRId64 ": ms=%s is not a time such as ms=0.25",
                        line->path, line->number, time);
    problem->timed++;
    problem->milliseconds += milliseconds;
    problem->estimated |= read_field(line->comment, "estimated", time);
    return CLI_DONE;
}

cli_exit cli_problems_read(const char *path, const cli_args *args, cli_problems *problems) {
    *problems = (cli_problems){.places = cli_allocated(json_object())};
    cli_lines lines;
    cli_exit status = cli_lines_read(path, args, &lines);
    for (int64_t at = 0; at < lines.count; at++) {
        const cli_line *line = &lines.line[at];
        aw_line parsed;
        cli_exit parsing = cli_line_parse(line, &parsed);
        status = cli_worse(status, parsing);
        if (parsing != CLI_DONE)
            continue;
        for (int i = 0; i < parsed.problem_count; i++)
            status =
                cli_worse(status, note_mention(find_or_add(problems, &parsed.problems[i]), line));
        aw_line_clear(&parsed);
    }
    cli_lines_free(&lines);
    return status;
}

void cli_problems_free(cli_problems *problems) {
    for (int64_t i = 0; i < problems->count; i++) {
        aw_problem_destroy(problems->problem[i].problem);
        free(problems->problem[i].line);
    }
    free(problems->problem);
    json_decref(problems->places);
}

void cli_progress_bar(const char *verb, int64_t done, int64_t total, double started) {
    static const char full[] = "##############################";
    int width = (int)strlen(full);
    char left[32] = "";
    if (done)
        snprintf(left, sizeof left, ", about %.0f s left",
                 (cli_seconds() - started) * (double)(total - done) / (double)done);
    cli_progress("%s [%-*.*s] %" PRId64 "/%" PRId64 "%s", verb, width, (int)(width * done / total),
                 full, done, total, left);
}
