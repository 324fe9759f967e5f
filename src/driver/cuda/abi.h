/* The part of NVIDIA's driver API and of NVRTC that we use, as CUDA 12 and 13 define it. Results
 * and enumerations are ints, and handles and device addresses are pointers. Each constant is the
 * vendor's, with AW_ before its name. */
#ifndef AW_DRIVER_CUDA_ABI_H
#define AW_DRIVER_CUDA_ABI_H

#include <stddef.h>
#include <stdint.h>

enum {
    AW_CUDA_ERROR_OUT_OF_MEMORY = 2,
    AW_CUDA_ERROR_DEINITIALIZED = 4,
    AW_CUDA_ERROR_NOT_FOUND = 500,
    AW_CUDA_ERROR_NOT_READY = 600,

    AW_CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK = 1,
    AW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X = 5,
    AW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y = 6,
    AW_CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z = 7,
    AW_CU_DEVICE_ATTRIBUTE_WARP_SIZE = 10,
    AW_CU_DEVICE_ATTRIBUTE_CLOCK_RATE = 13,
    AW_CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT = 16,
    AW_CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE = 36,
    AW_CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH = 37,
    AW_CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE = 38,
    AW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR = 75,
    AW_CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR = 76,
    AW_CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN = 97,

    AW_CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES = 1,
    AW_CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES = 8,
    AW_CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION = 6,

    AW_CU_STREAM_NON_BLOCKING = 1,
    AW_CU_STREAM_CAPTURE_MODE_RELAXED = 2,

    AW_CU_TENSOR_MAP_DATA_TYPE_UINT8 = 0,
    AW_CU_TENSOR_MAP_DATA_TYPE_UINT16 = 1,
    AW_CU_TENSOR_MAP_DATA_TYPE_UINT32 = 2,
    AW_CU_TENSOR_MAP_DATA_TYPE_UINT64 = 4,
    AW_CU_TENSOR_MAP_INTERLEAVE_NONE = 0,
    AW_CU_TENSOR_MAP_SWIZZLE_NONE = 0,
    AW_CU_TENSOR_MAP_SWIZZLE_32B = 1,
    AW_CU_TENSOR_MAP_SWIZZLE_64B = 2,
    AW_CU_TENSOR_MAP_SWIZZLE_128B = 3,
    AW_CU_TENSOR_MAP_L2_PROMOTION_L2_128B = 2,
    AW_CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE = 0,
};

/* CUlaunchAttribute */
typedef struct aw_cu_launch_attribute {
    int id;
    _Alignas(8) int value[16]; /* a union */
} aw_cu_launch_attribute;

/* CUlaunchConfig */
typedef struct aw_cu_launch_config {
    unsigned grid[3], block[3], shared_bytes;
    void *stream;
    aw_cu_launch_attribute *attributes;
    unsigned attribute_count;
} aw_cu_launch_config;

/* clang-format off */
#define AW_CUDA_FUNCTIONS(X)                                                                       \
    X(int, cuInit, (unsigned flags))                                                               \
    X(int, cuDriverGetVersion, (int *version))                                                     \
    X(int, cuGetErrorName, (int error, const char **text))                                         \
    X(int, cuGetErrorString, (int error, const char **text))                                       \
    X(int, cuDeviceGetCount, (int *count))                                                         \
    X(int, cuDeviceGet, (int *device, int ordinal))                                                \
    X(int, cuDeviceGetName, (char *name, int capacity, int device))                                \
    X(int, cuDeviceGetAttribute, (int *value, int attribute, int device))                          \
    X(int, cuDeviceTotalMem_v2, (size_t *bytes, int device))                                       \
    X(int, cuDevicePrimaryCtxRetain, (void **context, int device))                                 \
    X(int, cuCtxGetCurrent, (void **context))                                                      \
    X(int, cuCtxGetDevice, (int *device))                                                          \
    X(int, cuCtxPushCurrent_v2, (void *context))                                                   \
    X(int, cuCtxPopCurrent_v2, (void **context))                                                   \
    X(int, cuCtxSynchronize, (void))                                                               \
    X(int, cuThreadExchangeStreamCaptureMode, (int *mode))                                         \
    X(int, cuMemAlloc_v2, (void **memory, size_t bytes))                                           \
    X(int, cuMemFree_v2, (void *memory))                                                           \
    X(int, cuMemcpyAsync, (void *to, const void *from, size_t bytes, void *stream))                \
    X(int, cuMemsetD8Async, (void *to, unsigned char byte, size_t bytes, void *stream))            \
    X(int, cuStreamCreate, (void **stream, unsigned flags))                                        \
    X(int, cuStreamDestroy_v2, (void *stream))                                                     \
    X(int, cuStreamSynchronize, (void *stream))                                                    \
    X(int, cuStreamWaitEvent, (void *stream, void *event, unsigned flags))                         \
    X(int, cuStreamIsCapturing, (void *stream, int *state))                                        \
    X(int, cuEventCreate, (void **event, unsigned flags))                                          \
    X(int, cuEventDestroy_v2, (void *event))                                                       \
    X(int, cuEventRecord, (void *event, void *stream))                                             \
    X(int, cuEventSynchronize, (void *event))                                                      \
    X(int, cuEventQuery, (void *event))                                                            \
    X(int, cuEventElapsedTime, (float *milliseconds, void *start, void *end))                      \
    X(int, cuModuleLoadData, (void **module, const void *code))                                    \
    X(int, cuModuleUnload, (void *module))                                                         \
    X(int, cuModuleGetFunction, (void **function, void *module, const char *name))                 \
    X(int, cuFuncGetAttribute, (int *value, int attribute, void *function))                        \
    X(int, cuFuncSetAttribute, (void *function, int attribute, int value))                         \
    X(int, cuLaunchKernelEx, (const aw_cu_launch_config *config, void *function,                   \
                              void **parameters, void **extra))                                    \
    X(int, cuTensorMapEncodeTiled, (void *map, int type, uint32_t rank, const void *address,       \
                                    const uint64_t *shape, const uint64_t *strides,                \
                                    const uint32_t *box, const uint32_t *steps, int interleave,    \
                                    int swizzle, int promotion, int fill))

#define AW_NVRTC_FUNCTIONS(X)                                                                      \
    X(int, nvrtcVersion, (int *major, int *minor))                                                 \
    X(const char *, nvrtcGetErrorString, (int error))                                              \
    X(int, nvrtcGetNumSupportedArchs, (int *count))                                                \
    X(int, nvrtcGetSupportedArchs, (int *capabilities))                                            \
    X(int, nvrtcCreateProgram, (void **program, const char *source, const char *name, int headers, \
                                const char *const *texts, const char *const *names))               \
    X(int, nvrtcDestroyProgram, (void **program))                                                  \
    X(int, nvrtcCompileProgram, (void *program, int count, const char *const *options))            \
    X(int, nvrtcGetProgramLogSize, (void *program, size_t *bytes))                                 \
    X(int, nvrtcGetProgramLog, (void *program, char *log))                                         \
    X(int, nvrtcGetCUBINSize, (void *program, size_t *bytes))                                      \
    X(int, nvrtcGetCUBIN, (void *program, char *code))                                             \
    X(int, nvrtcGetPTXSize, (void *program, size_t *bytes))                                        \
    X(int, nvrtcGetPTX, (void *program, char *code))
/* clang-format on */

#endif
