/* Stands in for AMD's HIP runtime. */
#include "driver/hip/abi.h"
#include "standin/core.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

AW_HIP_FUNCTIONS(SIM_DECLARE)

static pid_t started_in;
static bool torn_down;
static _Thread_local int current, last_error;

static void tear_down(void) {
    torn_down = true;
}

int sim_hip_result(int result) {
    if (result && result != SIM_NOT_READY)
        last_error = result;
    return result;
}

/* Any call starts HIP. */
int sim_hip_current(sim_device **device) {
    *device = sim_device_at(SIM_AMD, current);
    if (!*device)
        return SIM_NO_DEVICE;
    if (!started_in) {
        started_in = getpid();
        atexit(tear_down);
    }
    if (torn_down || started_in != getpid()) {
        sim_refuse(0, "HIP crashes when it is called after a fork, or after its destructors");
        abort();
    }
    return 0;
}

int hipGetLastError(void) {
    int error = last_error;
    last_error = 0;
    return error;
}

const char *hipGetErrorName(int error) {
    return error ? "hipErrorSimulated" : "hipSuccess";
}

const char *hipGetErrorString(int error) {
    return sim_error_text(error);
}

int hipGetDeviceCount(int *count) {
    *count = 0;
    SIM_HIP_ENTRY();
    *count = sim_device_count(SIM_AMD);
    return 0;
}

int hipGetDevicePropertiesR0600(aw_hip_properties *properties, int ordinal) {
    SIM_HIP_ENTRY();
    device = sim_device_at(SIM_AMD, ordinal);
    if (!device)
        return sim_hip_result(SIM_INVALID_DEVICE);
    *properties = (aw_hip_properties){.memory_bytes = device->memory_bytes};
    snprintf(properties->name, sizeof properties->name, "Simulated %s", device->target);
    snprintf(properties->target, sizeof properties->target, "%s", device->target);
    return 0;
}

int hipDeviceGetAttribute(int *value, int attribute, int ordinal) {
    SIM_HIP_ENTRY();
    device = sim_device_at(SIM_AMD, ordinal);
    if (!device)
        return sim_hip_result(SIM_INVALID_DEVICE);
    const int values[] = {
        [aw_hipDeviceAttributeClockRate] = SIM_CLOCK_KHZ,
        [aw_hipDeviceAttributeL2CacheSize] = SIM_CACHE_BYTES,
        [aw_hipDeviceAttributeMaxGridDimX] = INT32_MAX,
        [aw_hipDeviceAttributeMaxGridDimY] = UINT16_MAX,
        [aw_hipDeviceAttributeMaxGridDimZ] = UINT16_MAX,
        [aw_hipDeviceAttributeMaxThreadsPerBlock] = SIM_MOST_THREADS,
        [aw_hipDeviceAttributeMultiprocessorCount] = device->processors,
        [aw_hipDeviceAttributeMaxSharedMemoryPerBlock] = device->shared_bytes,
        [aw_hipDeviceAttributeWarpSize] = device->wave_size,
        [89] = 1, /* virtual memory */
    };
    if (attribute < 0 || attribute >= (int)(sizeof values / sizeof *values))
        return sim_hip_result(SIM_INVALID_VALUE);
    *value = values[attribute];
    return 0;
}

int hipGetDevice(int *ordinal) {
    SIM_HIP_ENTRY();
    *ordinal = current;
    return 0;
}

int hipSetDevice(int ordinal) {
    SIM_HIP_ENTRY();
    if (!sim_device_at(SIM_AMD, ordinal))
        return sim_hip_result(SIM_INVALID_DEVICE);
    current = ordinal;
    return 0;
}

/* An entry point that only passes its arguments on. */
#define FORWARD(name, parameters, call)                                                            \
    int name parameters {                                                                          \
        SIM_HIP_ENTRY();                                                                           \
        return sim_hip_result(call);                                                               \
    }

/* clang-format off */
FORWARD(hipInit, (unsigned flags), flags ? SIM_INVALID_VALUE : 0)
FORWARD(hipDeviceSynchronize, (void), sim_device_synchronize(device))
FORWARD(hipThreadExchangeStreamCaptureMode, (int *mode), sim_exchange_capture_mode(mode))
FORWARD(hipMalloc, (void **memory, size_t bytes), sim_allocate(device, bytes, memory))
FORWARD(hipFree, (void *memory), sim_free(memory))
FORWARD(hipMemcpyAsync, (void *to, const void *from, size_t bytes, int kind, void *stream),
        kind > aw_hipMemcpyDefault ? SIM_INVALID_VALUE : sim_copy(device, stream, to, from, bytes))
FORWARD(hipMemsetAsync, (void *to, int byte, size_t bytes, void *stream),
        sim_fill(device, stream, to, byte, bytes))
FORWARD(hipStreamCreateWithFlags, (void **stream, unsigned flags),
        flags > 1 ? SIM_INVALID_VALUE : sim_stream_create(device, stream))
FORWARD(hipStreamDestroy, (void *stream), sim_stream_destroy(stream))
FORWARD(hipStreamSynchronize, (void *stream), sim_stream_synchronize(device, stream))
FORWARD(hipStreamWaitEvent, (void *stream, void *event, unsigned flags),
        flags ? SIM_INVALID_VALUE : sim_stream_wait(device, stream, event))
FORWARD(hipStreamIsCapturing, (void *stream, int *state),
        sim_stream_capturing(device, stream, state))
FORWARD(hipEventCreate, (void **event), sim_event_create(device, event))
FORWARD(hipEventDestroy, (void *event), sim_event_destroy(event))
FORWARD(hipEventRecord, (void *event, void *stream), sim_event_record(device, event, stream))
FORWARD(hipEventSynchronize, (void *event), sim_event_synchronize(event))
FORWARD(hipEventQuery, (void *event), sim_event_query(event))
FORWARD(hipEventElapsedTime, (float *milliseconds, void *start, void *end),
        sim_event_elapsed(start, end, milliseconds))
FORWARD(hipModuleLoadData, (void **module, const void *code), sim_module_load(device, code, module))
FORWARD(hipModuleUnload, (void *module), sim_module_unload(module))
FORWARD(hipModuleGetFunction, (void **function, void *module, const char *name),
        sim_module_function(device, module, name, function))
/* clang-format on */

int hipModuleLaunchKernel(void *function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void *stream, void **parameters, void **extra) {
    SIM_HIP_ENTRY();
    const sim_launch_shape shape = {
        {grid_x, grid_y, grid_z}, {block_x, block_y, block_z}, shared_bytes};
    if (extra || (uint64_t)grid_x * block_x > UINT32_MAX)
        return sim_hip_result(SIM_INVALID_VALUE);
    return sim_hip_result(sim_launch(device, stream, function, &shape, parameters));
}
