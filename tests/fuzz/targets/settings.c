/* The settings file, and a value from the API. */
#include "fuzz.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)count;
    aw_setting_info info = {.size = sizeof info};
    setenv("ANYWAVE_SETTINGS_FILE", path, 1);
    if (aw_settings_reload() == AW_OK && aw_setting_save("search_budget", "123") == AW_OK) {
        REQUIRE(aw_setting_describe("search_budget", &info) == AW_OK);
        REQUIRE(!strcmp(info.value, "123"));
    }
    setenv("ANYWAVE_SETTINGS_FILE", "off", 1);
    for (int i = 0; aw_setting_name(i); i++) {
        if (aw_setting_set(aw_setting_name(i), bytes) != AW_OK)
            continue;
        /* What `anywave config` shows is itself a good value, once it is in quotes. */
        char quoted[AW_SETTING_TEXT + 2];
        REQUIRE(aw_setting_describe(aw_setting_name(i), &info) == AW_OK);
        snprintf(quoted, sizeof quoted, "'%s'", info.value);
        REQUIRE(aw_setting_set(aw_setting_name(i), quoted) == AW_OK);
        REQUIRE(aw_setting_set(aw_setting_name(i), NULL) == AW_OK);
    }
}
