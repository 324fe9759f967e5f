/* `anywave db`: lists, exports, imports and cleans the databases. */
#include "cli.h"

#include <inttypes.h>
#include <string.h>

static void print_row(void *context, const aw_db_row *row) {
    const aw_candidate *winner = row->winner;
    const char *source = aw_source_name(winner->source);
    if (((const cli_args *)context)->json)
        cli_print_json(json_pack(
            "{ss so so so so sI sf si}", "source", source, "device", cli_json_text(row->device),
            "line", cli_json_text(row->problem), "solver", cli_json_text(winner->solver), "config",
            cli_json_text(winner->config), "workspace", (json_int_t)winner->workspace, "ms",
            winner->milliseconds, "candidates", row->candidates));
    else
        printf("%s  # solver=%s config=%s source=%s workspace=%zu ms=%.6f on %s\n", row->problem,
               winner->solver, winner->config, source, winner->workspace, winner->milliseconds,
               row->device);
}

static void print_counts(const char *label, const aw_db_info *info) {
    printf("%s %s: %" PRId64 " rows, %" PRId64 " kernels (%.1f MiB)\n", label,
           *info->path ? info->path : "off", info->rows, info->kernels,
           (double)info->kernel_bytes / (1 << 20));
}

/* As text, the listing is a log: `bench`, `tune` and `log` can read it. */
static cli_exit list(cli_args *args, aw_source database) {
    aw_db_info info = {.size = sizeof info};
    CLI_TRY(cli_check(aw_db_describe(database, &info)));
    if (!args->json)
        print_counts(database == AW_SOURCE_USER_DB ? "# user-db" : "# system-db", &info);
    return cli_check(aw_db_list(database, print_row, args));
}

static cli_exit transfer(cli_args *args, bool importing, aw_db_part part) {
    const char *path = NULL;
    aw_db_info copied = {.size = sizeof copied};
    CLI_TRY(cli_take_operand(args, "a database file", &path));
    CLI_TRY(cli_no_more(args));
    CLI_TRY(cli_check((importing ? aw_db_import : aw_db_export)(path, part, &copied)));
    if (args->json)
        cli_print_json(json_pack("{so sI sI sI}", "path", cli_json_text(path), "rows",
                                 (json_int_t)copied.rows, "kernels", (json_int_t)copied.kernels,
                                 "kernel_bytes", (json_int_t)copied.kernel_bytes));
    else
        print_counts(importing ? "imported from" : "exported to", &copied);
    return CLI_DONE;
}

static cli_exit clean(cli_args *args, aw_db_part part) {
    aw_db_info left = {.size = sizeof left};
    CLI_TRY(cli_no_more(args));
    CLI_TRY(cli_check(aw_db_clean(part)));
    CLI_TRY(cli_check(aw_db_describe(AW_SOURCE_USER_DB, &left)));
    if (!args->json)
        print_counts("left in", &left);
    return CLI_DONE;
}

cli_exit cli_db(cli_args *args) {
    bool rows = cli_take_switch(args, "--rows"), kernels = cli_take_switch(args, "--kernels");
    aw_db_part part = rows == kernels ? AW_DB_ALL : rows ? AW_DB_ROWS : AW_DB_KERNELS;
    const char *action = NULL;
    CLI_TRY(cli_take_operand(args, "one of list, export, import and clean", &action));
    if (!strcmp(action, "export") || !strcmp(action, "import"))
        return transfer(args, !strcmp(action, "import"), part);
    if (!strcmp(action, "clean"))
        return clean(args, part);
    if (strcmp(action, "list") != 0)
        return cli_fail(CLI_BAD_INPUT, "db has no \"%s\"; use list, export, import or clean",
                        action);
    CLI_TRY(cli_no_more(args));
    cli_exit status = list(args, AW_SOURCE_USER_DB);
    return status == CLI_BAD_INPUT ? status : cli_worse(status, list(args, AW_SOURCE_SYSTEM_DB));
}
