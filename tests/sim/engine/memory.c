#include "engine/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

void __asan_poison_memory_region(const void *start, size_t bytes) __attribute__((weak));
void __asan_unpoison_memory_region(const void *start, size_t bytes) __attribute__((weak));
void *__asan_region_is_poisoned(const void *start, size_t bytes) __attribute__((weak));

enum {
    GUARD_BYTES = 4096,
    GUARD = 0x7f, /* a NaN or huge, and unlike what a kernel computes from poison */
    DYNAMIC_ADDRESS = 1024,
    STATIC_ADDRESS = 256 << 10,
    MOST_STATES = 16,
};

__attribute__((used)) static _Alignas(
    GUARD_BYTES) unsigned char window[GUARD_BYTES + STATIC_ADDRESS + GUARD_BYTES];
__asm__(".globl sim_dynamic_shared\n.set sim_dynamic_shared, window + 4096\n");

static unsigned char *const dynamic = window + GUARD_BYTES;
static size_t dynamic_bytes, static_bytes;
static unsigned char *fixed;

static struct {
    const void *key;
    char *bytes;
} states[MOST_STATES];

bool sim_sanitized(void) {
    return __asan_poison_memory_region != NULL;
}

/* Not memset, which AddressSanitizer would stop at the gaps between static variables. */
static void poison_static(void) {
    for (volatile unsigned char *byte = fixed; byte < fixed + static_bytes; byte++)
        *byte = SIM_POISON;
}

void sim_memory_begin_block(const sim_grid *grid) {
    dynamic_bytes = grid->shared_bytes;
    fixed = grid->kernel->static_shared;
    static_bytes = (size_t)(grid->kernel->static_shared_end - fixed);
    if (sim_sanitized())
        __asan_unpoison_memory_region(window, 2 * (size_t)GUARD_BYTES + dynamic_bytes);
    memset(window, GUARD, GUARD_BYTES);
    memset(dynamic, SIM_POISON, dynamic_bytes);
    memset(dynamic + dynamic_bytes, GUARD, GUARD_BYTES);
    poison_static();
    if (sim_sanitized()) {
        __asan_poison_memory_region(window, GUARD_BYTES);
        __asan_poison_memory_region(dynamic + dynamic_bytes,
                                    sizeof window - GUARD_BYTES - dynamic_bytes);
    }
    for (int i = 0; i < MOST_STATES && states[i].key; i++) {
        free(states[i].bytes);
        states[i].key = NULL;
    }
}

bool sim_memory_guards_intact(void) {
    unsigned char changed = 0;
    for (size_t i = 0; i < GUARD_BYTES; i++)
        changed |= (window[i] ^ GUARD) | (dynamic[dynamic_bytes + i] ^ GUARD);
    return !changed;
}

static char *state(const void *key, size_t bytes) {
    for (int i = 0; i < MOST_STATES; i++) {
        if (!states[i].key) {
            states[i].bytes = calloc(1, bytes);
            states[i].key = key;
        }
        if (states[i].key == key && states[i].bytes)
            return states[i].bytes;
    }
    sim_fault("there is no room for a model's state");
}

void *sim_block_state(const void *key, size_t bytes) {
    return state(key, bytes);
}

void *sim_lane_state(const void *key, size_t bytes) {
    return state(key, bytes * sim_now.block_size.x) + bytes * sim_now.thread.x;
}

unsigned sim_shared_address(const void *pointer) {
    uintptr_t at = (uintptr_t)pointer;
    if (at - (uintptr_t)dynamic <= dynamic_bytes)
        return DYNAMIC_ADDRESS + (unsigned)(at - (uintptr_t)dynamic);
    if (at - (uintptr_t)fixed <= static_bytes)
        return STATIC_ADDRESS + (unsigned)(at - (uintptr_t)fixed);
    sim_fault("%p is not in shared memory; the dynamic part is %zu bytes at %p", pointer,
              dynamic_bytes, (void *)dynamic);
}

void *sim_shared_pointer(unsigned address, size_t bytes) {
    if (address >= STATIC_ADDRESS && address - STATIC_ADDRESS + bytes <= static_bytes)
        return fixed + (address - STATIC_ADDRESS);
    if (address >= DYNAMIC_ADDRESS && address - DYNAMIC_ADDRESS + bytes <= dynamic_bytes)
        return dynamic + (address - DYNAMIC_ADDRESS);
    sim_fault("%zu bytes at offset %d lie outside the %zu bytes of shared memory", bytes,
              (int)address - DYNAMIC_ADDRESS, dynamic_bytes);
}

void sim_check_access(const void *pointer, size_t bytes, size_t alignment, const char *what) {
    if ((uintptr_t)pointer % alignment)
        sim_fault("%s at %p is misaligned: it needs %zu bytes", what, pointer, alignment);
    if (sim_sanitized() && __asan_region_is_poisoned(pointer, bytes))
        sim_fault("%s of %zu bytes at %p is out of bounds", what, bytes, pointer);
}

void sim_check_shared(const void *pointer, size_t bytes, const char *what) {
    if ((uintptr_t)sim_shared_pointer(sim_shared_address(pointer), bytes) % bytes)
        sim_fault("%s at %p is misaligned: it needs %zu bytes", what, pointer, bytes);
}
