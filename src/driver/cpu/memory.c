/* The CPU's virtual memory. Its pages come into being where they are mapped, and so have no handle
 * and no aliases: pages that could be mapped twice would be shared with the child of a fork. */
#include "driver/memory.h"

#include "base/os_memory.h"

static aw_status granularity(void *context, size_t *bytes) {
    (void)context;
    *bytes = AW_OS_HUGE_PAGE;
    return AW_OK;
}

static aw_status reserve(void *context, size_t bytes, size_t alignment, void **address) {
    (void)context;
    return aw_os_reserve(bytes, alignment, address);
}

static aw_status unreserve(void *context, void *address, size_t bytes) {
    (void)context;
    return aw_os_unreserve(address, bytes);
}

static aw_status pages_create(void *context, size_t bytes, void **pages) {
    (void)context, (void)bytes;
    *pages = NULL;
    return AW_OK;
}

static aw_status pages_destroy(void *context, void *pages) {
    (void)context, (void)pages;
    return AW_OK;
}

static aw_status map(void *context, void *address, size_t bytes, void *pages) {
    (void)context, (void)pages;
    return aw_os_commit(address, bytes);
}

static aw_status unmap(void *context, void *address, size_t bytes) {
    (void)context;
    return aw_os_decommit(address, bytes);
}

const aw_memory_driver aw_cpu_memory = {
    .granularity = granularity,
    .reserve = reserve,
    .unreserve = unreserve,
    .pages_create = pages_create,
    .pages_destroy = pages_destroy,
    .map = map,
    .unmap = unmap,
};
