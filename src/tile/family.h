/* What a GPU has and how fast it is, for solvers and their cost models. target.cuh and matrix.cuh
 * make the same choices in a kernel. */
#ifndef AW_TILE_FAMILY_H
#define AW_TILE_FAMILY_H

#include <anywave/device.h>

/* What matrix.cuh multiplies with. */
typedef enum aw_family {
    AW_FAMILY_FMA,
    AW_FAMILY_DOT,
    AW_FAMILY_MMA,
    AW_FAMILY_MFMA,
    AW_FAMILY_WMMA11,
    AW_FAMILY_WMMA12,
} aw_family;

typedef struct aw_matrix_unit {
    aw_family family;
    bool tf32;                       /* TF32 was allowed and the target has it: define TF32=1 */
    int depth;                       /* MMA_DEPTH */
    double products_per_microsecond; /* multiply-adds of one processor, at its peak */
} aw_matrix_unit;

aw_matrix_unit aw_matrix_unit_of(const aw_device_info *device, aw_dtype dtype, bool allow_tf32);

/* 90 for "sm_90"; 0 on AMD. */
int aw_sm_version(const aw_device_info *device);

static inline bool aw_has_async_copy(const aw_device_info *device) {
    return aw_sm_version(device) >= 80;
}

/* These two assume a typical card where the driver gives no figure. */
double aw_cycles_per_microsecond(const aw_device_info *device);
double aw_bytes_per_microsecond(const aw_device_info *device);

#endif
