/* The smallest useful kernel, for every device: it stores a number. The raw driver and the registry
 * load the same PTX. */
#ifndef BENCH_KERNEL_H
#define BENCH_KERNEL_H

#include <anywave/kernel.h>

typedef struct store_arguments {
    uint32_t *to;
    uint32_t value;
} store_arguments;

static const char store_ptx[] = ".version 7.0\n"
                                ".target sm_70\n"
                                ".address_size 64\n"
                                ".visible .entry store(.param .align 8 .b8 arguments[16]) {\n"
                                "    .reg .b64 to;\n"
                                "    .reg .b32 value;\n"
                                "    ld.param.u64 to, [arguments];\n"
                                "    ld.param.u32 value, [arguments+8];\n"
                                "    st.u32 [to], value;\n"
                                "    ret;\n"
                                "}\n";

static const char store_source[] =
    "struct arguments { unsigned *to; unsigned value; };\n"
    "extern \"C\" __global__ void store(arguments a) { *a.to = a.value; }\n";

static const aw_code_desc store_code = {sizeof store_code, "compute_70", store_ptx,
                                        sizeof store_ptx};

static inline void store_on_cpu(const void *arguments, const aw_cpu_block *block) {
    const store_arguments *given = arguments;
    (void)block;
    *given->to = given->value;
}

static const aw_launch_desc one_thread = {sizeof one_thread, .grid = {1}};

#define STORE_MODULE(name)                                                                         \
    static const aw_kernel_desc kernels[] = {                                                      \
        AW_KERNEL(name, store_arguments, .cpu = store_on_cpu, .entry = "store")};                  \
    AW_MODULE(storing, kernels, .source = store_source, .code = &store_code, .code_count = 1)

/* bench_registry makes copies of library.c's library, with the digits of this name changed. */
#define LIBRARY_KERNEL "library_kernel_000"

#endif
