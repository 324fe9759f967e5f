/* NVIDIA GPUs, through the driver API. Everything lives in a device's primary context, which is the
 * one that the CUDA runtime and PyTorch use, so memory and streams pass freely between us. */
#include "base/os.h"
#include "driver/cuda/api.h"
#include "driver/graph.h"
#include "driver/memory.h"

#include <stdio.h>

static aw_status count(int32_t *devices) {
    int found = 0;
    AW_TRY(aw_cuda_init());
    AW_TRY(AW_CUDA_CALL(cuDeviceGetCount, &found));
    if (!found)
        return AW_FAIL(AW_NO_DEVICE, "%s was loaded, but sees no GPU", aw_cuda_library.file);
    *devices = found < AW_MOST_DEVICES ? found : AW_MOST_DEVICES;
    return AW_OK;
}

/* A CUdevice is its ordinal. */
static aw_status current(int32_t *ordinal) {
    void *context = NULL;
    *ordinal = 0;
    AW_TRY(AW_CUDA_CALL(cuCtxGetCurrent, &context));
    return context ? AW_CUDA_CALL(cuCtxGetDevice, ordinal) : AW_OK;
}

#define ATTRIBUTE(device, name, value)                                                             \
    AW_CUDA_CALL(cuDeviceGetAttribute, value, AW_CU_DEVICE_ATTRIBUTE_##name, device)

static aw_status describe_memory(int device, aw_device_info *info) {
    int shared = 0, cache = 0, khz = 0, bus_bits = 0;
    size_t memory = 0;
    AW_TRY(ATTRIBUTE(device, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &shared));
    AW_TRY(ATTRIBUTE(device, L2_CACHE_SIZE, &cache));
    AW_TRY(ATTRIBUTE(device, MEMORY_CLOCK_RATE, &khz));
    AW_TRY(ATTRIBUTE(device, GLOBAL_MEMORY_BUS_WIDTH, &bus_bits));
    AW_TRY(AW_CUDA_CALL(cuDeviceTotalMem_v2, &memory, device));
    info->shared_bytes = shared;
    info->cache_bytes = cache;
    info->memory_bytes = (int64_t)memory;
    info->bytes_per_second = (int64_t)khz * 1000 * 2 * bus_bits / 8; /* two transfers a clock */
    return AW_OK;
}

static aw_status describe(int32_t ordinal, aw_device_info *info) {
    int device = 0, major = 0, minor = 0, grid[3] = {0};
    AW_TRY(AW_CUDA_CALL(cuDeviceGet, &device, ordinal));
    AW_TRY(AW_CUDA_CALL(cuDeviceGetName, info->name, sizeof info->name, device));
    AW_TRY(ATTRIBUTE(device, COMPUTE_CAPABILITY_MAJOR, &major));
    AW_TRY(ATTRIBUTE(device, COMPUTE_CAPABILITY_MINOR, &minor));
    AW_TRY(ATTRIBUTE(device, MULTIPROCESSOR_COUNT, &info->processors));
    AW_TRY(ATTRIBUTE(device, WARP_SIZE, &info->wave_size));
    AW_TRY(ATTRIBUTE(device, MAX_THREADS_PER_BLOCK, &info->max_threads));
    AW_TRY(ATTRIBUTE(device, CLOCK_RATE, &info->clock_khz));
    AW_TRY(ATTRIBUTE(device, MAX_GRID_DIM_X, &grid[0]));
    AW_TRY(ATTRIBUTE(device, MAX_GRID_DIM_Y, &grid[1]));
    AW_TRY(ATTRIBUTE(device, MAX_GRID_DIM_Z, &grid[2]));
    for (int axis = 0; axis < 3; axis++)
        info->max_grid[axis] = grid[axis];
    snprintf(info->target, sizeof info->target, "sm_%d%d", major, minor);
    return describe_memory(device, info);
}

static aw_status start(int32_t ordinal, void **context) {
    static aw_mutex lock = AW_MUTEX_INIT;
    static aw_cuda_context contexts[AW_MOST_DEVICES];
    aw_cuda_context fresh = {0};
    int major = 0;
    AW_TRY(aw_cuda_init());
    AW_TRY(AW_CUDA_CALL(cuDeviceGet, &fresh.device, ordinal));
    AW_TRY(ATTRIBUTE(fresh.device, MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &fresh.shared_bytes));
    AW_TRY(ATTRIBUTE(fresh.device, COMPUTE_CAPABILITY_MAJOR, &major));
    AW_TRY(AW_CUDA_CALL(cuDevicePrimaryCtxRetain, &fresh.primary, fresh.device));
    fresh.starts_early = major >= 9;
    aw_lock(&lock);
    if (!contexts[ordinal].primary)
        contexts[ordinal] = fresh;
    aw_unlock(&lock);
    *context = &contexts[ordinal];
    return AW_OK;
}

static aw_status allocate(void *context, size_t bytes, void **memory) {
    aw_status status = AW_CUDA_IN(context, AW_CALL_MANAGES, cuMemAlloc_v2, memory, bytes);
    return status == AW_OK ? AW_OK : AW_FAIL(status, "%s, for %zu bytes", aw_last_error(), bytes);
}

static aw_status release(void *context, void *memory) {
    return AW_CUDA_IN(context, AW_CALL_RELEASES, cuMemFree_v2, memory);
}

static aw_status copy(void *context, void *stream, void *to, const void *from, size_t bytes) {
    return AW_CUDA_IN(context, AW_CALL_QUEUES, cuMemcpyAsync, to, from, bytes, stream);
}

static aw_status fill(void *context, void *stream, void *to, uint8_t byte, size_t bytes) {
    return AW_CUDA_IN(context, AW_CALL_QUEUES, cuMemsetD8Async, to, byte, bytes, stream);
}

static aw_status stream_create(void *context, void **stream) {
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuStreamCreate, stream, AW_CU_STREAM_NON_BLOCKING);
}

static aw_status stream_destroy(void *context, void *stream) {
    return AW_CUDA_IN(context, AW_CALL_RELEASES, cuStreamDestroy_v2, stream);
}

static aw_status stream_synchronize(void *context, void *stream) {
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuStreamSynchronize, stream);
}

static aw_status stream_wait(void *context, void *stream, void *event) {
    return AW_CUDA_IN(context, AW_CALL_QUEUES, cuStreamWaitEvent, stream, event, 0);
}

static aw_status stream_capturing(void *context, void *stream, bool *capturing) {
    int state = 0;
    /* The default stream cannot be captured, and asking it fails while another stream is. */
    if (stream)
        AW_TRY(AW_CUDA_IN(context, AW_CALL_QUEUES, cuStreamIsCapturing, stream, &state));
    *capturing = state != 0;
    return AW_OK;
}

static aw_status event_create(void *context, void **event) {
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuEventCreate, event, 0);
}

static aw_status event_destroy(void *context, void *event) {
    return AW_CUDA_IN(context, AW_CALL_RELEASES, cuEventDestroy_v2, event);
}

static aw_status event_record(void *context, void *event, void *stream) {
    return AW_CUDA_IN(context, AW_CALL_QUEUES, cuEventRecord, event, stream);
}

static aw_status event_synchronize(void *context, void *event) {
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuEventSynchronize, event);
}

static aw_status event_done(void *context, void *event, bool *done) {
    aw_cuda_scope scope;
    int result = aw_cuda_enter(&scope, context, AW_CALL_MANAGES) ? aw_cuda.cuEventQuery(event) : 0;
    AW_TRY(aw_cuda_leave(&scope, result == AW_CUDA_ERROR_NOT_READY ? 0 : result, "cuEventQuery"));
    *done = !result;
    return AW_OK;
}

static aw_status event_elapsed(void *context, void *first, void *last, double *milliseconds) {
    float elapsed = 0;
    AW_TRY(AW_CUDA_IN(context, AW_CALL_MANAGES, cuEventElapsedTime, &elapsed, first, last));
    *milliseconds = elapsed;
    return AW_OK;
}

static aw_status module_load(void *context, const void *code, size_t bytes, void **module) {
    (void)bytes; /* a cubin gives its own size, and PTX ends with a zero */
    return AW_CUDA_IN(context, AW_CALL_MANAGES, cuModuleLoadData, module, code);
}

static aw_status module_unload(void *context, void *module) {
    AW_TRY(AW_CUDA_IN(context, AW_CALL_RELEASES, cuCtxSynchronize, ));
    return AW_CUDA_IN(context, AW_CALL_RELEASES, cuModuleUnload, module);
}

static aw_status module_function(void *context, void *module, const char *name, void **function) {
    const aw_cuda_context *cuda = context;
    int fixed = 0;
    aw_status status =
        AW_CUDA_IN(cuda, AW_CALL_MANAGES, cuModuleGetFunction, function, module, name);
    if (status != AW_OK)
        return AW_FAIL(status, "%s, for the kernel %s", aw_last_error(), name);
    /* Shared memory beyond 48 KiB has to be asked for. */
    AW_TRY(AW_CUDA_IN(cuda, AW_CALL_MANAGES, cuFuncGetAttribute, &fixed,
                      AW_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, *function));
    return AW_CUDA_IN(cuda, AW_CALL_MANAGES, cuFuncSetAttribute, *function,
                      AW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                      cuda->shared_bytes - fixed);
}

static aw_status launch(void *context, void *stream, void *function, const aw_launch_shape *shape,
                        void **parameters) {
    const aw_cuda_context *cuda = context;
    aw_cu_launch_attribute early = {AW_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION, {1}};
    const aw_cu_launch_config config = {
        .grid = {shape->grid[0], shape->grid[1], shape->grid[2]},
        .block = {shape->threads, 1, 1},
        .shared_bytes = shape->shared_bytes,
        .stream = stream,
        .attributes = &early,
        .attribute_count = shape->early_start && cuda->starts_early,
    };
    aw_status status =
        AW_CUDA_IN(cuda, AW_CALL_QUEUES, cuLaunchKernelEx, &config, function, parameters, NULL);
    return status == AW_OK ? AW_OK : aw_launch_failure(status, shape);
}

static aw_status tensor_map(void *context, const aw_tensor_map_desc *desc, const void *address,
                            void *map) {
    uint32_t steps[AW_COUNT(desc->steps)];
    for (int axis = 0; axis < AW_COUNT(steps); axis++)
        steps[axis] = desc->steps[axis] ? desc->steps[axis] : 1;
    /* A copy only moves bits, so the size of an element is all that matters of its type. */
    int type = desc->element_bytes == 1   ? AW_CU_TENSOR_MAP_DATA_TYPE_UINT8
               : desc->element_bytes == 2 ? AW_CU_TENSOR_MAP_DATA_TYPE_UINT16
               : desc->element_bytes == 4 ? AW_CU_TENSOR_MAP_DATA_TYPE_UINT32
                                          : AW_CU_TENSOR_MAP_DATA_TYPE_UINT64;
    int swizzle = desc->swizzle_bytes == 128  ? AW_CU_TENSOR_MAP_SWIZZLE_128B
                  : desc->swizzle_bytes == 64 ? AW_CU_TENSOR_MAP_SWIZZLE_64B
                  : desc->swizzle_bytes == 32 ? AW_CU_TENSOR_MAP_SWIZZLE_32B
                                              : AW_CU_TENSOR_MAP_SWIZZLE_NONE;
    return AW_CUDA_IN(context, AW_CALL_QUEUES, cuTensorMapEncodeTiled, map, type, desc->rank,
                      address, desc->shape, desc->strides + 1, desc->box, steps,
                      AW_CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle,
                      AW_CU_TENSOR_MAP_L2_PROMOTION_L2_128B, AW_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE);
}

const aw_driver aw_cuda_driver = {
    .compiler = &aw_nvrtc,
    .memory = &aw_cuda_memory,
    .graphs = &aw_cuda_graphs,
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
    .tensor_map = tensor_map,
};
