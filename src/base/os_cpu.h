/* What the operating system knows about the processor. */
#ifndef AW_BASE_OS_CPU_H
#define AW_BASE_OS_CPU_H

#include <stddef.h>
#include <stdint.h>

/* The physical cores that this process may use, given its affinity and its cgroup's quota. */
int32_t aw_os_cores(void);

/* One core's L2 cache, or 0 if unknown. */
int64_t aw_os_cache_bytes(void);

int64_t aw_os_memory_bytes(void);
void aw_os_processor_name(char *name, size_t capacity);

#endif
