/* Stands in for cuBLAS, cuBLASLt, rocBLAS and hipBLASLt. The constants are spelled out again from
 * the vendors' headers, and any other value is refused. */
#include "base/dtype.h"
#include "standin/core.h"

#include <string.h>

/* Neither vendor's code for "unsupported". */
#define REQUIRE(condition)                                                                         \
    do {                                                                                           \
        if (!(condition))                                                                          \
            return sim_refuse(SIM_UNKNOWN_ERROR, "a GEMM library needs %s", #condition);           \
    } while (0)

enum { ALGORITHM = 0x5eed, NO_TYPE = -1 };

/* As stored: column-major. */
typedef struct matrix {
    const void *address;
    int dtype;
    int64_t rows, columns, pitch, stride;
    int batches;
} matrix;

typedef struct product {
    matrix a, b, c;
    bool a_transposed, b_transposed;
    double alpha, beta;
} product;

typedef struct handle {
    sim_object object;
    void *stream, *scratch;
    size_t scratch_bytes;
    bool orderly; /* told to keep sums wide and in a fixed order */
} handle;

/* Any of the Lt libraries' descriptors. */
typedef struct descriptor {
    sim_object object;
    matrix layout;
    int sum_type;
    int64_t attribute[16];
} descriptor;

static double element(const matrix *m, bool transposed, int batch, int64_t row, int64_t column) {
    int64_t at =
        batch * m->stride + (transposed ? row * m->pitch + column : column * m->pitch + row);
    if (m->dtype == AW_F64 || m->dtype == AW_F32)
        return m->dtype == AW_F64 ? ((const double *)m->address)[at]
                                  : ((const float *)m->address)[at];
    uint16_t bits = ((const uint16_t *)m->address)[at];
    return m->dtype == AW_F16 ? aw_f16_to_float(bits) : aw_bf16_to_float(bits);
}

static void store(const matrix *m, int64_t at, double value) {
    if (m->dtype == AW_F64)
        ((double *)m->address)[at] = value;
    else if (m->dtype == AW_F32)
        ((float *)m->address)[at] = (float)value;
    else
        ((uint16_t *)m->address)[at] =
            m->dtype == AW_F16 ? aw_float_to_f16((float)value) : aw_float_to_bf16((float)value);
}

static int multiply(void *data) {
    const product *p = data;
    int64_t depth = p->a_transposed ? p->a.rows : p->a.columns;
    for (int batch = 0; batch < p->c.batches; batch++)
        for (int64_t j = 0; j < p->c.columns; j++)
            for (int64_t i = 0; i < p->c.rows; i++) {
                double sum = 0, old = p->beta ? p->beta * element(&p->c, false, batch, i, j) : 0;
                for (int64_t k = 0; k < depth; k++)
                    sum += element(&p->a, p->a_transposed, batch, i, k) *
                           element(&p->b, p->b_transposed, batch, k, j);
                store(&p->c, batch * p->c.stride + j * p->c.pitch + i, p->alpha * sum + old);
            }
    return 0;
}

static int check_matrix(const matrix *m, int batches) {
    int64_t size = m->dtype == AW_F64 ? 8 : m->dtype == AW_F32 ? 4 : 2;
    int64_t span = (batches - 1) * m->stride + (m->columns - 1) * m->pitch + m->rows;
    REQUIRE(m->dtype != NO_TYPE && m->batches == batches && m->stride >= 0);
    REQUIRE(m->rows > 0 && m->columns > 0 && m->pitch >= m->rows);
    REQUIRE(((intptr_t)m->address | m->pitch * size | m->stride * size) % 16 == 0);
    REQUIRE(sim_is_device_memory(m->address, (size_t)(span * size)));
    return 0;
}

static int queue(sim_device *device, const handle *h, product p, int sum_type, const void *alpha,
                 const void *beta) {
    bool wide = sum_type == AW_F64;
    p.alpha = wide ? *(const double *)alpha : *(const float *)alpha;
    p.beta = wide ? *(const double *)beta : *(const float *)beta;
    SIM_TRY(check_matrix(&p.a, p.c.batches) | check_matrix(&p.b, p.c.batches) |
            check_matrix(&p.c, p.c.batches));
    REQUIRE(p.a.dtype == p.b.dtype && sum_type == (p.a.dtype == AW_F64 ? AW_F64 : AW_F32));
    REQUIRE(p.c.dtype == p.a.dtype || p.c.dtype == sum_type);
    REQUIRE((p.a_transposed ? p.a.columns : p.a.rows) == p.c.rows);
    REQUIRE((p.b_transposed ? p.b.rows : p.b.columns) == p.c.columns);
    REQUIRE((p.a_transposed ? p.a.rows : p.a.columns) == (p.b_transposed ? p.b.columns : p.b.rows));
    REQUIRE(h->orderly && (uintptr_t)h->scratch % 256 == 0);
    REQUIRE(sim_is_device_memory(h->scratch, h->scratch_bytes));
    SIM_TRY(sim_fill(device, h->stream, h->scratch, 0xff, h->scratch_bytes));
    return sim_enqueue(device, h->stream, multiply, &p, sizeof p);
}

static int create(sim_device *device, void **made) {
    SIM_TRY(sim_check_no_capture("creating a GEMM handle"));
    *made = sim_object_new("gemm handle", device, sizeof(handle));
    return 0;
}

static int runtime_type(int type) {
    return type == 0 ? AW_F32 : type == 1 ? AW_F64 : type == 2 ? AW_F16 : type == 14 ? AW_BF16 : -1;
}

static int cublas_sum_type(int type) {
    return type == 68 || type == 77 ? AW_F32 : type == 70 ? AW_F64 : NO_TYPE;
}

static int rocblas_type(int type) {
    return type == 150   ? AW_F16
           : type == 151 ? AW_F32
           : type == 152 ? AW_F64
           : type == 168 ? AW_BF16
                         : NO_TYPE;
}

static int hipblas_sum_type(int type) {
    return type == 2 ? AW_F32 : type == 7 ? AW_F64 : NO_TYPE;
}

static matrix matrix_of(const void *address, int dtype, bool transposed, int rows, int columns,
                        int pitch, int64_t stride, int batches) {
    return (matrix){
        address, dtype,  transposed ? columns : rows, transposed ? rows : columns, pitch,
        stride,  batches};
}

#define HANDLE_ENTRY(VENDOR)                                                                       \
    SIM_##VENDOR##_ENTRY();                                                                        \
    SIM_TRY(sim_object_check(h, "gemm handle", device))

int cublasCreate_v2(void **made) {
    SIM_CUDA_ENTRY();
    return create(device, made);
}

int cublasSetMathMode(handle *h, int mode) {
    HANDLE_ENTRY(CUDA);
    h->orderly = mode == 16;
    return 0;
}

int cublasSetStream_v2(handle *h, void *stream) {
    HANDLE_ENTRY(CUDA);
    h->stream = stream;
    h->scratch = NULL;
    return 0;
}

int cublasSetWorkspace_v2(handle *h, void *scratch, size_t bytes) {
    HANDLE_ENTRY(CUDA);
    h->scratch = scratch;
    h->scratch_bytes = bytes;
    return 0;
}

int cublasGemmStridedBatchedEx(handle *h, int of_a, int of_b, int m, int n, int k,
                               const void *alpha, const void *a, int a_type, int lda,
                               long long a_stride, const void *b, int b_type, int ldb,
                               long long b_stride, const void *beta, void *c, int c_type, int ldc,
                               long long c_stride, int batches, int compute_type, int algorithm) {
    HANDLE_ENTRY(CUDA);
    REQUIRE((of_a | of_b) / 2 == 0 && algorithm == -1);
    product p = {matrix_of(a, runtime_type(a_type), of_a, m, k, lda, a_stride, batches),
                 matrix_of(b, runtime_type(b_type), of_b, k, n, ldb, b_stride, batches),
                 matrix_of(c, runtime_type(c_type), false, m, n, ldc, c_stride, batches), of_a,
                 of_b};
    return queue(device, h, p, cublas_sum_type(compute_type), alpha, beta);
}

int rocblas_create_handle(void **made) {
    SIM_HIP_ENTRY();
    return create(device, made);
}

int rocblas_set_atomics_mode(handle *h, int allowed) {
    HANDLE_ENTRY(HIP);
    h->orderly = !allowed;
    return 0;
}

int rocblas_set_stream(handle *h, void *stream) {
    HANDLE_ENTRY(HIP);
    h->stream = stream;
    return 0;
}

int rocblas_set_workspace(handle *h, void *scratch, size_t bytes) {
    HANDLE_ENTRY(HIP);
    h->scratch = scratch;
    h->scratch_bytes = bytes;
    return 0;
}

int rocblas_gemm_strided_batched_ex(handle *h, int of_a, int of_b, int m, int n, int k,
                                    const void *alpha, const void *a, int a_type, int lda,
                                    int64_t a_stride, const void *b, int b_type, int ldb,
                                    int64_t b_stride, const void *beta, const void *c, int c_type,
                                    int ldc, int64_t c_stride, void *d, int d_type, int ldd,
                                    int64_t d_stride, int batches, int compute_type, int algorithm,
                                    int32_t solution, uint32_t flags) {
    HANDLE_ENTRY(HIP);
    REQUIRE((of_a == 111 || of_a == 112) && (of_b == 111 || of_b == 112));
    REQUIRE(c == d && c_type == d_type && ldc == ldd && c_stride == d_stride);
    REQUIRE(!algorithm && !solution && !flags);
    product p = {matrix_of(a, rocblas_type(a_type), of_a == 112, m, k, lda, a_stride, batches),
                 matrix_of(b, rocblas_type(b_type), of_b == 112, k, n, ldb, b_stride, batches),
                 matrix_of(d, rocblas_type(d_type), false, m, n, ldd, d_stride, batches),
                 of_a == 112, of_b == 112};
    return queue(device, h, p, rocblas_type(compute_type), alpha, beta);
}

/* Where the Lt libraries differ. */
typedef struct dialect {
    int (*sum_type)(int compute_type);
    int as_is, operation_of_a, batch_count, preferences;
} dialect;

static const dialect cublasLt = {cublas_sum_type, 0, 3, 5, 9};
static const dialect hipblasLt = {hipblas_sum_type, 111, 0, 0, 2};

static descriptor *new_descriptor(void **made) {
    return *made = sim_object_new("gemm descriptor", NULL, sizeof(descriptor));
}

static int set_attribute(descriptor *d, int name, int first, int count, const void *value,
                         size_t bytes, bool wide) {
    SIM_TRY(sim_object_check(d, "gemm descriptor", NULL));
    REQUIRE(name >= first && name < first + count && bytes == (wide ? 8 : 4));
    memcpy(&d->attribute[name - first], value, bytes);
    return 0;
}

static int destroy(descriptor *d) {
    SIM_TRY(sim_object_check(d, "gemm descriptor", NULL));
    sim_object_delete(d);
    return 0;
}

static matrix placed(const descriptor *d, const void *address) {
    matrix m = d->layout;
    m.address = address;
    m.batches = (int)d->attribute[0];
    m.stride = d->attribute[1];
    return m;
}

/* NVIDIA's defaults would break the accuracy bound, and assume more alignment than we have. */
static int heuristic(const dialect *d, const descriptor *preference, uint64_t *result, int *found) {
    const int64_t *wish = preference->attribute;
    REQUIRE(d != &cublasLt || (wish[3] == 2 && (wish[5] & wish[6] & wish[7] & wish[8]) == 16));
    result[0] = ALGORITHM;
    result[1] = (uint64_t)wish[1];
    *found = 1;
    return 0;
}

#define LT_LIBRARY(P, VENDOR)                                                                      \
    int P##Create(void **made) {                                                                   \
        SIM_##VENDOR##_ENTRY();                                                                    \
        return create(device, made);                                                               \
    }                                                                                              \
    int P##MatmulDescCreate(void **made, int compute_type, int scale_type) {                       \
        SIM_ENTRY();                                                                               \
        REQUIRE((P).sum_type(compute_type) == runtime_type(scale_type));                           \
        new_descriptor(made)->sum_type = runtime_type(scale_type);                                 \
        return 0;                                                                                  \
    }                                                                                              \
    int P##MatrixLayoutCreate(void **made, int type, int64_t rows, int64_t columns, int64_t ld) {  \
        SIM_ENTRY();                                                                               \
        new_descriptor(made)->layout = (matrix){NULL, runtime_type(type), rows, columns, ld};      \
        return 0;                                                                                  \
    }                                                                                              \
    int P##MatmulPreferenceCreate(void **made) {                                                   \
        SIM_ENTRY();                                                                               \
        return !new_descriptor(made);                                                              \
    }                                                                                              \
    int P##MatmulDescSetAttribute(void *d, int name, const void *value, size_t bytes) {            \
        SIM_ENTRY();                                                                               \
        return set_attribute(d, name, (P).operation_of_a, 2, value, bytes, false);                 \
    }                                                                                              \
    int P##MatrixLayoutSetAttribute(void *d, int name, const void *value, size_t bytes) {          \
        SIM_ENTRY();                                                                               \
        return set_attribute(d, name, (P).batch_count, 2, value, bytes, name > (P).batch_count);   \
    }                                                                                              \
    int P##MatmulPreferenceSetAttribute(void *d, int name, const void *value, size_t bytes) {      \
        SIM_ENTRY();                                                                               \
        return set_attribute(d, name, 0, (P).preferences, value, bytes, name == 1);                \
    }                                                                                              \
    int P##MatmulDescDestroy(void *d) {                                                            \
        SIM_LOCKED();                                                                              \
        return destroy(d);                                                                         \
    }                                                                                              \
    int P##MatrixLayoutDestroy(void *d) __attribute__((alias(#P "MatmulDescDestroy")));            \
    int P##MatmulPreferenceDestroy(void *d) __attribute__((alias(#P "MatmulDescDestroy")));        \
    int P##MatmulAlgoGetHeuristic(void *h, void *what, void *a, void *b, void *c, void *d,         \
                                  void *preference, int wanted, void *results, int *found) {       \
        HANDLE_ENTRY(VENDOR);                                                                      \
        REQUIRE(what &&a &&b &&c &&d &&wanted == 1);                                               \
        return heuristic(&(P), preference, results, found);                                        \
    }                                                                                              \
    int P##Matmul(void *h, descriptor *what, const void *alpha, const void *a, void *a_layout,     \
                  const void *b, void *b_layout, const void *beta, const void *c, void *c_layout,  \
                  void *d, void *d_layout, const uint64_t *algorithm, void *scratch, size_t bytes, \
                  void *stream) {                                                                  \
        HANDLE_ENTRY(VENDOR);                                                                      \
        uint64_t of_a = (uint64_t)(what->attribute[0] - (P).as_is);                                \
        uint64_t of_b = (uint64_t)(what->attribute[1] - (P).as_is);                                \
        REQUIRE(of_a < 2 && of_b < 2 && c == d && c_layout == d_layout);                           \
        REQUIRE(algorithm[0] == ALGORITHM && algorithm[1] <= bytes);                               \
        product p = {placed(a_layout, a), placed(b_layout, b), placed(d_layout, d), of_a, of_b};   \
        handle given = {{0}, stream, scratch, bytes, .orderly = true};                             \
        return queue(device, &given, p, what->sum_type, alpha, beta);                              \
    }

LT_LIBRARY(cublasLt, CUDA)
LT_LIBRARY(hipblasLt, HIP)
