#include "support/testing.h"

#include <string.h>

void check_status(aw_status got, aw_status wanted, const char *text, const char *file, int line) {
    if (got == wanted && strstr(aw_last_error(), text))
        return;
    print_error("wanted %s \"%s\", got %s \"%s\"\n", aw_status_name(wanted), text,
                aw_status_name(got), got == AW_OK ? "" : aw_last_error());
    _fail(file, line);
}

aw_problem *problem_of(const char *text) {
    aw_line line = {.size = sizeof line};
    assert_ok(aw_line_parse(text, &line));
    aw_problem *problem = line.problems[0];
    line.problems[0] = NULL;
    aw_line_clear(&line);
    return problem;
}
