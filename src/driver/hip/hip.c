/* AMD GPUs, through the HIP runtime of ROCm 6 or 7. */
#include "base/memory.h"
#include "base/os.h"
#include "driver/graph.h"
#include "driver/hip/api.h"
#include "driver/memory.h"

#include <stdio.h>

static aw_status count(int32_t *devices) {
    int found = 0;
    AW_TRY(aw_hip_init());
    if (AW_HIP_CALL(hipGetDeviceCount, &found) != AW_OK)
        return AW_FAIL(AW_NO_DEVICE, "%s was loaded, but %s", aw_hip_library.file, aw_last_error());
    if (!found)
        return AW_FAIL(AW_NO_DEVICE, "%s was loaded, but sees no GPU", aw_hip_library.file);
    *devices = found < AW_MOST_DEVICES ? found : AW_MOST_DEVICES;
    return AW_OK;
}

static aw_status current(int32_t *ordinal) {
    return AW_HIP_CALL(hipGetDevice, ordinal);
}

#define ATTRIBUTE(device, name, value)                                                             \
    AW_HIP_CALL(hipDeviceGetAttribute, value, aw_hipDeviceAttribute##name, device)

/* The bandwidth stays unknown: HIP gives a memory clock, but not the transfers in one tick. */
static aw_status describe(int32_t ordinal, aw_device_info *info) {
    aw_hip_properties properties;
    int shared = 0, cache = 0, grid[3] = {0};
    AW_TRY(AW_HIP_CALL(hipGetDevicePropertiesR0600, &properties, ordinal));
    AW_TRY(ATTRIBUTE(ordinal, MultiprocessorCount, &info->processors));
    AW_TRY(ATTRIBUTE(ordinal, WarpSize, &info->wave_size));
    AW_TRY(ATTRIBUTE(ordinal, MaxThreadsPerBlock, &info->max_threads));
    AW_TRY(ATTRIBUTE(ordinal, ClockRate, &info->clock_khz));
    AW_TRY(ATTRIBUTE(ordinal, MaxSharedMemoryPerBlock, &shared));
    AW_TRY(ATTRIBUTE(ordinal, L2CacheSize, &cache));
    AW_TRY(ATTRIBUTE(ordinal, MaxGridDimX, &grid[0]));
    AW_TRY(ATTRIBUTE(ordinal, MaxGridDimY, &grid[1]));
    AW_TRY(ATTRIBUTE(ordinal, MaxGridDimZ, &grid[2]));
    snprintf(info->name, sizeof info->name, "%.*s", (int)sizeof info->name - 1, properties.name);
    snprintf(info->target, sizeof info->target, "%.*s", (int)sizeof info->target - 1,
             properties.target);
    info->memory_bytes = (int64_t)properties.memory_bytes;
    info->shared_bytes = shared;
    info->cache_bytes = cache;
    for (int axis = 0; axis < 3; axis++)
        info->max_grid[axis] = grid[axis];
    /* The hardware counts threads, in 32 bits. This many blocks fit whatever their size. */
    int64_t most_blocks = UINT32_MAX / (uint32_t)info->max_threads;
    if (info->max_grid[0] > most_blocks)
        info->max_grid[0] = most_blocks;
    return AW_OK;
}

static aw_status start(int32_t ordinal, void **context) {
    static aw_mutex lock = AW_MUTEX_INIT;
    static aw_hip_context contexts[AW_MOST_DEVICES];
    AW_TRY(aw_hip_init());
    aw_lock(&lock);
    if (contexts[ordinal].device != ordinal)
        contexts[ordinal].device = ordinal;
    aw_unlock(&lock);
    *context = &contexts[ordinal];
    return AW_OK;
}

static aw_status allocate(void *context, size_t bytes, void **memory) {
    aw_status status = AW_HIP_IN(context, AW_CALL_MANAGES, hipMalloc, memory, bytes);
    return status == AW_OK ? AW_OK : AW_FAIL(status, "%s, for %zu bytes", aw_last_error(), bytes);
}

static aw_status release(void *context, void *memory) {
    return AW_HIP_IN(context, AW_CALL_RELEASES, hipFree, memory);
}

static aw_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
    return AW_HIP_IN(context, AW_CALL_QUEUES, hipMemcpyAsync, to, from, bytes, aw_hipMemcpyDefault,
                     stream);
}

static aw_status fill(void *context, void *stream, void *to, uint8_t byte, size_t bytes) {
    return AW_HIP_IN(context, AW_CALL_QUEUES, hipMemsetAsync, to, byte, bytes, stream);
}

static aw_status stream_create(void *context, void **stream) {
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipStreamCreateWithFlags, stream,
                     aw_hipStreamNonBlocking);
}

static aw_status stream_destroy(void *context, void *stream) {
    return AW_HIP_IN(context, AW_CALL_RELEASES, hipStreamDestroy, stream);
}

static aw_status stream_synchronize(void *context, void *stream) {
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipStreamSynchronize, stream);
}

static aw_status stream_wait(void *context, void *stream, void *event) {
    return AW_HIP_IN(context, AW_CALL_QUEUES, hipStreamWaitEvent, stream, event, 0);
}

static aw_status stream_capturing(void *context, void *stream, bool *capturing) {
    int state = 0;
    /* The default stream cannot be captured, and asking it fails while another stream is. */
    if (stream)
        AW_TRY(AW_HIP_IN(context, AW_CALL_QUEUES, hipStreamIsCapturing, stream, &state));
    *capturing = state != 0;
    return AW_OK;
}

static aw_status event_create(void *context, void **event) {
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipEventCreate, event);
}

static aw_status event_destroy(void *context, void *event) {
    return AW_HIP_IN(context, AW_CALL_RELEASES, hipEventDestroy, event);
}

static aw_status event_record(void *context, void *event, void *stream) {
    return AW_HIP_IN(context, AW_CALL_QUEUES, hipEventRecord, event, stream);
}

static aw_status event_synchronize(void *context, void *event) {
    return AW_HIP_IN(context, AW_CALL_MANAGES, hipEventSynchronize, event);
}

static aw_status event_done(void *context, void *event, bool *done) {
    aw_hip_scope scope;
    int result = aw_hip_enter(&scope, context, AW_CALL_MANAGES) ? aw_hip.hipEventQuery(event) : 0;
    AW_TRY(aw_hip_leave(&scope, result == aw_hipErrorNotReady ? 0 : result, "hipEventQuery"));
    *done = !result;
    return AW_OK;
}

static aw_status event_elapsed(void *context, void *first, void *last, double *milliseconds) {
    float elapsed = 0;
    AW_TRY(AW_HIP_IN(context, AW_CALL_MANAGES, hipEventElapsedTime, &elapsed, first, last));
    *milliseconds = elapsed;
    return AW_OK;
}

/* HIP may go on reading the code after it has loaded it, so a module keeps a copy. */
typedef struct loaded_module {
    void *handle;
    void *code;
} loaded_module;

static void free_module(loaded_module *module) {
    aw_host_free(module->code);
    aw_host_free(module);
}

static aw_status module_load(void *context, const void *code, size_t bytes, void **module) {
    loaded_module *fresh = aw_host_new(sizeof *fresh);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    fresh->code = aw_host_copy(code, bytes);
    aw_status status = AW_OUT_OF_MEMORY;
    if (fresh->code)
        status =
            AW_HIP_IN(context, AW_CALL_MANAGES, hipModuleLoadData, &fresh->handle, fresh->code);
    if (status == AW_OK)
        *module = fresh;
    else
        free_module(fresh);
    return status;
}

static aw_status module_unload(void *context, void *module) {
    loaded_module *loaded = module;
    AW_TRY(AW_HIP_IN(context, AW_CALL_RELEASES, hipDeviceSynchronize, ));
    AW_TRY(AW_HIP_IN(context, AW_CALL_RELEASES, hipModuleUnload, loaded->handle));
    free_module(loaded);
    return AW_OK;
}

static aw_status module_function(void *context, void *module, const char *name, void **function) {
    const loaded_module *loaded = module;
    aw_status status =
        AW_HIP_IN(context, AW_CALL_MANAGES, hipModuleGetFunction, function, loaded->handle, name);
    return status == AW_OK ? AW_OK
                           : AW_FAIL(status, "%s, for the kernel %s", aw_last_error(), name);
}

static aw_status launch(void *context, void *stream, void *function, const aw_launch_shape *shape,
                        void **parameters) {
    aw_status status = AW_OK;
    /* HIP checks this too, but not during a capture. */
    if ((uint64_t)shape->grid[0] * shape->threads > UINT32_MAX)
        status = AW_FAIL(AW_INVALID, "an AMD GPU runs fewer than 2^32 threads along x");
    else
        status = AW_HIP_IN(context, AW_CALL_QUEUES, hipModuleLaunchKernel, function, shape->grid[0],
                           shape->grid[1], shape->grid[2], shape->threads, 1, 1,
                           shape->shared_bytes, stream, parameters, NULL);
    return status == AW_OK ? AW_OK : aw_launch_failure(status, shape);
}

const aw_driver aw_hip_driver = {
    .compiler = &aw_hiprtc,
    .memory = &aw_hip_memory,
    .graphs = &aw_hip_graphs,
    .count = count,
    .current = current,
    .describe = describe,
    .start = start,
    .allocate = allocate,
    .release = release,
    .copy = copy,
    .fill = fill,
    .stream_create = stream_create,
    .stream_destroy = stream_destroy,
    .stream_synchronize = stream_synchronize,
    .stream_wait = stream_wait,
    .stream_capturing = stream_capturing,
    .event_create = event_create,
    .event_destroy = event_destroy,
    .event_record = event_record,
    .event_synchronize = event_synchronize,
    .event_done = event_done,
    .event_elapsed = event_elapsed,
    .module_load = module_load,
    .module_unload = module_unload,
    .module_function = module_function,
    .launch = launch,
};
