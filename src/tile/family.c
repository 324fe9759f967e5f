#include "tile/family.h"

#include <stdlib.h>
#include <string.h>

/* Multiply-adds in a cycle of one processor, from the vendors' data sheets. */
typedef struct architecture {
    const char *prefix; /* of the target's name; the first match counts */
    aw_family family;
    int half, single, wide; /* f16 on the family's unit; f32; f64 */
} architecture;

static const architecture architectures[] = {
    {"sm_75", AW_FAMILY_MMA, 512, 64, 2},
    {"sm_80", AW_FAMILY_MMA, 1024, 64, 32},
    {"sm_90", AW_FAMILY_MMA, 1280, 128, 64}, /* mma.sync reaches five eighths of wgmma's rate */
    {"sm_10", AW_FAMILY_MMA, 1024, 128, 64},
    {"gfx90a", AW_FAMILY_MFMA, 512, 128, 64},
    {"gfx942", AW_FAMILY_MFMA, 1024, 128, 64},
    {"gfx950", AW_FAMILY_MFMA, 2048, 128, 64},
    /* RDNA's processor is a pair of compute units. */
    {"gfx103", AW_FAMILY_DOT, 256, 128, 8},
    {"gfx11", AW_FAMILY_WMMA11, 512, 128, 4},
    {"gfx12", AW_FAMILY_WMMA12, 1024, 128, 4},
};

int aw_sm_version(const aw_device_info *device) {
    return strncmp(device->target, "sm_", 3) ? 0 : (int)strtol(device->target + 3, NULL, 10);
}

static architecture architecture_of(const aw_device_info *device) {
    for (size_t i = 0; i < sizeof architectures / sizeof *architectures; i++) {
        const architecture *known = &architectures[i];
        bool wmma = known->family == AW_FAMILY_WMMA11 || known->family == AW_FAMILY_WMMA12;
        if (!strncmp(device->target, known->prefix, strlen(known->prefix)) &&
            (!wmma || device->wave_size == 32))
            return *known;
    }
    if (aw_sm_version(device) > 80)
        return (architecture){"", AW_FAMILY_MMA, 512, 128, 2};
    return (architecture){"", AW_FAMILY_FMA, 64, 64, 4};
}

static aw_family family_for(const aw_device_info *device, aw_family best, aw_dtype dtype) {
    bool amd_dot = best != AW_FAMILY_FMA && best != AW_FAMILY_MMA;
    switch (dtype) {
    case AW_F16:
        return best;
    case AW_BF16:
        return best == AW_FAMILY_DOT || aw_sm_version(device) == 75 ? AW_FAMILY_FMA : best;
    case AW_F32:
        return best == AW_FAMILY_MFMA ? best : AW_FAMILY_FMA;
    case AW_I8:
        return amd_dot ? AW_FAMILY_DOT : best;
    default:
        return AW_FAMILY_FMA;
    }
}

aw_matrix_unit aw_matrix_unit_of(const aw_device_info *device, aw_dtype dtype, bool allow_tf32) {
    static const int depth_bytes[] = {
        [AW_FAMILY_FMA] = 16,  [AW_FAMILY_DOT] = 16,    [AW_FAMILY_MMA] = 32,
        [AW_FAMILY_MFMA] = 64, [AW_FAMILY_WMMA11] = 32, [AW_FAMILY_WMMA12] = 32,
    };
    architecture known = architecture_of(device);
    int bytes = (int)aw_dtype_size(dtype);
    aw_matrix_unit unit = {.tf32 = allow_tf32 && dtype == AW_F32 && aw_sm_version(device) >= 80};
    unit.family = unit.tf32 ? AW_FAMILY_MMA : family_for(device, known.family, dtype);
    unit.depth = depth_bytes[unit.family] / bytes;
    int rate = known.half * 2 / bytes;
    if (dtype == AW_F64)
        rate = known.wide;
    else if (unit.family == AW_FAMILY_DOT)
        rate = known.single * 4 / bytes;
    else if (unit.family == AW_FAMILY_FMA || (dtype == AW_F32 && !unit.tf32))
        rate = known.single;
    unit.products_per_microsecond = rate * aw_cycles_per_microsecond(device);
    return unit;
}

double aw_cycles_per_microsecond(const aw_device_info *device) {
    return device->clock_khz ? device->clock_khz / 1e3 : 1700;
}

double aw_bytes_per_microsecond(const aw_device_info *device) {
    return device->bytes_per_second ? (double)device->bytes_per_second / 1e6
                                    : 15e3 * device->processors;
}
