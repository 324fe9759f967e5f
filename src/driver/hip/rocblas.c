/* AMD's GEMM libraries, rocBLAS and hipBLASLt, of ROCm 6 and 7. */
#include "base/os.h"
#include "base/os_file.h"
#include "driver/gemm_lt.h"
#include "driver/hip/api.h"

#include <stdio.h>
#include <string.h>

#define ROCBLAS_FUNCTIONS(X)                                                                       \
    X(int, rocblas_create_handle, (void **handle))                                                 \
    X(int, rocblas_set_atomics_mode, (void *handle, int mode))                                     \
    X(int, rocblas_set_stream, (void *handle, void *stream))                                       \
    X(int, rocblas_set_workspace, (void *handle, void *scratch, size_t bytes))                     \
    X(int, rocblas_gemm_strided_batched_ex,                                                        \
      (void *handle, int of_a, int of_b, int32_t m, int32_t n, int32_t k, const void *alpha,       \
       const void *a, int a_type, int32_t a_pitch, int64_t a_stride, const void *b, int b_type,    \
       int32_t b_pitch, int64_t b_stride, const void *beta, const void *c, int c_type,             \
       int32_t c_pitch, int64_t c_stride, void *d, int d_type, int32_t d_pitch, int64_t d_stride,  \
       int32_t batches, int compute_type, int algorithm, int32_t solution, uint32_t flags))

enum { OP_N = 111, OP_T = 112, ATOMICS_NOT_ALLOWED = 0, ALGO_STANDARD = 0 };

enum { /* rocblas_status */
       NOT_IMPLEMENTED = 2,
       MEMORY_ERROR = 5,
       PERF_DEGRADED = 7, /* the answer is right, but more scratch memory would be faster */
       EXCLUDED_FROM_BUILD = 14,
       ARCH_MISMATCH = 15,
};

enum { LT_ALLOC_FAILED = 2, LT_NOT_SUPPORTED = 7, LT_ARCH_MISMATCH = 8 };
enum { LT_COMPUTE_32F = 2, LT_COMPUTE_64F = 7 };

static struct { ROCBLAS_FUNCTIONS(AW_SYMBOL_FIELD) } rocblas;

#define CALL(function, ...) check(rocblas.function(__VA_ARGS__), #function)

static aw_status check(int result, const char *function) {
    if (!result || result == PERF_DEGRADED)
        return AW_OK;
    aw_set_error("%s failed with rocblas_status %d", function, result);
    if (result == NOT_IMPLEMENTED || result == EXCLUDED_FROM_BUILD || result == ARCH_MISMATCH)
        return AW_UNSUPPORTED;
    return result == MEMORY_ERROR ? AW_OUT_OF_MEMORY : AW_DRIVER_ERROR;
}

static aw_status within(void *context, aw_gemm_work work, void *argument) {
    aw_hip_scope scope;
    aw_status status = aw_hip_enter(&scope, context, AW_CALL_MANAGES) ? work(argument) : AW_OK;
    AW_TRY(aw_hip_leave(&scope, 0, "rocBLAS"));
    return status;
}

/* rocBLAS aborts the process if it has no kernels for the card, so we look first where it will. */
static aw_status check_kernels(const aw_library *library, const char *name, const char *variable,
                               const char *target) {
    char folder[2 * AW_PATH_BYTES], pattern[3 * AW_PATH_BYTES];
    const char *chosen = aw_os_variable(variable), *slash = strrchr(library->file, '/');
    int processor = (int)strcspn(target, ":");
    if (chosen)
        snprintf(folder, sizeof folder, "%s", chosen);
    else
        snprintf(folder, sizeof folder, "%.*s/{%s/library,../%s/library,library}",
                 slash ? (int)(slash - library->file) : 0, library->file, name, name);
    snprintf(pattern, sizeof pattern, "%s/{,%.*s/}TensileLibrary*%.*s[.-]*", folder, processor,
             target, processor, target);
    if (!aw_os_matches(pattern))
        return AW_FAIL(AW_UNSUPPORTED, "%s has no kernels for %.*s in %s; %s can name others",
                       library->file, processor, target, folder, variable);
    return AW_OK;
}

static aw_status load(const char *target) {
    static aw_library library;
    const aw_library_desc desc = {
        .title = "rocBLAS",
        .cure = "install ROCm's rocblas package",
        .variable = "ANYWAVE_ROCBLAS_LIBRARY",
        .files = (const char *const[]){"librocblas.so.5", "librocblas.so.4", "librocblas.so", NULL},
        .folders = aw_rocm_folders,
        .symbols = (const char *const[]){ROCBLAS_FUNCTIONS(AW_SYMBOL_NAME) NULL},
        .table = &rocblas,
    };
    AW_TRY(aw_library_load(&library, &desc, &aw_hip_library));
    return check_kernels(&library, "rocblas", "ROCBLAS_TENSILE_LIBPATH", target);
}

static aw_status create(void **handle) {
    AW_TRY(CALL(rocblas_create_handle, handle));
    AW_TRY(CALL(rocblas_set_atomics_mode, *handle, ATOMICS_NOT_ALLOWED));
    /* Frees the handle's own scratch memory now, or the first run would wait for that. */
    return CALL(rocblas_set_workspace, *handle, NULL, 0);
}

static int type_of(aw_dtype dtype) {
    return dtype == AW_F16 ? 150 : dtype == AW_F32 ? 151 : dtype == AW_F64 ? 152 : 168;
}

static aw_status run(void *handle, void *stream, const aw_gemm *g) {
    int type = type_of(g->dtype), result = type_of(g->result_dtype);
    AW_TRY(CALL(rocblas_set_stream, handle, stream));
    AW_TRY(CALL(rocblas_set_workspace, handle, g->scratch, g->scratch_bytes));
    return CALL(
        rocblas_gemm_strided_batched_ex, handle, g->a.transposed ? OP_T : OP_N,
        g->b.transposed ? OP_T : OP_N, (int)g->m, (int)g->n, (int)g->k, aw_gemm_scalar(g, true),
        g->a.address, type, (int)g->a.pitch, g->a.batch_stride, g->b.address, type, (int)g->b.pitch,
        g->b.batch_stride, aw_gemm_scalar(g, g->accumulate), g->c.address, result, (int)g->c.pitch,
        g->c.batch_stride, g->c.address, result, (int)g->c.pitch, g->c.batch_stride,
        (int)g->batches, type_of(g->dtype == AW_F64 ? AW_F64 : AW_F32), ALGO_STANDARD, 0, 0);
}

const aw_gemm_library aw_rocblas = {load, within, create, NULL, run};

static aw_status lt_check(int result, const char *function) {
    if (!result)
        return AW_OK;
    aw_set_error("hipblasLt%s failed with hipblasStatus_t %d", function, result);
    if (result == LT_NOT_SUPPORTED || result == LT_ARCH_MISMATCH)
        return AW_UNSUPPORTED;
    return result == LT_ALLOC_FAILED ? AW_OUT_OF_MEMORY : AW_DRIVER_ERROR;
}

/* Never TF32: few cards have it, and the others would refuse the product. */
static int lt_compute_type(const aw_gemm *gemm) {
    return gemm->dtype == AW_F64 ? LT_COMPUTE_64F : LT_COMPUTE_32F;
}

static aw_lt lt = {
    .check = lt_check,
    .compute_type = lt_compute_type,
    .as_is = OP_N,
    .transposed = OP_T,
    .operation_of_a = 0,
    .operation_of_b = 1,
    .batch_count = 0,
    .batch_stride = 1,
};

#define LT_NAME(result, name, parameters) "hipblasLt" #name,

static aw_status lt_load(const char *target) {
    static aw_library library;
    const aw_library_desc desc = {
        .title = "hipBLASLt",
        .cure = "install ROCm's hipblaslt package",
        .variable = "ANYWAVE_HIPBLASLT_LIBRARY",
        .files = (const char *const[]){"libhipblaslt.so.1", "libhipblaslt.so.0", "libhipblaslt.so",
                                       NULL},
        .folders = aw_rocm_folders,
        .symbols = (const char *const[]){AW_LT_FUNCTIONS(LT_NAME) NULL},
        .table = &lt.call,
    };
    AW_TRY(aw_library_load(&library, &desc, &aw_hip_library));
    return check_kernels(&library, "hipblaslt", "HIPBLASLT_TENSILE_LIBPATH", target);
}

static aw_status lt_create(void **handle) {
    return lt_check(lt.call.Create(handle), "Create");
}

static aw_status lt_choose(void *handle, aw_gemm *gemm) {
    return aw_lt_choose(&lt, handle, gemm);
}

static aw_status lt_run(void *handle, void *stream, const aw_gemm *gemm) {
    return aw_lt_run(&lt, handle, stream, gemm);
}

const aw_gemm_library aw_hipblaslt = {lt_load, within, lt_create, lt_choose, lt_run};
