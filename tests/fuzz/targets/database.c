/* A database to import, whose rows then inform a plan. */
#include "fuzz.h"

#include <string.h>

static void visit_row(void *length, const aw_db_row *row) {
    *(size_t *)length += strlen(row->device) + strlen(row->problem) + strlen(row->winner->solver);
}

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)bytes, (void)count;
    if (aw_db_import(path, AW_DB_ALL, NULL) != AW_OK)
        return;
    size_t length = 0;
    aw_device *cpu = NULL;
    aw_plan *plan = NULL;
    aw_line line = {.size = sizeof line};
    REQUIRE(aw_db_list(AW_SOURCE_USER_DB, visit_row, &length) == AW_OK);
    REQUIRE(aw_device_open("cpu", &cpu) == AW_OK);
    REQUIRE(aw_line_parse("conv -n 1 -c 8 -H 8 -W 8 -k 8 -F 1", &line) == AW_OK);
    REQUIRE(aw_plan_create(cpu, line.problems[0], NULL, &plan) == AW_OK);
    aw_plan_destroy(plan);
    aw_line_clear(&line);
    REQUIRE(aw_db_clean(AW_DB_ALL) == AW_OK);
}
