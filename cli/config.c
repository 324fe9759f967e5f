/* `anywave config`: shows the settings, and edits the settings file. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

/* The vendors' libraries read these themselves. */
static const struct {
    const char *name, *help;
} vendor_variables[] = {
    {"ROCBLAS_TENSILE_LIBPATH", "where rocBLAS looks for its kernels"},
    {"HIPBLASLT_TENSILE_LIBPATH", "where hipBLASLt looks for its kernels"},
};

static void print_setting(const cli_args *args, const aw_setting_info *info, const char *file) {
    const char *origin = aw_origin_name(info->origin);
    if (args->json) {
        cli_print_json(json_pack("{ss so ss so so ss}", "name", info->name, "value",
                                 cli_json_text(info->value), "origin", origin, "place",
                                 cli_json_text(*info->place ? info->place : NULL), "file",
                                 cli_json_text(*file ? file : NULL), "help", info->help));
        return;
    }
    printf("%-25s %-12s %s%s%s", info->name, *info->value ? info->value : "(unset)", origin,
           *info->place ? ": " : "", info->place);
    printf(*file ? " (%s)\n" : "%s\n", file);
}

static cli_exit show(const cli_args *args, const char *name) {
    aw_setting_info info = {.size = sizeof info};
    aw_db_info database = {.size = sizeof database};
    CLI_TRY(cli_check(aw_setting_describe(name, &info)));
    bool user = !strcmp(info.name, "user_db_path");
    /* A database that cannot be read still has its setting shown. */
    if (user || !strcmp(info.name, "system_db_path"))
        aw_db_describe(user ? AW_SOURCE_USER_DB : AW_SOURCE_SYSTEM_DB, &database);
    print_setting(args, &info, database.path);
    return CLI_DONE;
}

static cli_exit show_all(const cli_args *args) {
    for (int32_t i = 0; aw_setting_name(i); i++)
        CLI_TRY(show(args, aw_setting_name(i)));
    for (size_t i = 0; i < sizeof vendor_variables / sizeof *vendor_variables; i++) {
        const char *value = getenv(vendor_variables[i].name);
        aw_setting_info info = {sizeof info, vendor_variables[i].name, vendor_variables[i].help,
                                value ? AW_ORIGIN_ENVIRONMENT : AW_ORIGIN_DEFAULT};
        snprintf(info.value, sizeof info.value, "%s", value ? value : "");
        print_setting(args, &info, "");
    }
    return CLI_DONE;
}

/* Shows the value that is now in force, which a variable may still be deciding. */
static cli_exit save(const cli_args *args, const char *name, const char *value) {
    CLI_TRY(cli_check(aw_setting_save(name, value)));
    return show(args, name);
}

cli_exit cli_config(cli_args *args) {
    char **words = args->words;
    if (!args->count)
        return show_all(args);
    bool set = !strcmp(words[0], "set"), unset = !strcmp(words[0], "unset");
    char *equals = args->count == 2 ? strchr(words[1], '=') : NULL;
    if (set && equals) {
        *equals = '\0';
        return save(args, words[1], equals + 1);
    }
    if (set && args->count == 3)
        return save(args, words[1], words[2]);
    if (unset && args->count == 2)
        return save(args, words[1], NULL);
    if (!set && !unset && args->count == 1)
        return show(args, words[0]);
    return cli_fail(CLI_BAD_INPUT, "use `config`, `config NAME`, `config set NAME VALUE` or "
                                   "`config unset NAME`");
}
