/* The GPUs that can be simulated. Wave sizes and shared memory are those of real cards. */
#include "standin/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_DEVICES = 32 };

typedef struct model {
    const char *processor;
    int wave_size, processors, shared_kib;
} model;

static const model models[] = {
    {"sm_70", 32, 80, 96},    {"sm_75", 32, 40, 64},   {"sm_80", 32, 108, 163},
    {"sm_86", 32, 82, 99},    {"sm_89", 32, 128, 99},  {"sm_90", 32, 132, 227},
    {"sm_100", 32, 148, 227}, {"sm_120", 32, 170, 99}, {"gfx906", 64, 60, 64},
    {"gfx908", 64, 120, 64},  {"gfx90a", 64, 104, 64}, {"gfx942", 64, 304, 64},
    {"gfx950", 64, 256, 160}, {"gfx1010", 32, 20, 64}, {"gfx1030", 32, 40, 64},
    {"gfx1100", 32, 48, 64},  {"gfx1151", 32, 20, 64}, {"gfx1201", 32, 32, 64},
};

/* Any other target is a card that is newer than the compilers. */
static const model future = {"", 32, 64, 64};

static sim_device devices[MOST_DEVICES];
static int device_count = -1;

static const model *model_of(const char *target) {
    size_t length = strcspn(target, ":");
    for (size_t i = 0; i < sizeof models / sizeof *models; i++)
        if (!strncmp(models[i].processor, target, length) && !models[i].processor[length])
            return &models[i];
    return &future;
}

bool sim_target_known(const char *target) {
    return model_of(target) != &future;
}

static long number(const char *variable, long otherwise) {
    const char *text = getenv(variable);
    return text && *text ? strtol(text, NULL, 10) : otherwise;
}

static void read_devices(void) {
    const char *list = getenv("SIM_DEVICES");
    int ordinals[2] = {0};
    for (device_count = 0; list && *list && device_count < MOST_DEVICES; list += *list == ',') {
        sim_device *device = &devices[device_count++];
        int length = (int)strcspn(list, ",");
        snprintf(device->target, sizeof device->target, "%.*s", length, list);
        const model *like = model_of(device->target);
        device->vendor = strncmp(list, "sm_", 3) ? SIM_AMD : SIM_NVIDIA;
        device->ordinal = ordinals[device->vendor]++;
        device->capability = device->vendor == SIM_NVIDIA ? (int)strtol(list + 3, NULL, 10) : 0;
        device->wave_size = like->wave_size;
        device->processors = (int)number("SIM_PROCESSORS", like->processors);
        device->shared_bytes = like->shared_kib << 10;
        device->memory_bytes = (size_t)number("SIM_MEMORY_MIB", 8192) << 20;
        list += length;
    }
}

sim_device *sim_device_at(sim_vendor vendor, int ordinal) {
    if (device_count < 0)
        read_devices();
    for (int i = 0; i < device_count; i++)
        if (devices[i].vendor == vendor && devices[i].ordinal == ordinal)
            return &devices[i];
    return NULL;
}

int sim_device_count(sim_vendor vendor) {
    int count = 0;
    while (sim_device_at(vendor, count))
        count++;
    return count;
}
