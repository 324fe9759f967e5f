#include "engine/fiber.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { STACK_BYTES = 256 << 10, GUARD_BYTES = 4096, SAVED_REGISTERS = 6, CACHE_LINE = 64 };

__asm__(".pushsection .text\n"
        ".globl sim_fiber_switch\n"
        ".type sim_fiber_switch, @function\n"
        "sim_fiber_switch:\n"
        "    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "    mov %rsp, (%rdi)\n"
        "    mov (%rsi), %rsp\n"
        "    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "    ret\n"
        ".popsection\n");

static char *new_stack(void) {
    static unsigned made;
    char *base = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (base == MAP_FAILED || mprotect(base, GUARD_BYTES, PROT_NONE) != 0) {
        perror("simulator: a fiber's stack");
        abort();
    }
    /* Staggered, or the tops of all the stacks would compete for the same sets of the cache. */
    return base + STACK_BYTES - (size_t)(made++ % 64) * 17 * CACHE_LINE;
}

void sim_fiber_reset(sim_fiber *fiber, void (*entry)(void)) {
    if (!fiber->stack)
        fiber->stack = new_stack();
    /* What the switch pops, and then a null return address that ends a stack trace. */
    void *frame[SAVED_REGISTERS + 2] = {[SAVED_REGISTERS] = (void *)entry};
    fiber->stack_pointer = memcpy(fiber->stack - sizeof frame, frame, sizeof frame);
}
