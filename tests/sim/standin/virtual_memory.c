/* Virtual memory, for both vendors. Pages are shared mappings, so that they can be mapped twice.
 * Nothing here waits: deferred work that touches what was unmapped crashes, as it should. The rules
 * are ROCm's, which are the stricter. */
#include "driver/cuda/memory_abi.h"
#include "driver/hip/memory_abi.h"
#include "standin/entry_points.h"
#include "standin/runtime.h"

#include <stdint.h>
#include <sys/mman.h>

AW_CUDA_MEMORY_FUNCTIONS(SIM_DECLARE)
AW_HIP_MEMORY_FUNCTIONS(SIM_DECLARE)
AW_HIP_FENCE_FUNCTIONS(SIM_DECLARE)

typedef struct pages {
    sim_object object;
    size_t bytes;
    char *memory; /* a shared mapping, which mremap can duplicate */
    int mappings;
} pages;

/* A reservation or a mapping. */
typedef struct span {
    sim_object object;
    char *start;
    size_t bytes;
    pages *pages;
    bool accessible;
} span;

sim_quirks sim_current_quirks;
static size_t reserved_bytes, kept_bytes;

void sim_set_quirks(sim_quirks quirks) {
    SIM_LOCKED();
    sim_current_quirks = quirks;
    kept_bytes = 0;
}

size_t sim_bytes_in_use(void) {
    SIM_LOCKED();
    size_t bytes = kept_bytes;
    for (sim_vendor vendor = SIM_NVIDIA; vendor <= SIM_AMD; vendor++)
        for (int i = 0; i < sim_device_count(vendor); i++)
            bytes += sim_device_at(vendor, i)->allocated_bytes;
    return bytes;
}

static size_t granule_of(const sim_device *device) {
    return device->vendor == SIM_AMD ? 4096 : 2 << 20;
}

static int check_size(const sim_device *device, size_t bytes) {
    if (!bytes || bytes % granule_of(device))
        return sim_refuse(SIM_INVALID_VALUE, "%zu bytes are not whole granules", bytes);
    return 0;
}

static int check_place(const sim_device *device, int type, int location, int ordinal) {
    if (type != 1 || location != 1 || ordinal != device->ordinal)
        return sim_refuse(SIM_INVALID_VALUE, "memory is not pinned on the current device");
    return 0;
}

static span *overlapping(const char *kind, const char *start, size_t bytes) {
    span *s = NULL;
    while ((s = sim_object_next(kind, s)) &&
           (s->start >= start + bytes || start >= s->start + s->bytes))
        continue;
    return s;
}

static int find_exactly(const char *kind, const char *start, size_t bytes, span **found) {
    *found = overlapping(kind, start, bytes);
    if (!*found || (*found)->start != start || (*found)->bytes != bytes)
        return sim_refuse(SIM_INVALID_VALUE, "%zu bytes at %p are not one %s", bytes, start, kind);
    return 0;
}

static void *map_nothing(void *address, size_t bytes) {
    return mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0),
                -1, 0);
}

static int granularity(sim_device *device, size_t *bytes) {
    *bytes = granule_of(device);
    return 0;
}

static int reserve(sim_device *device, void **address, size_t bytes) {
    const sim_quirks *quirks = &sim_current_quirks;
    SIM_TRY(check_size(device, bytes));
    if ((quirks->largest_reservation && bytes > quirks->largest_reservation) ||
        (quirks->address_space && reserved_bytes + bytes > quirks->address_space) ||
        (*address = map_nothing(NULL, bytes)) == MAP_FAILED)
        return SIM_OUT_OF_MEMORY;
    span *s = sim_object_new("reservation", device, sizeof *s);
    s->start = *address;
    s->bytes = bytes;
    reserved_bytes += bytes;
    return 0;
}

static int unreserve(void *address, size_t bytes) {
    span *s = NULL;
    SIM_TRY(find_exactly("reservation", address, bytes, &s));
    if (overlapping("mapping", address, bytes))
        return sim_refuse(SIM_INVALID_VALUE, "addresses were freed with memory still mapped");
    munmap(address, bytes);
    reserved_bytes -= bytes;
    sim_object_delete(s);
    return 0;
}

static int create(sim_device *device, void **handle, size_t bytes) {
    SIM_TRY(sim_check_no_capture("creating pages"));
    SIM_TRY(check_size(device, bytes));
    char *memory = bytes > device->memory_bytes - device->allocated_bytes
                       ? MAP_FAILED
                       : mmap(NULL, bytes, PROT_NONE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED)
        return SIM_OUT_OF_MEMORY;
    pages *p = *handle = sim_object_new("pages", device, sizeof *p);
    p->bytes = bytes;
    p->memory = memory;
    device->allocated_bytes += bytes;
    return 0;
}

static int release(sim_device *device, pages *p) {
    SIM_TRY(sim_object_check(p, "pages", device));
    if (p->mappings)
        return sim_refuse(SIM_INVALID_VALUE, "pages were released while they were mapped");
    munmap(p->memory, p->bytes);
    device->allocated_bytes -= p->bytes;
    kept_bytes += sim_current_quirks.keeps_memory ? p->bytes : 0;
    sim_object_delete(p);
    return 0;
}

static int map(sim_device *device, char *address, size_t bytes, size_t offset, pages *p) {
    SIM_TRY(sim_object_check(p, "pages", device));
    const span *room = overlapping("reservation", address, 1);
    if (offset || bytes != p->bytes || !room || address + bytes > room->start + room->bytes ||
        (size_t)(address - room->start) % granule_of(device) ||
        overlapping("mapping", address, bytes))
        return sim_refuse(SIM_INVALID_VALUE, "pages must be mapped whole, at vacant addresses");
    if (!sim_current_quirks.loses_writes &&
        mremap(p->memory, 0, bytes, MREMAP_MAYMOVE | MREMAP_FIXED, address) == MAP_FAILED)
        return SIM_OUT_OF_MEMORY;
    span *s = sim_object_new("mapping", device, sizeof *s);
    *s = (span){s->object, address, bytes, p};
    p->mappings++;
    return 0;
}

static int set_access(sim_device *device, char *address, size_t bytes, int flags) {
    span *s = NULL;
    SIM_TRY(find_exactly("mapping", address, bytes, &s));
    if (flags != 3 || s->accessible ||
        (sim_current_quirks.refuses_odd_access && bytes & (bytes - 1)))
        return SIM_INVALID_VALUE;
    mprotect(address, bytes, PROT_READ | PROT_WRITE);
    sim_memory_adopt(device, address, bytes);
    s->accessible = true;
    return 0;
}

static int unmap(char *address, size_t bytes) {
    span *s = NULL;
    SIM_TRY(find_exactly("mapping", address, bytes, &s));
    if (s->accessible)
        sim_memory_forget(address);
    map_nothing(address, bytes);
    s->pages->mappings--;
    sim_object_delete(s);
    return 0;
}

static int memory_info(const sim_device *device, size_t *free, size_t *total) {
    *total = device->memory_bytes;
    *free = device->memory_bytes - device->allocated_bytes - kept_bytes;
    return 0;
}

/* The vendors' calls differ only in their names, and in those of their structs. */
#define ENTRY_POINTS(DEFINE, prefix, pages_type, access_type)                                        \
    DEFINE(prefix##MemGetAllocationGranularity,                                                    \
           (size_t * bytes, const pages_type *kind, int option),                                   \
           option ? SIM_INVALID_VALUE                                                              \
                  : check_place(device, kind->type, kind->location_type, kind->device)             \
                        ?: granularity(device, bytes)) \
    DEFINE(prefix##MemAddressReserve,                                                                \
           (void **address, size_t bytes, size_t alignment, void *at, unsigned long long flags),     \
           flags || at || alignment & (alignment - 1) ? SIM_INVALID_VALUE                            \
                                                      : reserve(device, address, bytes))             \
    DEFINE(prefix##MemAddressFree, (void *address, size_t bytes), unreserve(address, bytes))         \
    DEFINE(prefix##MemCreate,                                                                      \
           (void **handle, size_t bytes, const pages_type *kind, unsigned long long flags),        \
           flags ? SIM_INVALID_VALUE                                                               \
                 : check_place(device, kind->type, kind->location_type, kind->device)              \
                       ?: create(device, handle, bytes)) \
    DEFINE(prefix##MemRelease, (void *handle), release(device, handle))                              \
    DEFINE(prefix##MemMap,                                                                           \
           (void *address, size_t bytes, size_t offset, void *handle, unsigned long long flags),     \
           flags ? SIM_INVALID_VALUE : map(device, address, bytes, offset, handle))                  \
    DEFINE(prefix##MemSetAccess,                                                                     \
           (void *address, size_t bytes, const access_type *access, size_t count),                   \
           check_place(device, (int)count, access->location_type, access->device)                    \
               ?: set_access(device, address, bytes, access->flags))                                 \
    DEFINE(prefix##MemUnmap, (void *address, size_t bytes), unmap(address, bytes))

ENTRY_POINTS(CUDA, cu, aw_cu_pages, aw_cu_access)
ENTRY_POINTS(HIP, hip, aw_hip_pages, aw_hip_access)
HIP(hipMemGetInfo, (size_t * free, size_t *total), memory_info(device, free, total))
HIP(hipEventCreateWithFlags, (void **event, unsigned flags),
    flags > 7 ? SIM_INVALID_VALUE : sim_event_create(device, event))
