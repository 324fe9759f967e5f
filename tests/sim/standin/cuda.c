/* Stands in for NVIDIA's driver. A device's primary context is the device itself. */
#include "driver/cuda/abi.h"
#include "standin/core.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

AW_CUDA_FUNCTIONS(SIM_DECLARE)

enum { DEEPEST_STACK = 8 };

static pid_t started_in;
static bool torn_down;
static _Thread_local sim_device *stack[DEEPEST_STACK];
static _Thread_local int depth;

static void tear_down(void) {
    torn_down = true;
}

static int usable(void) {
    return torn_down ? SIM_DEINITIALIZED : started_in == getpid() ? 0 : SIM_NOT_INITIALIZED;
}

static int numbered(int ordinal, sim_device **device) {
    SIM_TRY(usable());
    *device = sim_device_at(SIM_NVIDIA, ordinal);
    return *device ? 0 : SIM_INVALID_DEVICE;
}

int sim_cuda_current(sim_device **device) {
    SIM_TRY(usable());
    *device = depth ? stack[depth - 1] : NULL;
    if (*device)
        return 0;
    sim_refuse(0, "no context is current");
    return SIM_INVALID_CONTEXT;
}

int cuInit(unsigned flags) {
    SIM_ENTRY();
    if (flags)
        return SIM_INVALID_VALUE;
    if (!sim_device_count(SIM_NVIDIA))
        return SIM_NO_DEVICE;
    if (!started_in) {
        started_in = getpid();
        atexit(tear_down);
    }
    return usable();
}

int cuDriverGetVersion(int *version) {
    SIM_ENTRY();
    *version = 13000;
    return 0;
}

int cuGetErrorName(int error, const char **text) {
    *text = error == SIM_UNKNOWN_ERROR ? NULL : "CUDA_ERROR_SIMULATED";
    return *text ? 0 : SIM_INVALID_VALUE;
}

int cuGetErrorString(int error, const char **text) {
    *text = error == SIM_UNKNOWN_ERROR ? NULL : sim_error_text(error);
    return *text ? 0 : SIM_INVALID_VALUE;
}

int cuDeviceGetCount(int *count) {
    SIM_ENTRY();
    *count = sim_device_count(SIM_NVIDIA);
    return usable();
}

int cuDeviceGet(int *handle, int ordinal) {
    SIM_ENTRY();
    sim_device *device = NULL;
    *handle = ordinal;
    return numbered(ordinal, &device);
}

int cuDeviceGetName(char *name, int capacity, int ordinal) {
    SIM_ENTRY();
    sim_device *device = NULL;
    SIM_TRY(numbered(ordinal, &device));
    snprintf(name, (size_t)capacity, "Simulated %s", device->target);
    return 0;
}

int cuDeviceGetAttribute(int *value, int attribute, int ordinal) {
    SIM_ENTRY();
    sim_device *device = NULL;
    SIM_TRY(numbered(ordinal, &device));
    const int values[] = {
        [AW_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK] = SIM_MOST_THREADS,
        [AW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X] = INT32_MAX,
        [AW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y] = UINT16_MAX,
        [AW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z] = UINT16_MAX,
        [AW_CU_DEVICE_ATTRIBUTE_WARP_SIZE] = device->wave_size,
        [AW_CU_DEVICE_ATTRIBUTE_CLOCK_RATE] = SIM_CLOCK_KHZ,
        [AW_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT] = device->processors,
        [AW_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE] = SIM_CLOCK_KHZ,
        [AW_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH] = 5120,
        [AW_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE] = SIM_CACHE_BYTES,
        [AW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR] = device->capability / 10,
        [AW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR] = device->capability % 10,
        [AW_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN] = device->shared_bytes,
        [102] = 1, /* virtual memory */
    };
    if (attribute < 1 || attribute >= (int)(sizeof values / sizeof *values))
        return SIM_INVALID_VALUE;
    *value = values[attribute];
    return 0;
}

int cuDeviceTotalMem_v2(size_t *bytes, int ordinal) {
    SIM_ENTRY();
    sim_device *device = NULL;
    SIM_TRY(numbered(ordinal, &device));
    *bytes = device->memory_bytes;
    return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int ordinal) {
    SIM_ENTRY();
    sim_device *device = NULL;
    SIM_TRY(numbered(ordinal, &device));
    *context = device;
    return 0;
}

int cuCtxGetCurrent(void **context) {
    SIM_ENTRY();
    *context = depth ? stack[depth - 1] : NULL;
    return usable();
}

int cuCtxGetDevice(int *ordinal) {
    SIM_CUDA_ENTRY();
    for (*ordinal = 0; sim_device_at(SIM_NVIDIA, *ordinal) != stack[depth - 1];)
        ++*ordinal;
    return 0;
}

int cuCtxPushCurrent_v2(void *context) {
    SIM_ENTRY();
    SIM_TRY(usable());
    if (!context || depth == DEEPEST_STACK)
        return sim_refuse(SIM_INVALID_CONTEXT, "a context is null, or is pushed and never popped");
    stack[depth++] = context;
    return 0;
}

int cuCtxPopCurrent_v2(void **context) {
    SIM_CUDA_ENTRY();
    *context = stack[--depth];
    return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode) {
    SIM_ENTRY();
    return sim_exchange_capture_mode(mode);
}

/* An entry point that only passes its arguments on. */
#define FORWARD(name, parameters, call)                                                            \
    int name parameters {                                                                          \
        SIM_CUDA_ENTRY();                                                                          \
        return call;                                                                               \
    }

/* clang-format off */
FORWARD(cuCtxSynchronize, (void), sim_device_synchronize(device))
FORWARD(cuMemAlloc_v2, (void **memory, size_t bytes), sim_allocate(device, bytes, memory))
FORWARD(cuMemFree_v2, (void *memory), sim_free(memory))
FORWARD(cuMemcpyAsync, (void *to, const void *from, size_t bytes, void *stream),
        sim_copy(device, stream, to, from, bytes))
FORWARD(cuMemsetD8Async, (void *to, unsigned char byte, size_t bytes, void *stream),
        sim_fill(device, stream, to, byte, bytes))
FORWARD(cuStreamCreate, (void **stream, unsigned flags),
        flags > 1 ? SIM_INVALID_VALUE : sim_stream_create(device, stream))
FORWARD(cuStreamDestroy_v2, (void *stream), sim_stream_destroy(stream))
FORWARD(cuStreamSynchronize, (void *stream), sim_stream_synchronize(device, stream))
FORWARD(cuStreamWaitEvent, (void *stream, void *event, unsigned flags),
        flags ? SIM_INVALID_VALUE : sim_stream_wait(device, stream, event))
FORWARD(cuStreamIsCapturing, (void *stream, int *state),
        sim_stream_capturing(device, stream, state))
FORWARD(cuEventCreate, (void **event, unsigned flags),
        flags > 7 ? SIM_INVALID_VALUE : sim_event_create(device, event))
FORWARD(cuEventDestroy_v2, (void *event), sim_event_destroy(event))
FORWARD(cuEventRecord, (void *event, void *stream), sim_event_record(device, event, stream))
FORWARD(cuEventSynchronize, (void *event), sim_event_synchronize(event))
FORWARD(cuEventQuery, (void *event), sim_event_query(event))
FORWARD(cuEventElapsedTime, (float *milliseconds, void *start, void *end),
        sim_event_elapsed(start, end, milliseconds))
FORWARD(cuModuleLoadData, (void **module, const void *code), sim_module_load(device, code, module))
FORWARD(cuModuleUnload, (void *module), sim_module_unload(module))
FORWARD(cuModuleGetFunction, (void **function, void *module, const char *name),
        sim_module_function(device, module, name, function))
/* clang-format on */

int cuFuncGetAttribute(int *value, int attribute, void *handle) {
    SIM_CUDA_ENTRY();
    SIM_TRY(sim_object_check(handle, "function", device));
    *value = ((sim_function *)handle)->static_shared_bytes;
    return attribute == AW_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES ? 0 : SIM_INVALID_VALUE;
}

int cuFuncSetAttribute(void *handle, int attribute, int value) {
    SIM_CUDA_ENTRY();
    SIM_TRY(sim_object_check(handle, "function", device));
    sim_function *function = handle;
    if (attribute != AW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES ||
        value > device->shared_bytes - function->static_shared_bytes)
        return SIM_INVALID_VALUE;
    function->most_dynamic_shared_bytes = value;
    return 0;
}

int cuLaunchKernelEx(const aw_cu_launch_config *config, void *function, void **parameters,
                     void **extra) {
    SIM_CUDA_ENTRY();
    for (unsigned i = 0; i < config->attribute_count; i++)
        if (config->attributes[i].id != AW_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION ||
            device->capability < 90)
            return sim_refuse(SIM_INVALID_VALUE, "%s has no launch attribute %d", device->target,
                              config->attributes[i].id);
    const sim_launch_shape shape = {{config->grid[0], config->grid[1], config->grid[2]},
                                    {config->block[0], config->block[1], config->block[2]},
                                    config->shared_bytes};
    return extra ? SIM_INVALID_VALUE
                 : sim_launch(device, config->stream, function, &shape, parameters);
}
