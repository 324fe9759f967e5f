#include "ops/knn/staging.h"

#include <anywave/pool.h>

#include <string.h>

bool aw_knn_is_dense(const aw_knn_vectors *vectors) {
    return vectors->step == (int64_t)aw_dtype_size(vectors->dtype) &&
           (vectors->count < 2 || vectors->pitch == vectors->dimension * vectors->step);
}

void aw_knn_gather(char *to, const aw_knn_vectors *vectors, int64_t first, int64_t count) {
    size_t bytes = aw_dtype_size(vectors->dtype);
    int64_t runs = vectors->step == (int64_t)bytes ? 1 : vectors->dimension;
    bytes *= (size_t)(vectors->dimension / runs);
    for (int64_t row = first; row < first + count; row++)
        for (int64_t run = 0; run < runs; run++, to += bytes)
            memcpy(to, vectors->at + row * vectors->pitch + run * vectors->step, bytes);
}

aw_status aw_knn_check_waitable(const aw_stream *stream) {
    bool capturing = false;
    AW_TRY(aw_stream_capturing(stream, &capturing));
    return capturing
               ? AW_FAIL(AW_INVALID, "this call waits for the stream, so it cannot be captured")
               : AW_OK;
}

aw_status aw_knn_borrow(aw_stream *stream, size_t bytes, void **memory) {
    aw_pool *pool = NULL;
    AW_TRY(aw_device_pool(stream->device, &pool));
    return aw_pool_alloc(pool, stream, bytes, memory);
}

aw_status aw_knn_give_back(aw_stream *stream, void *const *buffers, int count, aw_status status) {
    char message[AW_MESSAGE_BYTES] = "";
    if (status != AW_OK)
        aw_append(message, sizeof message, "%s", aw_last_error());
    aw_status own = aw_stream_synchronize(stream);
    for (int i = 0; i < count; i++) {
        aw_pool *pool = NULL;
        aw_status freed = buffers[i] ? aw_device_pool(stream->device, &pool) : AW_OK;
        if (pool)
            freed = aw_pool_free(pool, stream, buffers[i]);
        own = own == AW_OK ? freed : own;
    }
    return status == AW_OK ? own : AW_FAIL(status, "%s", message);
}

aw_status aw_knn_report(aw_knn_progress_fn progress, void *context, double done) {
    aw_status status = progress ? progress(context, done) : AW_OK;
    return status == AW_OK ? AW_OK : AW_FAIL(status, "the progress function stopped the work");
}
