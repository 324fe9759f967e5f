/* The kernel registry: a program's or a library's own kernels, on any device.
 *
 *     static const aw_kernel_desc kernels[] = {
 *         AW_KERNEL("scale", scale_arguments, .cpu = scale_on_cpu),
 *     };
 *     AW_MODULE(scaling, kernels, .source = scale_source)
 *
 * Registering only notes the names. A module is compiled and loaded on a device when one of its
 * kernels is first used there.
 */
#ifndef ANYWAVE_KERNEL_H
#define ANYWAVE_KERNEL_H

#include <anywave/device.h>

typedef struct aw_module aw_module;
typedef struct aw_kernel aw_kernel;

typedef struct aw_launch_desc {
    size_t size;
    uint32_t grid[3];      /* blocks; with none along x nothing runs, and elsewhere 0 means 1 */
    uint32_t threads;      /* in a block, along x; 0 means 1 */
    uint32_t shared_bytes; /* dynamic */
    /* The kernel may start before its predecessor ends, where the GPU can do that (sm_90 and
     * later). It must then run griddepcontrol.wait before it touches memory. */
    bool early_start;
} aw_launch_desc;

/* One block of a launch on the CPU. */
typedef struct aw_cpu_block {
    size_t size;
    uint32_t index[3];
    uint32_t grid[3];
    uint32_t threads;
    void *shared; /* shared_bytes with undefined contents, aligned to 64 */
} aw_cpu_block;

/* Does the work of all of a block's threads. Blocks run in any order, several at once. */
typedef void (*aw_cpu_kernel)(const void *arguments, const aw_cpu_block *block);

typedef struct aw_kernel_desc {
    size_t size;
    const char *name;      /* one name space serves the whole process */
    size_t argument_bytes; /* of the struct that holds all of the arguments; at most 4096 */
    aw_cpu_kernel cpu;
    const char *entry; /* the GPU function's extern "C" name; NULL means `name` */
    /* The GPU function takes the struct by value; or, with these, each member as a parameter. */
    const size_t *parameter_offsets;
    int32_t parameter_count;
} aw_kernel_desc;

/* A module's kernels, compiled ahead. */
typedef struct aw_code_desc {
    size_t size;
    /* "sm_80" or "sm_90a" for a cubin, "compute_80" for PTX, "gfx90a" or "gfx90a:xnack-" for an AMD
     * code object; "cuda" for a fat binary and "hip" for a bundle, from which the driver picks. */
    const char *target;
    const void *data;
    size_t bytes;
} aw_code_desc;

typedef struct aw_module_desc {
    size_t size;
    const char *name; /* for messages */
    const aw_kernel_desc *kernels;
    int32_t kernel_count;
    /* CUDA and HIP's common dialect, with no includes, for devices that no code object suits.
     * AW_WAVE_SIZE is defined. */
    const char *source;
    const aw_code_desc *code;
    int32_t code_count;
} aw_module_desc;

/* Calls no driver, so it is safe in a constructor. The source, the code objects' data and the CPU
 * functions must last until the module is unregistered; the rest is copied. Where several modules
 * give one name, the earliest that is still registered has it. */
AW_API aw_status aw_module_register(const aw_module_desc *desc, aw_module **module);

/* Calls no driver either. Waits for CPU kernels that are running. Queued GPU work and graphs go on
 * using the module, and its CPU functions if a graph has them. */
AW_API aw_status aw_module_unregister(aw_module *module);

/* The handle stands for the name, and lasts as long as the process. While no module gives that
 * name, launches fail with AW_NOT_FOUND. */
AW_API aw_status aw_kernel_find(const char *name, aw_kernel **kernel);

/* Compiles and loads now what the first launch on the device otherwise would. A module with no code
 * for the device gives AW_UNSUPPORTED. */
AW_API aw_status aw_kernel_prepare(aw_kernel *kernel, aw_device *device);

/* The arguments are copied before these return. */
AW_API aw_status aw_kernel_launch(aw_kernel *kernel, aw_stream *stream,
                                  const aw_launch_desc *launch, const void *arguments,
                                  size_t argument_bytes);
AW_API aw_status aw_launch(const char *name, aw_stream *stream, const aw_launch_desc *launch,
                           const void *arguments, size_t argument_bytes);

/* The library's own kernels count too, from their first use. */
typedef struct aw_registry_info {
    size_t size;
    int64_t modules;
    int64_t kernels;
    int64_t loaded; /* modules that are on a GPU now, counted for each device */
    int64_t loads;  /* the same, since the process began */
} aw_registry_info;

/* The caller sets info->size. */
AW_API aw_status aw_registry_describe(aw_registry_info *info);

/* An aw_kernel_desc whose arguments are a struct of that type. Further fields may follow. */
#define AW_KERNEL(kernel_name, type, ...)                                                          \
    {                                                                                              \
        .size = sizeof(aw_kernel_desc), .name = (kernel_name), .argument_bytes = sizeof(type),     \
        __VA_ARGS__                                                                                \
    }

/* At file scope: registers a module, whose kernels are the array `list`, for as long as the program
 * or library is loaded. Further fields of aw_module_desc may follow. The priority puts this before
 * ordinary constructors and after ordinary destructors, so those may launch the kernels. */
#define AW_MODULE(id, list, ...)                                                                   \
    static aw_module *aw_module_of_##id;                                                           \
    __attribute__((constructor(101))) static void aw_register_##id(void) {                         \
        const aw_module_desc aw_desc = {.size = sizeof(aw_module_desc),                            \
                                        .name = #id,                                               \
                                        .kernels = (list),                                         \
                                        .kernel_count = sizeof(list) / sizeof((list)[0]),          \
                                        __VA_ARGS__};                                              \
        aw_module_register(&aw_desc, &aw_module_of_##id);                                          \
    }                                                                                              \
    __attribute__((destructor(101))) static void aw_unregister_##id(void) {                        \
        aw_module_unregister(aw_module_of_##id);                                                   \
    }

#endif
