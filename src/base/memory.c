#include "base/memory.h"

#include "base/status.h"

#include <stdlib.h>
#include <string.h>

static void *reported(void *memory, size_t bytes) {
    if (!memory)
        aw_set_error("out of host memory: could not allocate %zu bytes", bytes);
    return memory;
}

void *aw_host_new(size_t bytes) {
    return reported(calloc(1, bytes ? bytes : 1), bytes);
}

void *aw_host_aligned(size_t bytes, size_t alignment) {
    void *memory = NULL;
    return reported(posix_memalign(&memory, alignment, bytes ? bytes : 1) ? NULL : memory, bytes);
}

void *aw_host_resize(void *memory, size_t bytes) {
    return reported(realloc(memory, bytes ? bytes : 1), bytes);
}

void *aw_host_copy(const void *from, size_t bytes) {
    void *copy = aw_host_resize(NULL, bytes);
    return copy ? memcpy(copy, from, bytes) : NULL;
}

void aw_host_free(void *memory) {
    free(memory);
}
