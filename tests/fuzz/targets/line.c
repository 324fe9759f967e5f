/* One problem line. */
#include "fuzz.h"

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)count, (void)path;
    aw_line line = {.size = sizeof line};
    if (aw_line_parse(bytes, &line) != AW_OK)
        return;
    for (int i = 0; i < line.problem_count; i++)
        fuzz_problem(line.problems[i]);
    aw_line_clear(&line);
}
