/* The Flat index: dense rows in the order of their adding, for exact search. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/index/id_set.h"
#include "ops/index/index.h"

#include <string.h>

/* A growable buffer takes whole granules of memory, so an index begins without one. */
enum { SMALL_BYTES = 1 << 20 };

void aw_flat_clear(aw_job *job, aw_flat *flat) {
    aw_job_free(job, flat->vectors);
    aw_host_free(flat->ids);
    *flat = (aw_flat){0};
}

/* With virtual memory, addresses are set aside for all that the device could hold. Otherwise the
 * rows move to a buffer that is half as large again. */
static aw_status grow(aw_job *job, aw_flat *flat, int64_t bytes, int64_t used) {
    if (bytes <= flat->capacity) {
        AW_TRY(aw_pool_grow(job->pool, job->stream, flat->vectors, (size_t)bytes));
        flat->bytes = bytes;
        return AW_OK;
    }
    aw_pool_info pool = {.size = sizeof pool};
    AW_TRY(aw_pool_describe(job->pool, &pool));
    void *memory = NULL;
    int64_t capacity = aw_max((int64_t)pool.limit, bytes);
    if (!pool.virtual_memory || bytes <= SMALL_BYTES ||
        aw_pool_alloc_growable(job->pool, job->stream, (size_t)bytes, (size_t)capacity, &memory) !=
            AW_OK) {
        capacity = bytes = aw_max(bytes, flat->bytes + flat->bytes / 2);
        AW_TRY(aw_pool_alloc(job->pool, job->stream, (size_t)bytes, &memory));
    }
    aw_status status = aw_job_copy(job, memory, flat->vectors, used);
    aw_job_free(job, status == AW_OK ? flat->vectors : memory);
    if (status == AW_OK)
        *flat = (aw_flat){memory, bytes, capacity, flat->ids};
    return status;
}

aw_status aw_flat_reserve(aw_job *job, aw_index *index, int64_t count, bool with_ids) {
    aw_flat *flat = &index->flat;
    int64_t row_bytes = aw_row_bytes(&index->type);
    if (count > INT32_MAX)
        return AW_FAIL(AW_UNSUPPORTED, "a Flat index holds fewer than 2^31 vectors; shard it");
    if (count * row_bytes > flat->bytes)
        AW_TRY(grow(job, flat, count * row_bytes, index->count * row_bytes));
    if (!with_ids && !flat->ids)
        return AW_OK;
    int64_t *ids = aw_host_resize(flat->ids, (size_t)aw_max(count, 1) * sizeof *ids);
    if (!ids)
        return AW_OUT_OF_MEMORY;
    for (int64_t row = 0; !flat->ids && row < index->count; row++)
        ids[row] = row;
    flat->ids = ids;
    return AW_OK;
}

aw_status aw_flat_add(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                      const int64_t *ids) {
    const aw_index_type *type = &index->type;
    bool with_ids = false;
    for (int64_t i = 0; i < count; i++)
        with_ids |= ids[i] != index->count + i;
    AW_TRY(aw_flat_reserve(job, index, index->count + count, with_ids));
    if (index->flat.ids)
        memcpy(index->flat.ids + index->count, ids, (size_t)count * sizeof *ids);
    float *end = index->flat.vectors + index->count * type->dimensions;
    AW_TRY(aw_index_to_device(job, type, end, vectors, count));
    return aw_stream_synchronize(job->stream);
}

static bool row_passes(const aw_flat *flat, const aw_id_filter *filter, int64_t row) {
    return aw_id_filter_passes(filter, flat->ids ? flat->ids[row] : row);
}

/* Keeps the order, on which ties depend. */
aw_status aw_flat_keep(aw_job *job, aw_index *index, const aw_id_filter *filter) {
    aw_flat *flat = &index->flat;
    int64_t kept = 0, row_bytes = aw_row_bytes(&index->type), dimensions = index->type.dimensions;
    while (kept < index->count && row_passes(flat, filter, kept))
        kept++;
    if (kept == index->count)
        return AW_OK;
    int64_t most = aw_batch_rows(index->count - kept, row_bytes);
    float *rows = aw_job_host(job, most, row_bytes);
    AW_TRY(job->status);
    AW_TRY(aw_flat_reserve(job, index, index->count, true));
    for (int64_t first = kept; first < index->count; first += most) {
        int64_t batch = aw_min(most, index->count - first), passed = 0;
        AW_TRY(aw_job_copy(job, rows, flat->vectors + first * dimensions, batch * row_bytes));
        for (int64_t i = 0; i < batch; i++) {
            if (!row_passes(flat, filter, first + i))
                continue;
            memmove(rows + passed * dimensions, rows + i * dimensions, (size_t)row_bytes);
            flat->ids[kept + passed++] = flat->ids[first + i];
        }
        AW_TRY(aw_job_copy(job, flat->vectors + kept * dimensions, rows, passed * row_bytes));
        kept += passed;
    }
    index->count = kept;
    return AW_OK;
}

/* A bit for each row, on the device. */
static aw_status mark_rows(aw_job *job, const aw_index *index, const aw_id_filter *filter,
                           uint8_t **marks) {
    int64_t bytes = aw_ceil_div(index->count, 8);
    uint8_t *bits = aw_job_host(job, bytes, 1);
    *marks = aw_job_device(job, bytes, 1);
    AW_TRY(job->status);
    if (index->flat.ids) {
        for (int64_t row = 0; row < index->count; row++)
            bits[row / 8] |= (uint8_t)(row_passes(&index->flat, filter, row) << row % 8);
    } else {
        for (const long long *id = filter->ids; filter->count && id < filter->ids + filter->count;
             id++)
            if (*id >= 0 && *id < index->count)
                bits[*id / 8] |= (uint8_t)(1 << *id % 8);
        for (int64_t i = 0; !filter->allows && i < bytes; i++)
            bits[i] = (uint8_t)~bits[i];
    }
    return aw_job_copy(job, *marks, bits, bytes);
}

aw_status aw_flat_search(aw_job *job, const aw_index *index, const aw_search *search) {
    uint8_t *marks = NULL;
    if (!aw_id_filter_is_open(&search->filter) && index->count)
        AW_TRY(mark_rows(job, index, &search->filter, &marks));
    aw_vectors base = {index->flat.vectors, index->count, index->type.dimensions};
    AW_TRY(aw_job_nearest(job, index->type.metric, base, marks, search->queries, search->k,
                          search->distances, search->ids));
    if (!index->flat.ids)
        return AW_OK;
    int64_t results = search->queries.count * search->k;
    int64_t *ids = aw_job_host(job, results, sizeof *ids);
    AW_TRY(job->status);
    AW_TRY(aw_job_copy(job, ids, search->ids, results * (int64_t)sizeof *ids));
    for (int64_t i = 0; i < results; i++)
        ids[i] = ids[i] < 0 ? -1 : index->flat.ids[ids[i]];
    return aw_job_copy(job, search->ids, ids, results * (int64_t)sizeof *ids);
}
