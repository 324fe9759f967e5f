/* Statuses and handles. */
#ifndef AW_MIOPEN_CORE_H
#define AW_MIOPEN_CORE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
#define MIOPEN_API extern "C" __attribute__((visibility("default")))
#else
#define MIOPEN_API extern __attribute__((visibility("default")))
#endif

typedef enum {
    miopenStatusSuccess = 0,
    miopenStatusNotInitialized = 1,
    miopenStatusInvalidValue = 2,
    miopenStatusBadParm = 3,
    miopenStatusAllocFailed = 4,
    miopenStatusInternalError = 5,
    miopenStatusNotImplemented = 6,
    miopenStatusUnknownError = 7,
    miopenStatusUnsupportedOp = 8,
    miopenStatusGpuOperationsSkipped = 9,
    miopenStatusVersionMismatch = 10,
} miopenStatus_t;

/* The status's name. With ANYWAVE_LOG=error, each failure prints its cause. */
MIOPEN_API const char *miopenGetErrorString(miopenStatus_t status);
MIOPEN_API miopenStatus_t miopenGetVersion(size_t *major, size_t *minor, size_t *patch);

typedef struct miopenHandle *miopenHandle_t;

/* A hipStream_t, or on NVIDIA a cudaStream_t. NULL is the default stream. The CPU ignores it. */
typedef struct ihipStream_t *miopenAcceleratorQueue_t;

/* On the device that ANYWAVE_DEVICE selects; without a number there, on the thread's current GPU.
 * Calls on one handle take turns. Descriptors do not depend on any handle. */
MIOPEN_API miopenStatus_t miopenCreate(miopenHandle_t *handle);
MIOPEN_API miopenStatus_t miopenCreateWithStream(miopenHandle_t *handle,
                                                 miopenAcceleratorQueue_t stream);
MIOPEN_API miopenStatus_t miopenDestroy(miopenHandle_t handle);
MIOPEN_API miopenStatus_t miopenSetStream(miopenHandle_t handle, miopenAcceleratorQueue_t stream);
MIOPEN_API miopenStatus_t miopenGetStream(miopenHandle_t handle, miopenAcceleratorQueue_t *stream);

/* While profiling is on, miopenGetKernelTime waits for the latest call's work and gives its time.
 */
MIOPEN_API miopenStatus_t miopenEnableProfiling(miopenHandle_t handle, bool enable);
MIOPEN_API miopenStatus_t miopenGetKernelTime(miopenHandle_t handle, float *milliseconds);

#endif
