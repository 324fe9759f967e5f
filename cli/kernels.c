/* `anywave kernels`: writes the kernels of a target as code objects or as source, with no GPU. */
#include "cli.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

typedef struct writing {
    aw_device_info target;
    const char *folder, *only;
    bool source, json;
    int written;
    cli_exit status;
} writing;

/* The entry and the value of each define: "repack_1". */
static void name_kernel(const aw_target_kernel *kernel, char *name, size_t capacity) {
    size_t length = (size_t)snprintf(name, capacity, "%s", kernel->entry);
    for (const char *value = strchr(kernel->defines, '='); value && length < capacity;
         value = strchr(value + 1, '='))
        length += (size_t)snprintf(name + length, capacity - length, "_%.*s",
                                   (int)strcspn(value + 1, " "), value + 1);
}

static bool listed(const char *list, const char *name) {
    for (const char *at = list; *at; at += *at == ',') {
        size_t length = strcspn(at, ",");
        if (length == strlen(name) && !strncmp(at, name, length))
            return true;
        at += length;
    }
    return false;
}

static cli_exit write_file(const char *path, const void *bytes, size_t count) {
    FILE *file = fopen(path, "wb");
    bool written = file && fwrite(bytes, 1, count, file) == count;
    if (file && fclose(file) != 0)
        written = false;
    return written ? CLI_DONE : cli_fail(CLI_FAILED, "cannot write %s: %s", path, strerror(errno));
}

static cli_exit write_kernel(const writing *job, const aw_target_kernel *kernel, const char *name) {
    const void *bytes = kernel->source;
    size_t count = strlen(kernel->source);
    if (!job->source)
        CLI_TRY(cli_check(aw_target_kernel_code(kernel, &bytes, &count)));
    const char *suffix = job->source ? "cu" : job->target.backend == AW_HIP ? "hsaco" : "cubin";
    char path[4096];
    if (snprintf(path, sizeof path, "%s/%s.%s", job->folder, name, suffix) >= (int)sizeof path)
        return cli_fail(CLI_BAD_INPUT, "the folder's name is too long");
    CLI_TRY(write_file(path, bytes, count));
    if (job->json)
        cli_print_json(json_pack("{ss ss ss ss ss so sI}", "target", job->target.target, "name",
                                 name, "solver", kernel->solver, "entry", kernel->entry, "defines",
                                 kernel->defines, "path", cli_json_text(path), "bytes",
                                 (json_int_t)count));
    else
        printf("%s  %s\n", path, kernel->defines);
    return CLI_DONE;
}

static aw_status visit(void *context, const aw_target_kernel *kernel) {
    writing *job = context;
    char name[200];
    name_kernel(kernel, name, sizeof name);
    if (job->only && !listed(job->only, name) && !listed(job->only, kernel->solver))
        return AW_OK;
    job->status = write_kernel(job, kernel, name);
    job->written++;
    return job->status == CLI_DONE ? AW_OK : AW_IO_ERROR;
}

static cli_exit list_targets(bool json) {
    for (int32_t i = 0; aw_target_name(i); i++) {
        aw_device_info info = {.size = sizeof info};
        CLI_TRY(cli_check(aw_target_describe(aw_target_name(i), &info)));
        if (json)
            cli_print_json(json_pack("{ss ss si sI}", "target", info.target, "card", info.name,
                                     "wave_size", info.wave_size, "shared_limit",
                                     (json_int_t)info.shared_bytes));
        else
            printf("%-8s wave %d, %3d KiB of shared memory, such as the %s\n", info.target,
                   info.wave_size, (int)(info.shared_bytes >> 10), info.name);
    }
    return CLI_DONE;
}

cli_exit cli_kernels(cli_args *args) {
    writing job = {
        {sizeof job.target}, .source = cli_take_switch(args, "--source"), .json = args->json};
    const char *target = NULL;
    bool list = cli_take_switch(args, "--list-targets");
    CLI_TRY(cli_take_value(args, "--target", &target));
    CLI_TRY(cli_take_value(args, "-o", &job.folder));
    CLI_TRY(cli_take_value(args, "--only", &job.only));
    CLI_TRY(cli_no_more(args));
    if (list)
        return list_targets(args->json);
    if (!target || !job.folder)
        return cli_fail(CLI_BAD_INPUT,
                        "kernels needs --target ARCH and -o DIR; see --list-targets");
    CLI_TRY(cli_check(aw_target_describe(target, &job.target)));
    if (mkdir(job.folder, 0777) != 0 && errno != EEXIST)
        return cli_fail(CLI_FAILED, "cannot create %s: %s", job.folder, strerror(errno));
    aw_status status = aw_target_kernels(target, visit, &job);
    CLI_TRY(job.status);
    CLI_TRY(cli_check(status));
    if (job.only && !job.written)
        return cli_fail(CLI_BAD_INPUT, "%s has no kernel or solver named %s", target, job.only);
    return CLI_DONE;
}
