/* Host allocation. Every allocation of the library passes through here. */
#ifndef AW_BASE_MEMORY_H
#define AW_BASE_MEMORY_H

#include <stddef.h>

/* These return NULL and set the message on failure; the caller returns AW_OUT_OF_MEMORY. */
void *aw_host_new(size_t bytes); /* zeroed */
void *aw_host_aligned(size_t bytes, size_t alignment);
void *aw_host_resize(void *memory, size_t bytes); /* the old block survives a failure */
void *aw_host_copy(const void *from, size_t bytes);

void aw_host_free(void *memory);

#endif
