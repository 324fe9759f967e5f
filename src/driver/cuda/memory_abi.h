/* The virtual-memory part of NVIDIA's driver API, spelled as in abi.h. */
#ifndef AW_DRIVER_CUDA_MEMORY_ABI_H
#define AW_DRIVER_CUDA_MEMORY_ABI_H

#include <stddef.h>

enum {
    AW_CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED = 102,
    AW_CU_MEM_ALLOCATION_TYPE_PINNED = 1,
    AW_CU_MEM_LOCATION_TYPE_DEVICE = 1,
    AW_CU_MEM_ACCESS_FLAGS_PROT_READWRITE = 3,
    AW_CU_MEM_ALLOC_GRANULARITY_MINIMUM = 0,
    AW_CU_EVENT_DISABLE_TIMING = 2,
};

/* CUmemAllocationProp */
typedef struct aw_cu_pages {
    int type, handle_types, location_type, device;
    void *windows_data;
    unsigned char flags[8];
} aw_cu_pages;

/* CUmemAccessDesc */
typedef struct aw_cu_access {
    int location_type, device, flags;
} aw_cu_access;

/* clang-format off */
#define AW_CUDA_MEMORY_FUNCTIONS(X)                                                                \
    X(int, cuMemGetAllocationGranularity, (size_t *bytes, const aw_cu_pages *kind, int option))    \
    X(int, cuMemAddressReserve, (void **address, size_t bytes, size_t alignment, void *wanted,     \
                                 unsigned long long flags))                                        \
    X(int, cuMemAddressFree, (void *address, size_t bytes))                                        \
    X(int, cuMemCreate, (void **pages, size_t bytes, const aw_cu_pages *kind,                      \
                         unsigned long long flags))                                                \
    X(int, cuMemRelease, (void *pages))                                                            \
    X(int, cuMemMap, (void *address, size_t bytes, size_t offset, void *pages,                     \
                      unsigned long long flags))                                                   \
    X(int, cuMemSetAccess, (void *address, size_t bytes, const aw_cu_access *access,               \
                            size_t count))                                                         \
    X(int, cuMemUnmap, (void *address, size_t bytes))
/* clang-format on */

#endif
