#include "ops/index/job.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/tensor.h"
#include "ops/index/page_args.h"
#include "runtime/kernel.h"

#include <inttypes.h>
#include <stdio.h>

enum { BATCH_BYTES = 32 << 20 };

aw_status aw_job_begin(aw_job *job, const aw_device *device, aw_stream *stream) {
    if (stream->device != device)
        return AW_FAIL(AW_INVALID, "the index is on %s but the stream is on %s", device->info.id,
                       stream->device->info.id);
    bool capturing = false;
    AW_TRY(aw_stream_capturing(stream, &capturing));
    if (capturing)
        return AW_FAIL(AW_INVALID, "calls on an index wait for the device, so they cannot be "
                                   "captured; use another stream");
    *job = (aw_job){.stream = stream, .on_gpu = device->info.backend != AW_CPU};
    return aw_device_pool(stream->device, &job->pool);
}

aw_status aw_job_end(aw_job *job, aw_status status) {
    char cause[AW_MESSAGE_BYTES];
    if (status != AW_OK)
        snprintf(cause, sizeof cause, "%s", aw_last_error());
    aw_status waited = aw_stream_synchronize(job->stream);
    aw_job_release(job, 0);
    return status == AW_OK ? waited : AW_FAIL(status, "%s", cause);
}

static aw_status allocate(aw_job *job, int64_t count, int64_t item_bytes, bool on_host) {
    int64_t bytes = 0;
    if (job->count == AW_JOB_BUFFERS || !aw_add_product(&bytes, count, item_bytes))
        return AW_FAIL(AW_OUT_OF_MEMORY,
                       "there is no room for %" PRId64 " items of %" PRId64 " bytes", count,
                       item_bytes);
    void *address = NULL;
    if (!on_host)
        AW_TRY(aw_pool_alloc(job->pool, job->stream, (size_t)aw_max(bytes, 1), &address));
    else if (!(address = aw_host_new((size_t)aw_max(bytes, 1))))
        return AW_OUT_OF_MEMORY;
    job->buffers[job->count].address = address;
    job->buffers[job->count++].on_host = on_host;
    return AW_OK;
}

static void *take(aw_job *job, int64_t count, int64_t item_bytes, bool on_host) {
    if (job->status == AW_OK)
        job->status = allocate(job, count, item_bytes, on_host);
    return job->status == AW_OK ? job->buffers[job->count - 1].address : NULL;
}

void *aw_job_host(aw_job *job, int64_t count, int64_t item_bytes) {
    return take(job, count, item_bytes, true);
}

void *aw_job_device(aw_job *job, int64_t count, int64_t item_bytes) {
    return take(job, count, item_bytes, false);
}

void aw_job_release(aw_job *job, int mark) {
    while (job->count > mark) {
        void *address = job->buffers[--job->count].address;
        if (job->buffers[job->count].on_host)
            aw_host_free(address);
        else
            aw_job_free(job, address);
    }
}

void aw_job_free(aw_job *job, void *memory) {
    if (memory)
        aw_pool_free(job->pool, job->stream, memory);
}

aw_status aw_job_copy(aw_job *job, void *to, const void *from, int64_t bytes) {
    if (!bytes)
        return AW_OK;
    AW_TRY(aw_copy(job->stream, to, from, (size_t)bytes));
    return aw_stream_synchronize(job->stream);
}

int64_t aw_batch_rows(int64_t count, int64_t row_bytes) {
    return aw_max(1, aw_min(count, BATCH_BYTES / row_bytes));
}

aw_status aw_job_launch(aw_job *job, const aw_kernel_spec *kernel, int64_t blocks,
                        size_t shared_bytes, void *arguments, size_t bytes) {
    if (!blocks)
        return AW_OK;
    void *function = NULL;
    AW_TRY(aw_kernel_load(job->stream->device, kernel, &function));
    aw_launch_shape shape = {{(uint32_t)blocks, 1, 1}, AW_INDEX_THREADS, (uint32_t)shared_bytes};
    return aw_stream_launch(job->stream, function, &shape, arguments, bytes);
}

static aw_tensor_desc matrix_at(const void *address, aw_dtype dtype, int64_t rows,
                                int64_t columns) {
    return (aw_tensor_desc){sizeof(aw_tensor_desc), dtype,        2,
                            {rows, columns},        {columns, 1}, aw_address_alignment(address)};
}

aw_status aw_job_nearest(aw_job *job, aw_metric metric, aw_vectors base, const uint8_t *allowed,
                         aw_vectors queries, int64_t k, float *distances, int64_t *ids) {
    const void *operands[AW_KNN_OPERANDS] = {base.values, queries.values, distances,
                                             ids, [AW_KNN_FILTER] = allowed};
    aw_tensor_desc matrices[] = {
        matrix_at(base.values, AW_F32, base.count, base.dimensions),
        matrix_at(queries.values, AW_F32, queries.count, queries.dimensions),
        matrix_at(distances, AW_F32, queries.count, k), matrix_at(ids, AW_I64, queries.count, k)};
    aw_tensor_desc bits = {sizeof bits, AW_U8, 1, {aw_ceil_div(base.count, 8)}, {1}};
    const aw_tensor_desc *tensors[AW_KNN_OPERANDS] = {
        &matrices[0], &matrices[1], &matrices[2],
        &matrices[3], [AW_KNN_FILTER] = allowed ? &bits : NULL};
    return aw_knn(job->stream, &(aw_knn_desc){sizeof(aw_knn_desc), metric}, tensors, operands,
                  AW_KNN_OPERANDS);
}
