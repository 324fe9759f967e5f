#include "fuzz.h"
#include "support/promises.h"

#include <stdio.h>
#include <string.h>

static void check_spelling(const aw_problem *problem, const char *text) {
    aw_line line = {.size = sizeof line};
    REQUIRE(aw_line_parse(text, &line) == AW_OK && line.problem_count == 1);
    REQUIRE(line.problems[0]->op == problem->op);
    REQUIRE(!memcmp(line.problems[0], problem, problem->op->problem_bytes));
    aw_line_clear(&line);
}

void fuzz_problem(const aw_problem *problem) {
    static aw_device_info devices[3];
    if (!devices[0].size) {
        aw_device *cpu = NULL;
        devices[0].size = devices[1].size = devices[2].size = sizeof *devices;
        REQUIRE(aw_device_open("cpu", &cpu) == AW_OK && aw_device_describe(cpu, devices) == AW_OK);
        REQUIRE(aw_target_describe("sm_90", &devices[1]) == AW_OK);
        REQUIRE(aw_target_describe("gfx90a", &devices[2]) == AW_OK);
    }
    aw_problem_info info = {.size = sizeof info};
    REQUIRE(aw_problem_describe(problem, &info) == AW_OK);
    fuzz_subject = info.line;
    check_spelling(problem, info.line);
    for (int i = 0; i < AW_COUNT(devices); i++) {
        bool lean = false;
        REQUIRE(check_promises(problem, &devices[i], NULL, &lean) != AW_INVALID);
    }
    fuzz_subject = "";
}
