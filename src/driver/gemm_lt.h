/* cuBLASLt and hipBLASLt, whose functions are the same but for a prefix and some constants. */
#ifndef AW_DRIVER_GEMM_LT_H
#define AW_DRIVER_GEMM_LT_H

#include "driver/gemm_library.h"
#include "driver/library.h"

#define AW_LT_FUNCTIONS(X)                                                                         \
    X(int, Create, (void **handle))                                                                \
    X(int, MatmulDescCreate, (void **product, int compute_type, int scale_type))                   \
    X(int, MatmulDescSetAttribute, (void *product, int name, const void *value, size_t bytes))     \
    X(int, MatmulDescDestroy, (void *product))                                                     \
    X(int, MatrixLayoutCreate,                                                                     \
      (void **layout, int type, uint64_t rows, uint64_t columns, int64_t pitch))                   \
    X(int, MatrixLayoutSetAttribute, (void *layout, int name, const void *value, size_t bytes))    \
    X(int, MatrixLayoutDestroy, (void *layout))                                                    \
    X(int, MatmulPreferenceCreate, (void **preference))                                            \
    X(int, MatmulPreferenceSetAttribute,                                                           \
      (void *preference, int name, const void *value, size_t bytes))                               \
    X(int, MatmulPreferenceDestroy, (void *preference))                                            \
    X(int, MatmulAlgoGetHeuristic,                                                                 \
      (void *handle, void *product, void *a, void *b, void *c, void *d, void *preference,          \
       int wanted, void *results, int *found))                                                     \
    X(int, Matmul,                                                                                 \
      (void *handle, void *product, const void *alpha, const void *a, void *a_layout,              \
       const void *b, void *b_layout, const void *beta, const void *c, void *c_layout, void *d,    \
       void *d_layout, const void *algorithm, void *scratch, size_t scratch_bytes, void *stream))

typedef struct aw_lt {
    struct {
        AW_LT_FUNCTIONS(AW_SYMBOL_FIELD)
    } call;
    aw_status (*check)(int result, const char *function);
    int (*compute_type)(const aw_gemm *gemm);
    int as_is, transposed;              /* operations */
    int operation_of_a, operation_of_b; /* a product's attributes */
    int batch_count, batch_stride;      /* a layout's */
    struct aw_lt_preference {
        int name; /* 0 ends the list */
        uint32_t value;
    } preferences[6];
} aw_lt;

aw_status aw_lt_choose(const aw_lt *lt, void *handle, aw_gemm *gemm);
aw_status aw_lt_run(const aw_lt *lt, void *handle, void *stream, const aw_gemm *gemm);

#endif
