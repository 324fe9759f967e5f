#include "support/host_memory.h"

#include "base/status.h"

#include <stdatomic.h>

/* The allocation that takes this from 0 to -1 fails. */
static _Atomic int64_t successes_left = -1, blocks;

void fail_allocation(int64_t skip) {
    successes_left = skip;
}

bool allocation_failed(void) {
    return atomic_exchange(&successes_left, -1) < 0;
}

int64_t live_blocks(void) {
    return blocks;
}

/* Relaxed, or ThreadSanitizer would take each allocation for a synchronisation. */
static int64_t add(_Atomic int64_t *to, int64_t amount) {
    return atomic_fetch_add_explicit(to, amount, memory_order_relaxed);
}

static bool fails(void) {
    if (add(&successes_left, -1))
        return false;
    aw_set_error("out of host memory, as the test wanted");
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,bugprone-macro-parentheses): the linker's names */
#define WRAP(name, is_new, parameters, ...)                                                        \
    void *__real_##name parameters;                                                                \
    void *__wrap_##name parameters {                                                               \
        void *block = fails() ? NULL : __real_##name(__VA_ARGS__);                                 \
        add(&blocks, block && (is_new));                                                           \
        return block;                                                                              \
    }

WRAP(aw_host_new, true, (size_t bytes), bytes)
WRAP(aw_host_aligned, true, (size_t bytes, size_t alignment), bytes, alignment)
WRAP(aw_host_resize, !memory, (void *memory, size_t bytes), memory, bytes)
WRAP(aw_host_copy, true, (const void *from, size_t bytes), from, bytes)

void __real_aw_host_free(void *memory);
void __wrap_aw_host_free(void *memory) {
    add(&blocks, -(memory != NULL));
    __real_aw_host_free(memory);
}
/* NOLINTEND(bugprone-reserved-identifier,bugprone-macro-parentheses) */
