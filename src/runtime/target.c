/* The known GPU targets, each with a typical card's figures from its data sheet. */
#include "base/text.h"

#include <anywave/target.h>

#include <string.h>

typedef struct known_target {
    const char *target, *card;
    int32_t wave_size, processors, megahertz;
    int64_t shared_kib, cache_mib, memory_gib, gigabytes_per_second;
} known_target;

static const known_target targets[] = {
    {"sm_75", "T4", 32, 40, 1590, 64, 4, 16, 320},
    {"sm_80", "A100", 32, 108, 1410, 163, 40, 80, 2039},
    {"sm_86", "RTX 3090", 32, 82, 1695, 99, 6, 24, 936},
    {"sm_89", "RTX 4090", 32, 128, 2520, 99, 72, 24, 1008},
    {"sm_90", "H100", 32, 132, 1980, 227, 50, 80, 3352},
    {"sm_120", "RTX 5090", 32, 170, 2407, 99, 96, 32, 1792},
    {"gfx90a", "MI210", 64, 104, 1700, 64, 8, 64, 1638},
    {"gfx942", "MI300X", 64, 304, 2100, 64, 4, 192, 5300},
    {"gfx950", "MI355X", 64, 256, 2400, 160, 4, 288, 8000},
    {"gfx1030", "RX 6900 XT", 32, 40, 2250, 64, 4, 16, 512},
    {"gfx1100", "RX 7900 XTX", 32, 48, 2500, 64, 6, 24, 960},
    {"gfx1151", "Radeon 8060S", 32, 20, 2900, 64, 2, 64, 256},
    {"gfx1201", "RX 9070 XT", 32, 32, 2970, 64, 8, 16, 640},
};

const char *aw_target_name(int32_t index) {
    return index >= 0 && index < AW_COUNT(targets) ? targets[index].target : NULL;
}

static aw_device_info info_of(const known_target *known, const char *target) {
    bool amd = target[0] == 'g';
    aw_device_info info = {
        .size = sizeof info,
        .backend = amd ? AW_HIP : AW_CUDA,
        .processors = known->processors,
        .wave_size = known->wave_size,
        .max_threads = 1024,
        .clock_khz = known->megahertz * 1000,
        .max_grid = {INT32_MAX, UINT16_MAX, UINT16_MAX},
        .shared_bytes = known->shared_kib << 10,
        .cache_bytes = known->cache_mib << 20,
        .memory_bytes = known->memory_gib << 30,
        .bytes_per_second = known->gigabytes_per_second * 1000000000,
    };
    aw_append(info.id, sizeof info.id, "%s", known->target);
    aw_append(info.name, sizeof info.name, "%s", known->card);
    aw_append(info.target, sizeof info.target, "%s", target);
    return info;
}

aw_status aw_target_describe(const char *target, aw_device_info *info) {
    AW_REQUIRE(target);
    size_t length = target[0] == 'g' ? strcspn(target, ":") : strlen(target);
    /* Features, as in ":sramecc+:xnack-", go on into the compiler's options. */
    if (target[length + strspn(target + length, ":+-abcdefghijklmnopqrstuvwxyz")])
        return AW_FAIL(AW_INVALID, "\"%s\" has bad features; write them as in gfx90a:xnack-",
                       target);
    char names[256] = "";
    for (int i = 0; i < AW_COUNT(targets); i++) {
        if (strlen(targets[i].target) == length && !strncmp(targets[i].target, target, length)) {
            aw_device_info ours = info_of(&targets[i], target);
            return aw_desc_write(info, &ours, sizeof ours, "info");
        }
        aw_append(names, sizeof names, "%s%s", i ? ", " : "", targets[i].target);
    }
    return AW_FAIL(AW_INVALID, "\"%s\" is not a known target; they are %s", target, names);
}
