#include "runtime/work.h"

#include "runtime/stream.h"

#include <string.h>

aw_status aw_hole_fill(const aw_hole *hole, const aw_device *device, void *arguments) {
    char *field = (char *)arguments + hole->field;
    const void *address = hole->buffer ? aw_hole_buffer(hole) + hole->offset : NULL;
    if (hole->map.rank)
        return AW_DRIVER(device, tensor_map, &hole->map, address, field);
    memcpy(field, &address, sizeof address);
    return AW_OK;
}

static void **list_parameters(const aw_work *work, void *parameters[AW_MOST_PARAMETERS]) {
    parameters[0] = work->arguments;
    for (int i = 0; i < work->parameter_count; i++)
        parameters[i] = (char *)work->arguments + work->parameter_offsets[i];
    return parameters;
}

static void run_block(const void *context, int64_t task, void *scratch) {
    const aw_work *work = context;
    const uint32_t *grid = work->shape.grid;
    const aw_cpu_block block = {
        .size = sizeof block,
        .index = {(uint32_t)(task % grid[0]), (uint32_t)(task / grid[0] % grid[1]),
                  (uint32_t)(task / grid[0] / grid[1])},
        .grid = {grid[0], grid[1], grid[2]},
        .threads = work->shape.threads,
        .shared = scratch,
    };
    work->cpu_kernel(work->arguments, &block);
}

aw_status aw_work_run(const aw_work *work, aw_stream *stream) {
    const aw_device *device = stream->device;
    const aw_transfer *transfer = work->arguments;
    const uint32_t *grid = work->shape.grid;
    void *parameters[AW_MOST_PARAMETERS];
    switch (work->kind) {
    case AW_WORK_LAUNCH:
        return AW_DRIVER(device, launch, stream->native, work->function, &work->shape,
                         list_parameters(work, parameters));
    case AW_WORK_TASKS:
        return AW_DRIVER(device, run_tasks, work->task, work->arguments, work->tasks);
    case AW_WORK_BLOCKS:
        return AW_DRIVER(device, run_tasks, run_block, work, (int64_t)grid[0] * grid[1] * grid[2]);
    case AW_WORK_CALL:
        return work->call(stream, work->arguments);
    case AW_WORK_COPY:
        return AW_DRIVER(device, copy, stream->native, transfer->to, transfer->from,
                         transfer->bytes);
    default:
        return AW_DRIVER(device, fill, stream->native, transfer->to, transfer->byte,
                         transfer->bytes);
    }
}

aw_native_node aw_work_as_native(const aw_work *work, void *parameters[AW_MOST_PARAMETERS]) {
    if (work->kind == AW_WORK_LAUNCH)
        return (aw_native_node){work->function, work->shape, list_parameters(work, parameters)};
    const aw_transfer *transfer = work->arguments;
    return (aw_native_node){.to = transfer->to,
                            .from = transfer->from,
                            .bytes = transfer->bytes,
                            .byte = transfer->byte};
}

bool aw_work_matches(const aw_work *a, const aw_work *b) {
    return a->kind == b->kind && a->function == b->function && a->task == b->task &&
           a->cpu_kernel == b->cpu_kernel && a->call == b->call &&
           a->shape.early_start == b->shape.early_start;
}
