/* Launching registered kernels. */
#include "base/os_image.h"
#include "base/os_library.h"
#include "runtime/graph/capture.h"
#include "runtime/registry/image.h"
#include "runtime/registry/registry.h"

/* In a graph, the driver might not look at the shape until it is too late to refuse. */
static aw_status check_shape(const aw_launch_shape *shape, const aw_device_info *device) {
    bool cpu = device->backend == AW_CPU;
    int64_t shared_bytes = cpu ? AW_CPU_SCRATCH_BYTES : device->shared_bytes;
    if (shape->shared_bytes > shared_bytes)
        return AW_FAIL(AW_INVALID, "shared_bytes is %u, but a block on %s has at most %lld",
                       shape->shared_bytes, device->id, (long long)shared_bytes);
    if (!cpu && shape->threads > (uint32_t)device->max_threads)
        return AW_FAIL(AW_INVALID, "threads is %u, but a block on %s has at most %d",
                       shape->threads, device->id, device->max_threads);
    for (int axis = 0; axis < 3; axis++) {
        int64_t most = !cpu ? device->max_grid[axis] : axis ? UINT16_MAX : INT32_MAX;
        if (shape->grid[axis] > most)
            return AW_FAIL(AW_INVALID, "grid[%d] is %u, but on %s the most is %lld", axis,
                           shape->grid[axis], device->id, (long long)most);
    }
    return AW_OK;
}

static aw_status read_shape(const aw_launch_desc *launch, const aw_device_info *device,
                            aw_launch_shape *shape) {
    aw_launch_desc ours;
    AW_TRY(aw_desc_read(&ours, sizeof ours, launch, "launch"));
    *shape = (aw_launch_shape){
        .grid = {ours.grid[0], ours.grid[1] ? ours.grid[1] : 1, ours.grid[2] ? ours.grid[2] : 1},
        .threads = ours.threads ? ours.threads : 1,
        .shared_bytes = ours.shared_bytes,
        .early_start = ours.early_start};
    return check_shape(shape, device);
}

static aw_status check_cpu_function(const aw_entry *entry) {
    if (!entry->desc.cpu)
        return AW_FAIL(AW_UNSUPPORTED, "the module %s has no CPU function for %s",
                       entry->module->name, entry->desc.name);
    return AW_OK;
}

/* A graph calls the function long after this, so it keeps the function's library open. If that was
 * closed just now, the module has been withdrawn and cannot be entered. */
static aw_status launch_on_cpu(const aw_entry *entry, aw_stream *stream, aw_work *work) {
    AW_TRY(check_cpu_function(entry));
    work->kind = AW_WORK_BLOCKS;
    work->cpu_kernel = entry->desc.cpu;
    void *library = stream->capture ? aw_os_image_hold((uintptr_t)entry->desc.cpu) : NULL;
    if (library)
        AW_TRY(aw_capture_keep(stream, library, NULL, aw_os_library_close));
    AW_TRY(aw_module_enter(entry->module));
    aw_status status = aw_stream_queue(stream, work);
    aw_module_leave(entry->module);
    return status;
}

/* Modules that have gone make way when a new one comes, so reloading a library does not pile them
 * up, and a launch of what is already loaded never waits. */
static aw_status gpu_function(const aw_entry *entry, aw_device *device, bool may_wait,
                              void **function) {
    if (may_wait && !aw_image_find(entry->module, device))
        aw_images_collect(device);
    return aw_image_function(entry, device, function);
}

static aw_status launch_on_gpu(const aw_entry *entry, aw_stream *stream, aw_work *work) {
    bool host_capturing = false;
    AW_TRY(aw_stream_host_capturing(stream, &host_capturing));
    AW_TRY(gpu_function(entry, stream->device, !host_capturing, &work->function));
    if (host_capturing)
        aw_image_find(entry->module, stream->device)->permanent = true;
    work->kind = AW_WORK_LAUNCH;
    work->parameter_offsets = entry->desc.parameter_offsets;
    work->parameter_count = entry->desc.parameter_count;
    return aw_stream_queue(stream, work);
}

static aw_status launch_entry(const aw_entry *entry, aw_stream *stream,
                              const aw_launch_desc *launch, const void *arguments, size_t bytes) {
    if (entry->module->spec)
        return AW_FAIL(AW_INVALID, "%s is the library's own; run it by a plan", entry->desc.name);
    if (bytes != entry->desc.argument_bytes || (bytes && !arguments))
        return AW_FAIL(AW_INVALID, "%s takes %zu bytes of arguments, and got %zu", entry->desc.name,
                       entry->desc.argument_bytes, arguments ? bytes : 0);
    aw_work work = {.arguments = bytes ? (void *)arguments : "", .argument_bytes = bytes};
    AW_TRY(read_shape(launch, &stream->device->info, &work.shape));
    if (!work.shape.grid[0])
        return AW_OK;
    if (stream->capture)
        AW_TRY(aw_capture_keep(stream, entry->module, aw_module_retain, aw_module_release));
    return stream->device->info.backend == AW_CPU ? launch_on_cpu(entry, stream, &work)
                                                  : launch_on_gpu(entry, stream, &work);
}

aw_status aw_kernel_launch(aw_kernel *kernel, aw_stream *stream, const aw_launch_desc *launch,
                           const void *arguments, size_t argument_bytes) {
    AW_REQUIRE(kernel);
    AW_REQUIRE(stream);
    aw_entry *entry = NULL;
    AW_TRY(aw_registry_resolve(kernel, &entry));
    aw_status status = launch_entry(entry, stream, launch, arguments, argument_bytes);
    aw_module_release(entry->module);
    return status;
}

aw_status aw_launch(const char *name, aw_stream *stream, const aw_launch_desc *launch,
                    const void *arguments, size_t argument_bytes) {
    AW_REQUIRE(name);
    AW_REQUIRE(stream);
    aw_entry *entry = NULL;
    AW_TRY(aw_registry_look_up(name, &entry));
    aw_status status = launch_entry(entry, stream, launch, arguments, argument_bytes);
    aw_module_release(entry->module);
    return status;
}

aw_status aw_kernel_prepare(aw_kernel *kernel, aw_device *device) {
    AW_REQUIRE(kernel);
    AW_REQUIRE(device);
    aw_entry *entry = NULL;
    void *function = NULL;
    AW_TRY(aw_registry_resolve(kernel, &entry));
    aw_status status = device->info.backend == AW_CPU
                           ? check_cpu_function(entry)
                           : gpu_function(entry, device, true, &function);
    aw_module_release(entry->module);
    return status;
}
