/* The part of HIP, hipRTC and comgr that we use, as ROCm 6 and 7 define it. Results and
 * enumerations are ints, and handles are pointers. Each constant is the vendor's, with aw_ before
 * its name. */
#ifndef AW_DRIVER_HIP_ABI_H
#define AW_DRIVER_HIP_ABI_H

#include <stddef.h>

enum {
    aw_hipErrorOutOfMemory = 2,
    aw_hipErrorNotFound = 500,
    aw_hipErrorNotReady = 600,

    aw_hipDeviceAttributeClockRate = 5,
    aw_hipDeviceAttributeL2CacheSize = 19,
    aw_hipDeviceAttributeMaxGridDimX = 29,
    aw_hipDeviceAttributeMaxGridDimY = 30,
    aw_hipDeviceAttributeMaxGridDimZ = 31,
    aw_hipDeviceAttributeMaxThreadsPerBlock = 56,
    aw_hipDeviceAttributeMultiprocessorCount = 63,
    aw_hipDeviceAttributeMaxSharedMemoryPerBlock = 74,
    aw_hipDeviceAttributeWarpSize = 87,

    aw_hipMemcpyDefault = 4,
    aw_hipStreamNonBlocking = 1,
    aw_hipStreamCaptureModeRelaxed = 2,
};

/* hipDeviceProp_tR0600, which is the only source of the target's name. */
typedef struct aw_hip_properties {
    char name[256];
    char before_memory[32];
    size_t memory_bytes;
    char before_target[864];
    char target[256];
    char rest[56];
} aw_hip_properties;

/* clang-format off */
#define AW_HIP_FUNCTIONS(X)                                                                        \
    X(int, hipInit, (unsigned flags))                                                              \
    X(int, hipGetLastError, (void))                                                                \
    X(const char *, hipGetErrorName, (int error))                                                  \
    X(const char *, hipGetErrorString, (int error))                                                \
    X(int, hipGetDeviceCount, (int *count))                                                        \
    X(int, hipGetDevicePropertiesR0600, (aw_hip_properties *properties, int device))               \
    X(int, hipDeviceGetAttribute, (int *value, int attribute, int device))                         \
    X(int, hipGetDevice, (int *device))                                                            \
    X(int, hipSetDevice, (int device))                                                             \
    X(int, hipDeviceSynchronize, (void))                                                           \
    X(int, hipThreadExchangeStreamCaptureMode, (int *mode))                                        \
    X(int, hipMalloc, (void **memory, size_t bytes))                                               \
    X(int, hipFree, (void *memory))                                                                \
    X(int, hipMemcpyAsync, (void *to, const void *from, size_t bytes, int kind, void *stream))     \
    X(int, hipMemsetAsync, (void *to, int byte, size_t bytes, void *stream))                       \
    X(int, hipStreamCreateWithFlags, (void **stream, unsigned flags))                              \
    X(int, hipStreamDestroy, (void *stream))                                                       \
    X(int, hipStreamSynchronize, (void *stream))                                                   \
    X(int, hipStreamWaitEvent, (void *stream, void *event, unsigned flags))                        \
    X(int, hipStreamIsCapturing, (void *stream, int *state))                                       \
    X(int, hipEventCreate, (void **event))                                                         \
    X(int, hipEventDestroy, (void *event))                                                         \
    X(int, hipEventRecord, (void *event, void *stream))                                            \
    X(int, hipEventSynchronize, (void *event))                                                     \
    X(int, hipEventQuery, (void *event))                                                           \
    X(int, hipEventElapsedTime, (float *milliseconds, void *start, void *end))                     \
    X(int, hipModuleLoadData, (void **module, const void *code))                                   \
    X(int, hipModuleUnload, (void *module))                                                        \
    X(int, hipModuleGetFunction, (void **function, void *module, const char *name))                \
    X(int, hipModuleLaunchKernel, (void *function, unsigned grid_x, unsigned grid_y,               \
                                   unsigned grid_z, unsigned block_x, unsigned block_y,            \
                                   unsigned block_z, unsigned shared_bytes, void *stream,          \
                                   void **parameters, void **extra))

#define AW_HIPRTC_FUNCTIONS(X)                                                                     \
    X(const char *, hiprtcGetErrorString, (int error))                                             \
    X(int, hiprtcCreateProgram, (void **program, const char *source, const char *name,             \
                                 int headers, const char *const *texts, const char *const *names)) \
    X(int, hiprtcDestroyProgram, (void **program))                                                 \
    X(int, hiprtcCompileProgram, (void *program, int count, const char *const *options))           \
    X(int, hiprtcGetProgramLogSize, (void *program, size_t *bytes))                                \
    X(int, hiprtcGetProgramLog, (void *program, char *log))                                        \
    X(int, hiprtcGetCodeSize, (void *program, size_t *bytes))                                      \
    X(int, hiprtcGetCode, (void *program, char *code))

#define AW_COMGR_FUNCTIONS(X)                                                                      \
    X(void, amd_comgr_get_version, (size_t *major, size_t *minor))                                 \
    X(int, amd_comgr_get_isa_metadata, (const char *name, void **metadata))                        \
    X(int, amd_comgr_destroy_metadata, (void *metadata))
/* clang-format on */

#endif
