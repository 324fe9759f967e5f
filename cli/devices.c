/* `anywave devices`. */
#include "devices.h"

json_t *cli_device_json(aw_device *device, const aw_device_info *info) {
    const char *compiler = NULL;
    bool usable = aw_device_compiler(device, &compiler) == AW_OK;
    return json_pack("{ss ss sb so ss si si sI sI sI so so*}", "device", info->id, "backend",
                     aw_backend_name(info->backend), "present", true, "name",
                     cli_json_text(info->name), "target", info->target, "processors",
                     info->processors, "wave_size", info->wave_size, "shared_bytes",
                     (json_int_t)info->shared_bytes, "cache_bytes", (json_int_t)info->cache_bytes,
                     "memory_bytes", (json_int_t)info->memory_bytes, "compiler",
                     cli_json_text(usable && info->backend != AW_CPU ? compiler : NULL), "error",
                     usable ? NULL : cli_json_text(aw_last_error()));
}

static void print_device(aw_device *device, const aw_device_info *info) {
    printf("%-8s%s, %s, %.1f GiB, ", info->id, info->name, info->target,
           (double)info->memory_bytes / (1 << 30));
    const char *compiler = NULL;
    if (info->backend == AW_CPU)
        printf("%d thread%s\n", info->processors, info->processors == 1 ? "" : "s");
    else if (aw_device_compiler(device, &compiler) == AW_OK)
        printf("%d processors, waves of %d, %s\n", info->processors, info->wave_size, compiler);
    else
        printf("but no compiler: %s\n", aw_last_error());
}

static cli_exit show_device(const cli_args *args) {
    aw_device *device = NULL;
    aw_device_info info;
    CLI_TRY(cli_open_device(args, &device, &info));
    if (args->json)
        cli_print_json(cli_device_json(device, &info));
    else
        print_device(device, &info);
    return CLI_DONE;
}

static cli_exit show_backend(const cli_args *args, aw_backend backend) {
    const char *name = aw_backend_name(backend);
    int32_t count = 0;
    if (aw_device_count(backend, &count) != AW_OK) {
        if (args->json)
            cli_print_json(json_pack("{ss ss sb so}", "device", name, "backend", name, "present",
                                     false, "error", cli_json_text(aw_last_error())));
        else
            printf("%-8snone: %s\n", name, aw_last_error());
    }
    cli_exit status = CLI_DONE;
    for (int32_t i = 0; i < count; i++) {
        char id[32];
        snprintf(id, sizeof id, "%s:%d", name, i);
        status = cli_worse(status, show_device(&(cli_args){.device = id, .json = args->json}));
    }
    return status;
}

cli_exit cli_devices(cli_args *args) {
    CLI_TRY(cli_no_more(args));
    if (args->device)
        return show_device(args);
    cli_exit status = CLI_DONE;
    for (aw_backend backend = AW_CPU; aw_backend_name(backend); backend++)
        status = cli_worse(status, show_backend(args, backend));
    return status;
}
