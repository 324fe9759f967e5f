/* The virtual-memory part of HIP, spelled as in abi.h. */
#ifndef AW_DRIVER_HIP_MEMORY_ABI_H
#define AW_DRIVER_HIP_MEMORY_ABI_H

#include <stddef.h>

enum {
    aw_hipDeviceAttributeVirtualMemoryManagementSupported = 89,
    aw_hipMemAllocationTypePinned = 1,
    aw_hipMemLocationTypeDevice = 1,
    aw_hipMemAccessFlagsProtReadWrite = 3,
    aw_hipMemAllocationGranularityMinimum = 0,
    aw_hipEventDisableTiming = 2,
};

/* hipMemAllocationProp */
typedef struct aw_hip_pages {
    int type, handle_type, location_type, device;
    void *windows_data;
    unsigned char flags[8];
} aw_hip_pages;

/* hipMemAccessDesc */
typedef struct aw_hip_access {
    int location_type, device, flags;
} aw_hip_access;

/* clang-format off */
#define AW_HIP_MEMORY_FUNCTIONS(X)                                                                 \
    X(int, hipMemGetAllocationGranularity, (size_t *bytes, const aw_hip_pages *kind, int option))  \
    X(int, hipMemAddressReserve, (void **address, size_t bytes, size_t alignment, void *wanted,    \
                                  unsigned long long flags))                                       \
    X(int, hipMemAddressFree, (void *address, size_t bytes))                                       \
    X(int, hipMemCreate, (void **pages, size_t bytes, const aw_hip_pages *kind,                    \
                          unsigned long long flags))                                               \
    X(int, hipMemRelease, (void *pages))                                                           \
    X(int, hipMemMap, (void *address, size_t bytes, size_t offset, void *pages,                    \
                       unsigned long long flags))                                                  \
    X(int, hipMemSetAccess, (void *address, size_t bytes, const aw_hip_access *access,             \
                             size_t count))                                                        \
    X(int, hipMemUnmap, (void *address, size_t bytes))                                             \
    X(int, hipMemGetInfo, (size_t *free, size_t *total))

#define AW_HIP_FENCE_FUNCTIONS(X)                                                                  \
    X(int, hipEventCreateWithFlags, (void **event, unsigned flags))
/* clang-format on */

#endif
