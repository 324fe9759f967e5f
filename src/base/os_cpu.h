/* What the operating system knows about the processor. */
#ifndef AW_BASE_OS_CPU_H
#define AW_BASE_OS_CPU_H

#include "base/status.h"

/* The physical cores that this process may use, given its affinity and its cgroup's quota. */
int32_t aw_os_cores(void);

/* One core's L2 cache, or 0 if unknown. */
int64_t aw_os_cache_bytes(void);

/* Whether the processor and the system have AMX for bf16. A process must also ask to use it, which
 * enlarges its signal frames. */
bool aw_os_has_amx(void);
aw_status aw_os_enable_amx(void);

int64_t aw_os_memory_bytes(void);
void aw_os_processor_name(char *name, size_t capacity);

#endif
