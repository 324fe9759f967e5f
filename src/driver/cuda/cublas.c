/* NVIDIA's GEMM libraries, cuBLAS and cuBLASLt, of CUDA 12 and 13. */
#include "driver/cuda/api.h"
#include "driver/gemm_lt.h"

#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(int, cublasCreate_v2, (void **handle))                                                       \
    X(int, cublasSetMathMode, (void *handle, int mode))                                            \
    X(int, cublasSetStream_v2, (void *handle, void *stream))                                       \
    X(int, cublasSetWorkspace_v2, (void *handle, void *scratch, size_t bytes))                     \
    X(int, cublasGemmStridedBatchedEx,                                                             \
      (void *handle, int of_a, int of_b, int m, int n, int k, const void *alpha, const void *a,    \
       int a_type, int a_pitch, long long a_stride, const void *b, int b_type, int b_pitch,        \
       long long b_stride, const void *beta, void *c, int c_type, int c_pitch, long long c_stride, \
       int batches, int compute_type, int algorithm))

enum { ALLOC_FAILED = 3, ARCH_MISMATCH = 8, NOT_SUPPORTED = 15 };
enum { OP_N = 0, OP_T = 1, GEMM_DEFAULT = -1, DISALLOW_REDUCED_PRECISION_REDUCTION = 16 };
enum { COMPUTE_32F = 68, COMPUTE_64F = 70, COMPUTE_32F_FAST_TF32 = 77 };
enum { REDUCTION_SCHEME_MASK = 3, REDUCE_IN_COMPUTE_TYPE = 2, MIN_ALIGNMENT_A = 5 };

static struct { CUBLAS_FUNCTIONS(AW_SYMBOL_FIELD) } cublas;

static const char *const folders[] = {"$CUDA_HOME/lib64",
                                      "$CUDA_PATH/lib64",
                                      "$CONDA_PREFIX/lib",
                                      "/usr/local/cuda/lib64",
                                      "/usr/local/cuda-*/lib64",
                                      "/opt/cuda/lib64",
                                      "$PIP/nvidia/{cu13,cublas}/lib",
                                      NULL};

#define CALL(function, ...) check(cublas.function(__VA_ARGS__), #function)

static aw_status check(int result, const char *function) {
    if (!result)
        return AW_OK;
    aw_set_error("%s failed with cublasStatus_t %d", function, result);
    if (result == ARCH_MISMATCH || result == NOT_SUPPORTED)
        return AW_UNSUPPORTED;
    return result == ALLOC_FAILED ? AW_OUT_OF_MEMORY : AW_DRIVER_ERROR;
}

static int compute_type(const aw_gemm *gemm) {
    return gemm->dtype == AW_F64 ? COMPUTE_64F : gemm->tf32 ? COMPUTE_32F_FAST_TF32 : COMPUTE_32F;
}

static aw_status within(void *context, aw_gemm_work work, void *argument) {
    aw_cuda_scope scope;
    aw_status status = aw_cuda_enter(&scope, context, AW_CALL_MANAGES) ? work(argument) : AW_OK;
    AW_TRY(aw_cuda_leave(&scope, 0, "cuBLAS"));
    return status;
}

static aw_status load(const char *target) {
    static aw_library library;
    (void)target;
    const aw_library_desc desc = {
        .title = "cuBLAS",
        .cure = "install the CUDA toolkit (or pip install nvidia-cublas)",
        .variable = "ANYWAVE_CUBLAS_LIBRARY",
        .files = (const char *const[]){"libcublas.so.13", "libcublas.so.12", NULL} +
                 aw_cuda_driver_is_for_12(),
        .folders = folders,
        .symbols = (const char *const[]){CUBLAS_FUNCTIONS(AW_SYMBOL_NAME) NULL},
        .table = &cublas,
    };
    return aw_library_load(&library, &desc, NULL);
}

static aw_status create(void **handle) {
    AW_TRY(CALL(cublasCreate_v2, handle));
    return CALL(cublasSetMathMode, *handle, DISALLOW_REDUCED_PRECISION_REDUCTION);
}

static aw_status run(void *handle, void *stream, const aw_gemm *g) {
    int type = aw_gemm_type(g->dtype);
    /* In this order: setting the stream takes the scratch memory away. */
    AW_TRY(CALL(cublasSetStream_v2, handle, stream));
    AW_TRY(CALL(cublasSetWorkspace_v2, handle, g->scratch, g->scratch_bytes));
    return CALL(cublasGemmStridedBatchedEx, handle, g->a.transposed ? OP_T : OP_N,
                g->b.transposed ? OP_T : OP_N, (int)g->m, (int)g->n, (int)g->k,
                aw_gemm_scalar(g, true), g->a.address, type, (int)g->a.pitch, g->a.batch_stride,
                g->b.address, type, (int)g->b.pitch, g->b.batch_stride,
                aw_gemm_scalar(g, g->accumulate), g->c.address, aw_gemm_type(g->result_dtype),
                (int)g->c.pitch, g->c.batch_stride, (int)g->batches, compute_type(g), GEMM_DEFAULT);
}

const aw_gemm_library aw_cublas = {load, within, create, NULL, run};

/* Left alone, it assumes addresses aligned to 256 bytes, and may add partial sums in f16. */
static aw_lt lt = {
    .check = check,
    .compute_type = compute_type,
    .as_is = OP_N,
    .transposed = OP_T,
    .operation_of_a = 3,
    .operation_of_b = 4,
    .batch_count = 5,
    .batch_stride = 6,
    .preferences = {{REDUCTION_SCHEME_MASK, REDUCE_IN_COMPUTE_TYPE},
                    {MIN_ALIGNMENT_A, 16},
                    {MIN_ALIGNMENT_A + 1, 16},
                    {MIN_ALIGNMENT_A + 2, 16},
                    {MIN_ALIGNMENT_A + 3, 16}},
};

#define LT_NAME(result, name, parameters) "cublasLt" #name,

static aw_status lt_load(const char *target) {
    static aw_library library;
    (void)target;
    const aw_library_desc desc = {
        .title = "cuBLASLt",
        .cure = "install the CUDA toolkit (or pip install nvidia-cublas)",
        .variable = "ANYWAVE_CUBLASLT_LIBRARY",
        .files = (const char *const[]){"libcublasLt.so.13", "libcublasLt.so.12", NULL} +
                 aw_cuda_driver_is_for_12(),
        .folders = folders,
        .symbols = (const char *const[]){AW_LT_FUNCTIONS(LT_NAME) NULL},
        .table = &lt.call,
    };
    return aw_library_load(&library, &desc, NULL);
}

static aw_status lt_create(void **handle) {
    return check(lt.call.Create(handle), "cublasLtCreate");
}

static aw_status lt_choose(void *handle, aw_gemm *gemm) {
    return aw_lt_choose(&lt, handle, gemm);
}

static aw_status lt_run(void *handle, void *stream, const aw_gemm *gemm) {
    return aw_lt_run(&lt, handle, stream, gemm);
}

const aw_gemm_library aw_cublaslt = {lt_load, within, lt_create, lt_choose, lt_run};
