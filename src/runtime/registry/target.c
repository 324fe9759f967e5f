#include "runtime/registry/target.h"

#include <stdlib.h>
#include <string.h>

/* A container may lack the device, and PTX has to be compiled by the driver. */
enum { PORTABLE = 1000, CONTAINER = 2000, MACHINE_CODE = 3000 };

/* Reads "sm_90a" as 90 and "a". 0 if the prefix is another. */
static int capability(const char *target, const char *prefix, const char **suffix) {
    size_t length = strlen(prefix);
    char *end = NULL;
    long number = strncmp(target, prefix, length) ? 0 : strtol(target + length, &end, 10);
    *suffix = end ? end : "";
    return number > 0 && number < PORTABLE / 2 ? (int)number : 0;
}

/* A cubin runs on later GPUs of its own generation, and PTX on all later ones. The suffix "a" ties
 * either to one GPU, and "f" to one generation. */
static int suits_nvidia(const char *target, const char *device) {
    const char *suffix = NULL;
    int have = capability(device, "sm_", &suffix), cubin = capability(target, "sm_", &suffix);
    int need = cubin ? cubin : capability(target, "compute_", &suffix);
    if (!need || need > have || (*suffix == 'a' && need != have) ||
        ((cubin || *suffix) && need / 10 != have / 10))
        return 0;
    return (cubin ? MACHINE_CODE : PORTABLE) + 2 * need + (*suffix != '\0');
}

/* The processor must be the same. A feature that the code leaves out may have either setting. */
static int suits_amd(const char *target, const char *device) {
    size_t length = strcspn(target, ":");
    if (length != strcspn(device, ":") || strncmp(target, device, length) != 0)
        return 0;
    int features = 0;
    for (const char *feature = target + length; *feature; feature += length, features++) {
        length = 1 + strcspn(feature + 1, ":");
        const char *found = strchr(device, ':');
        while (found && strncmp(found, feature, length) != 0)
            found = strchr(found + 1, ':');
        if (!found)
            return 0;
    }
    return MACHINE_CODE + features;
}

int aw_target_suits(const char *target, const aw_device_info *device) {
    if (!strcmp(target, aw_backend_name(device->backend)))
        return CONTAINER;
    return device->backend == AW_CUDA ? suits_nvidia(target, device->target)
                                      : suits_amd(target, device->target);
}
