/* `anywave warm`: compiles kernels ahead of their first use. */
#include "problems.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef struct warming {
    aw_warm_options options;
    bool json;
    double started;
    int64_t kernels;
} warming;

static void show_progress(void *context, int64_t done, int64_t total) {
    warming *run = context;
    run->kernels = total;
    cli_progress_bar("compiling", done, total, run->started);
}

static cli_exit warm_target(warming *run, const char *target) {
    aw_db_info user = {.size = sizeof user};
    run->started = cli_seconds();
    run->kernels = 0;
    CLI_TRY(cli_check(aw_warm(target, &run->options)));
    CLI_TRY(cli_check(aw_db_describe(AW_SOURCE_USER_DB, &user)));
    double seconds = cli_seconds() - run->started;
    cli_progress_clear();
    if (run->json)
        cli_print_json(json_pack("{ss sI sf so}", "target", target, "kernels",
                                 (json_int_t)run->kernels, "seconds", seconds, "path",
                                 cli_json_text(user.path)));
    else
        printf("%s: %" PRId64 " kernels ready in %.1f s\n", target, run->kernels, seconds);
    return CLI_DONE;
}

/* Each GPU of this machine that has a compiler. */
static cli_exit warm_present(warming *run) {
    for (aw_backend backend = AW_CUDA; aw_backend_name(backend); backend++) {
        int32_t count = 0;
        aw_device_count(backend, &count);
        for (int32_t ordinal = 0; ordinal < count; ordinal++) {
            char id[32];
            aw_device *device = NULL;
            const char *compiler = NULL;
            snprintf(id, sizeof id, "%s:%d", aw_backend_name(backend), ordinal);
            if (aw_device_open(id, &device) == AW_OK &&
                aw_device_compiler(device, &compiler) == AW_OK)
                CLI_TRY(warm_target(run, id));
        }
    }
    return CLI_DONE;
}

static cli_exit warm_targets(warming *run, const char *list) {
    char *names = cli_allocated(strdup(list)), *rest = NULL;
    cli_exit status = CLI_DONE;
    for (char *name = strtok_r(names, ",; ", &rest); name && status == CLI_DONE;
         name = strtok_r(NULL, ",; ", &rest))
        status = strcmp(name, "present") ? warm_target(run, name) : warm_present(run);
    free(names);
    return status;
}

static cli_exit warm_file(warming *run, const char *targets, const char *path, cli_args *args) {
    cli_problems file;
    cli_exit status = cli_problems_read(path, args, &file);
    const aw_problem **problems = cli_allocated(calloc((size_t)file.count + 1, sizeof(void *)));
    for (int64_t i = 0; i < file.count; i++)
        problems[i] = file.problem[i].problem;
    run->options.problems = problems;
    run->options.problem_count = file.count;
    if (file.count)
        status = cli_worse(status, warm_targets(run, targets));
    free(problems);
    cli_problems_free(&file);
    return status;
}

/* A database that is to be carried elsewhere must hold everything itself. */
static cli_exit write_to(const char *folder) {
    CLI_TRY(cli_check(aw_setting_set("user_db_path", folder)));
    CLI_TRY(cli_check(aw_setting_set("system_db_path", "off")));
    return cli_check(aw_setting_set("kernel_cache_limit", "unlimited"));
}

cli_exit cli_warm(cli_args *args) {
    warming run = {{sizeof run.options, .progress = show_progress, .context = &run}, args->json};
    const char *targets = NULL, *folder = NULL, *path = NULL;
    aw_device *device = NULL;
    aw_device_info info;
    run.options.every_candidate = cli_take_switch(args, "--all");
    CLI_TRY(cli_take_value(args, "--target", &targets));
    CLI_TRY(cli_take_value(args, "-o", &folder));
    if (folder)
        CLI_TRY(write_to(folder));
    if (!targets) {
        CLI_TRY(cli_open_device(args, &device, &info));
        targets = info.id;
    }
    if (!args->count)
        return warm_targets(&run, targets);
    CLI_TRY(cli_take_operand(args, "a file of problems", &path));
    return warm_file(&run, targets, path, args);
}
