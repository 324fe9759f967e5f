#include "driver/gemm_lt.h"

#include <string.h>

enum { MOST_SCRATCH_PREFERENCE = 1 }; /* for both vendors */

#define CALL(function, ...) lt->check(lt->call.function(__VA_ARGS__), #function)

typedef struct descriptors {
    void *product, *a, *b, *c, *preference;
} descriptors;

static aw_status describe_matrix(const aw_lt *lt, const aw_gemm *gemm, const aw_gemm_matrix *matrix,
                                 int64_t rows, int64_t columns, void **layout) {
    aw_dtype dtype = matrix == &gemm->c ? gemm->result_dtype : gemm->dtype;
    int32_t batches = (int32_t)gemm->batches;
    AW_TRY(CALL(MatrixLayoutCreate, layout, aw_gemm_type(dtype),
                (uint64_t)(matrix->transposed ? columns : rows),
                (uint64_t)(matrix->transposed ? rows : columns), matrix->pitch));
    AW_TRY(CALL(MatrixLayoutSetAttribute, *layout, lt->batch_count, &batches, sizeof batches));
    return CALL(MatrixLayoutSetAttribute, *layout, lt->batch_stride, &matrix->batch_stride,
                sizeof matrix->batch_stride);
}

static aw_status describe(const aw_lt *lt, const aw_gemm *gemm, descriptors *d) {
    int32_t of_a = gemm->a.transposed ? lt->transposed : lt->as_is;
    int32_t of_b = gemm->b.transposed ? lt->transposed : lt->as_is;
    AW_TRY(CALL(MatmulDescCreate, &d->product, lt->compute_type(gemm),
                aw_gemm_type(gemm->dtype == AW_F64 ? AW_F64 : AW_F32)));
    AW_TRY(CALL(MatmulDescSetAttribute, d->product, lt->operation_of_a, &of_a, sizeof of_a));
    AW_TRY(CALL(MatmulDescSetAttribute, d->product, lt->operation_of_b, &of_b, sizeof of_b));
    AW_TRY(describe_matrix(lt, gemm, &gemm->a, gemm->m, gemm->k, &d->a));
    AW_TRY(describe_matrix(lt, gemm, &gemm->b, gemm->k, gemm->n, &d->b));
    return describe_matrix(lt, gemm, &gemm->c, gemm->m, gemm->n, &d->c);
}

static void destroy(const aw_lt *lt, const descriptors *d) {
    void *layouts[] = {d->a, d->b, d->c};
    for (int i = 0; i < AW_COUNT(layouts); i++)
        if (layouts[i])
            lt->call.MatrixLayoutDestroy(layouts[i]);
    if (d->product)
        lt->call.MatmulDescDestroy(d->product);
    if (d->preference)
        lt->call.MatmulPreferenceDestroy(d->preference);
}

static aw_status ask_for_algorithm(const aw_lt *lt, void *handle, aw_gemm *gemm, descriptors *d) {
    uint64_t scratch_bytes = gemm->scratch_bytes;
    AW_TRY(describe(lt, gemm, d));
    AW_TRY(CALL(MatmulPreferenceCreate, &d->preference));
    AW_TRY(CALL(MatmulPreferenceSetAttribute, d->preference, MOST_SCRATCH_PREFERENCE,
                &scratch_bytes, sizeof scratch_bytes));
    for (const struct aw_lt_preference *p = lt->preferences; p->name; p++)
        AW_TRY(
            CALL(MatmulPreferenceSetAttribute, d->preference, p->name, &p->value, sizeof p->value));
    /* A result has 96 bytes or fewer, and begins with its algorithm, which has 64 or fewer. */
    uint64_t result[16] = {0};
    int found = 0;
    AW_TRY(CALL(MatmulAlgoGetHeuristic, handle, d->product, d->a, d->b, d->c, d->c, d->preference,
                1, result, &found));
    if (!found)
        return AW_FAIL(AW_UNSUPPORTED, "the library has no algorithm for %s on this card",
                       aw_dtype_name(gemm->dtype));
    memcpy(gemm->algorithm, result, sizeof gemm->algorithm);
    return AW_OK;
}

aw_status aw_lt_choose(const aw_lt *lt, void *handle, aw_gemm *gemm) {
    descriptors d = {0};
    aw_status status = ask_for_algorithm(lt, handle, gemm, &d);
    destroy(lt, &d);
    return status;
}

aw_status aw_lt_run(const aw_lt *lt, void *handle, void *stream, const aw_gemm *gemm) {
    descriptors d = {0};
    aw_status status = describe(lt, gemm, &d);
    if (status == AW_OK)
        status =
            CALL(Matmul, handle, d.product, aw_gemm_scalar(gemm, true), gemm->a.address, d.a,
                 gemm->b.address, d.b, aw_gemm_scalar(gemm, gemm->accumulate), gemm->c.address, d.c,
                 gemm->c.address, d.c, gemm->algorithm, gemm->scratch, gemm->scratch_bytes, stream);
    destroy(lt, &d);
    return status;
}
