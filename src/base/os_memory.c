#include "base/os_memory.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

static aw_status failed(const char *call, size_t bytes) {
    return AW_FAIL(AW_OUT_OF_MEMORY, "%s failed for %zu bytes: %s", call, bytes, strerror(errno));
}

aw_status aw_os_reserve(size_t bytes, size_t alignment, void **address) {
    char *start = mmap(NULL, bytes + alignment, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED)
        return failed("mmap", bytes);
    size_t lead = (alignment - (uintptr_t)start % alignment) % alignment;
    if (lead)
        munmap(start, lead);
    munmap(start + lead + bytes, alignment - lead);
    *address = start + lead;
    return AW_OK;
}

aw_status aw_os_unreserve(void *address, size_t bytes) {
    return munmap(address, bytes) ? failed("munmap", bytes) : AW_OK;
}

aw_status aw_os_commit(void *address, size_t bytes) {
    if (mprotect(address, bytes, PROT_READ | PROT_WRITE))
        return failed("mprotect", bytes);
    madvise(address, bytes, MADV_HUGEPAGE); /* only a hint */
    return AW_OK;
}

aw_status aw_os_decommit(void *address, size_t bytes) {
    void *fresh = mmap(address, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0);
    return fresh == MAP_FAILED ? failed("mmap", bytes) : AW_OK;
}
