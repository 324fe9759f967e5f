/* One piece of work for a stream, in the form that is either run or recorded in a graph. */
#ifndef AW_RUNTIME_WORK_H
#define AW_RUNTIME_WORK_H

#include "driver/graph.h"
#include "runtime/device.h"

#include <anywave/kernel.h>

/* Arguments are one struct, of at most this size, aligned to at most this. */
enum { AW_ARGUMENT_BYTES = 4096, AW_ARGUMENT_ALIGNMENT = 64, AW_MOST_PARAMETERS = 64 };

/* A call into a vendor's library, which queues work on stream->native. */
typedef aw_status (*aw_call_fn)(aw_stream *stream, const void *arguments);

typedef enum aw_work_kind {
    AW_WORK_LAUNCH, /* `function` on a GPU */
    AW_WORK_TASKS,  /* `task` on the CPU */
    AW_WORK_BLOCKS, /* `cpu_kernel` */
    AW_WORK_CALL,
    AW_WORK_COPY, /* the arguments are an aw_transfer */
    AW_WORK_FILL, /* and here too */
} aw_work_kind;

typedef struct aw_transfer {
    void *to;
    const void *from;
    size_t bytes;
    uint8_t byte;
} aw_transfer;

/* A field of the arguments that is made from an address. */
typedef struct aw_hole {
    size_t field;           /* offset in the arguments */
    const char *buffer;     /* as the caller gave it; may be NULL */
    int64_t offset;         /* from `buffer`, and perhaps outside it */
    int64_t shift;          /* how far a graph has since moved the buffer */
    aw_tensor_map_desc map; /* with a rank, the field is a tensor map instead of a pointer */
} aw_hole;

typedef struct aw_work {
    aw_work_kind kind;
    void *function;
    aw_task_fn task;
    aw_cpu_kernel cpu_kernel;
    aw_call_fn call;
    aw_launch_shape shape; /* of a launch, or of blocks */
    int64_t tasks;

    void *arguments;
    size_t argument_bytes;
    const size_t *parameter_offsets; /* with none, the function takes the struct whole */
    int parameter_count;

    /* Where the addresses are. NULL means unknown: any aligned word may then be one. */
    const aw_hole *holes;
    int hole_count;
} aw_work;

/* Where the hole's buffer is now. */
static inline const char *aw_hole_buffer(const aw_hole *hole) {
    return (const char *)((uintptr_t)hole->buffer + (uintptr_t)hole->shift);
}

aw_status aw_hole_fill(const aw_hole *hole, const aw_device *device, void *arguments);

/* Hands it to the driver, whether or not a capture of ours is open. */
aw_status aw_work_run(const aw_work *work, aw_stream *stream);

/* A launch, copy or fill as a vendor's graph takes it. The node points into `parameters`. */
aw_native_node aw_work_as_native(const aw_work *work, void *parameters[AW_MOST_PARAMETERS]);

/* Whether the two differ at most in their arguments and shapes. */
bool aw_work_matches(const aw_work *a, const aw_work *b);

#endif
