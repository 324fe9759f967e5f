/* The contract of one vendor's GEMM library, behind gemm.h. */
#ifndef AW_DRIVER_GEMM_LIBRARY_H
#define AW_DRIVER_GEMM_LIBRARY_H

#include "driver/gemm.h"

typedef aw_status (*aw_gemm_work)(void *argument);

typedef struct aw_gemm_library {
    aw_status (*load)(const char *target);

    /* Calls `work` with the device current, as an AW_CALL_MANAGES: a library loads its kernels at
     * their first use. The three below are called only from there, by one thread for a handle. */
    aw_status (*within)(void *context, aw_gemm_work work, void *argument);

    aw_status (*create)(void **handle);
    aw_status (*choose)(void *handle, aw_gemm *gemm); /* optional: fills gemm->algorithm */
    aw_status (*run)(void *handle, void *stream, const aw_gemm *gemm);
} aw_gemm_library;

extern const aw_gemm_library aw_cublas, aw_cublaslt, aw_rocblas, aw_hipblaslt;

/* cudaDataType and hipDataType, which agree. */
static inline int aw_gemm_type(aw_dtype dtype) {
    return dtype == AW_F32 ? 0 : dtype == AW_F64 ? 1 : dtype == AW_F16 ? 2 : 14;
}

/* The address of a 1 or a 0 in the type of the sums, for alpha and beta. */
const void *aw_gemm_scalar(const aw_gemm *gemm, bool one);

#endif
