/* The process's virtual memory. Addresses and sizes are multiples of AW_OS_HUGE_PAGE. */
#ifndef AW_BASE_OS_MEMORY_H
#define AW_BASE_OS_MEMORY_H

#include "base/status.h"

enum { AW_OS_HUGE_PAGE = 2 << 20 };

/* Addresses that cannot be touched yet. */
aw_status aw_os_reserve(size_t bytes, size_t alignment, void **address);
aw_status aw_os_unreserve(void *address, size_t bytes);

/* Puts memory behind reserved addresses, and takes it away. It is private across a fork. */
aw_status aw_os_commit(void *address, size_t bytes);
aw_status aw_os_decommit(void *address, size_t bytes);

#endif
