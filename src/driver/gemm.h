/* Matrix products by a vendor's library: cuBLAS, cuBLASLt, rocBLAS or hipBLASLt. */
#ifndef AW_DRIVER_GEMM_H
#define AW_DRIVER_GEMM_H

#include "base/settings.h"
#include "driver/driver.h"

/* Column-major, as in BLAS. Its address, pitch and batch stride are multiples of 16 bytes. */
typedef struct aw_gemm_matrix {
    void *address;
    int64_t pitch, batch_stride; /* elements */
    bool transposed;
} aw_gemm_matrix;

/* The libraries want aligned scratch memory, so it must be this much longer than scratch_bytes. */
enum { AW_GEMM_ALIGNMENT = 256 };

/* c (m by n) = a (m by k) times b (k by n), for each of a batch. Sizes are below 2^31. Sums are
 * kept in f32, or in f64 for f64, and are added in a fixed order. */
typedef struct aw_gemm {
    aw_gemm_backend backend;
    aw_dtype dtype, result_dtype; /* the result's is `dtype` or that of the sums */
    bool tf32;                    /* is allowed */
    bool accumulate;              /* adds to c */
    int64_t m, n, k, batches;
    aw_gemm_matrix a, b, c;
    void *scratch;
    size_t scratch_bytes;
    uint64_t algorithm[8]; /* the library's, from aw_gemm_prepare */
} aw_gemm;

/* Loads the library. AW_UNSUPPORTED if it is absent, or known not to work on this device. */
aw_status aw_gemm_available(const aw_device_info *device, aw_gemm_backend backend);

/* Does all that can be done before the addresses are known. `context` is the driver's. */
aw_status aw_gemm_prepare(const aw_device_info *device, void *context, aw_gemm *gemm);

aw_status aw_gemm_run(const aw_device_info *device, void *context, void *stream,
                      const aw_gemm *gemm);

#endif
