/* The kernel of the runtime's tests: out[i] = in[i] + amount + ADDED, where ADDED tells one module
 * from another. It may dawdle first, so that a real GPU shows up a missing wait. */
#ifndef AW_TESTS_RUNTIME_ADD_H
#define AW_TESTS_RUNTIME_ADD_H

#include <anywave/kernel.h>

typedef struct add_arguments {
    uint32_t *out;
    const uint32_t *in;
    uint32_t count, amount, dawdle;
} add_arguments;

#define ADD_TEXT(value) #value

/* The simulator, whose dialect defines threadIdx as a macro, runs one kernel at a time. */
/* clang-format off */
#define ADD_SOURCE(added)                                                                          \
    "struct arguments { unsigned *out; const unsigned *in; unsigned count, amount, dawdle; };\n"   \
    "extern \"C\" __global__ void add(arguments a) {\n"                                            \
    "#if __CUDA_ARCH__ >= 900 && !defined(threadIdx)\n"                                            \
    "    asm volatile(\"griddepcontrol.launch_dependents; griddepcontrol.wait;\" ::: "             \
    "\"memory\");\n"                                                                               \
    "#endif\n"                                                                                     \
    "    for (volatile unsigned i = 0; i < a.dawdle; i = i + 1) {}\n"                              \
    "    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;\n"                                    \
    "    if (i < a.count)\n"                                                                       \
    "        a.out[i] = a.in[i] + a.amount + " ADD_TEXT(added) ";\n"                               \
    "}\n"
/* clang-format on */

static inline void add_block(const add_arguments *a, const aw_cpu_block *block, uint32_t added) {
    uint32_t first = block->index[0] * block->threads;
    for (uint32_t i = first; i < first + block->threads && i < a->count; i++)
        a->out[i] = a->in[i] + a->amount + added;
}

#endif
