/* The contract between the runtime and a back end. Only src/driver/ calls a vendor's API.
 *
 * Any function may be called from any thread, and several at once. Each returns a status with its
 * message set, and leaves the thread's current device and context as it found them. Handles are the
 * driver's own; a stream handle is the vendor's, and NULL is the vendor's default stream.
 */
#ifndef AW_DRIVER_DRIVER_H
#define AW_DRIVER_DRIVER_H

#include "base/status.h"

#include <anywave/device.h>

typedef struct aw_launch_shape {
    uint32_t grid[3];      /* blocks */
    uint32_t threads;      /* in a block, along x */
    uint32_t shared_bytes; /* dynamic */
    /* A hint: the kernel calls wait_for_previous_kernel() before it touches memory, so it may start
     * while its predecessor in the stream is still running. */
    bool early_start;
} aw_launch_shape;

/* The CPU's kind of kernel. Tasks run in any order on any thread. `scratch` is that thread's own,
 * aligned to 64 bytes, with undefined contents. */
typedef void (*aw_task_fn)(const void *arguments, int64_t task, void *scratch);

enum { AW_CPU_SCRATCH_BYTES = 4 << 20 };

/* Bytes from aw_host_new, for the receiver to free. */
typedef struct aw_blob {
    void *bytes;
    size_t size;
} aw_blob;

/* A tensor and the tile that one bulk copy cuts from it, on NVIDIA GPUs. */
typedef struct aw_tensor_map_desc {
    uint32_t element_bytes, rank;
    uint32_t swizzle_bytes; /* 0, 32, 64 or 128 */
    uint32_t box[5];        /* elements of one copy; axis 0 is contiguous */
    uint32_t steps[5];      /* the copy takes every so many of those elements; 0 means 1 */
    uint64_t shape[5];
    uint64_t strides[5]; /* bytes; the first is unused */
} aw_tensor_map_desc;

enum { AW_TENSOR_MAP_BYTES = 128 };

typedef struct aw_compiler {
    /* Loads the compiler. The text, such as "nvrtc 13.0", changes whenever its output may, so a
     * change to the options that a driver passes must show in it. */
    aw_status (*version)(const char **text);

    /* Source with no includes, to a code object for `target`. Needs no device. */
    aw_status (*compile)(const char *source, const char *name, const char *target, aw_blob *code);
} aw_compiler;

/* Abilities that a back end may lack. Each has a contract of its own, beside this file. */
typedef struct aw_memory_driver aw_memory_driver;
typedef struct aw_graph_driver aw_graph_driver;

typedef struct aw_driver {
    const aw_compiler *compiler;    /* NULL on the CPU */
    const aw_memory_driver *memory; /* virtual memory, or NULL */
    const aw_graph_driver *graphs;  /* the vendor's own graphs, or NULL */

    /* Loads the vendor's library. With no device it fails, and says what it tried. */
    aw_status (*count)(int32_t *count);

    /* GPUs only, after `count`. The device that the host has made current on this thread, or 0. */
    aw_status (*current)(int32_t *ordinal);

    /* Fills everything after `id`, without starting the device. */
    aw_status (*describe)(int32_t ordinal, aw_device_info *info);

    /* Starts the device, and is never undone. Called again, it gives the same context. */
    aw_status (*start)(int32_t ordinal, void **context);

    aw_status (*allocate)(void *context, size_t bytes, void **memory); /* aligned to 256 */
    aw_status (*release)(void *context, void *memory);                 /* after work that uses it */
    aw_status (*copy)(void *context, void *stream, void *to, const void *from, size_t bytes);
    aw_status (*fill)(void *context, void *stream, void *to, uint8_t byte, size_t bytes);

    aw_status (*stream_create)(void *context, void **stream);
    aw_status (*stream_destroy)(void *context, void *stream);
    aw_status (*stream_synchronize)(void *context, void *stream);
    aw_status (*stream_wait)(void *context, void *stream, void *event);
    aw_status (*stream_capturing)(void *context, void *stream, bool *capturing);

    aw_status (*event_create)(void *context, void **event);
    aw_status (*event_destroy)(void *context, void *event);
    aw_status (*event_record)(void *context, void *event, void *stream);
    aw_status (*event_synchronize)(void *context, void *event);
    aw_status (*event_done)(void *context, void *event, bool *done);
    aw_status (*event_elapsed)(void *context, void *start, void *end, double *milliseconds);

    /* GPUs only. `code` may be freed once loaded. A function lasts as long as its module, and may
     * be launched with all the shared memory that the device allows. `parameters` points at each
     * argument, and is copied before the launch returns. Unloading waits for the device, which
     * breaks a capture that the host has open. */
    aw_status (*module_load)(void *context, const void *code, size_t bytes, void **module);
    aw_status (*module_unload)(void *context, void *module);
    aw_status (*module_function)(void *context, void *module, const char *name, void **function);
    aw_status (*launch)(void *context, void *stream, void *function, const aw_launch_shape *shape,
                        void **parameters);

    /* CUDA only. `map` is aligned to 64 bytes. */
    aw_status (*tensor_map)(void *context, const aw_tensor_map_desc *desc, const void *address,
                            void *map);

    /* The CPU only. Returns when every task has run. */
    aw_status (*run_tasks)(void *context, aw_task_fn task, const void *arguments, int64_t count);
} aw_driver;

/* NULL past the last back end. */
const aw_driver *aw_driver_of(aw_backend backend);

#endif
