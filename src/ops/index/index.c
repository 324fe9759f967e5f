/* The public functions of indexes: their checks and their locking. */
#include "ops/index/index.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/index/id_set.h"

#include <anywave/topk.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* Of queries and results that are on the device at a time. */
enum { SEARCH_BYTES = 128 << 20 };

aw_status aw_index_new(aw_device *device, const aw_index_type *type, aw_index **index) {
    AW_TRY(aw_index_type_check(type));
    int64_t code_words = type->parts ? aw_ceil_div(type->parts, 4) : type->dimensions;
    aw_index fresh = {
        .device = device,
        .type = *type,
        .lock = AW_SHARED_LOCK_INIT,
        .trained = !type->lists,
        .probes = 1,
        .rerank = 1,
        .lists = aw_lists_of(type->lists, code_words, type->reranks ? type->dimensions : 0)};
    AW_TRY(aw_stream_create(device, &fresh.last_stream));
    *index = aw_host_copy(&fresh, sizeof fresh);
    if (*index)
        return AW_OK;
    aw_stream_destroy(fresh.last_stream);
    return AW_OUT_OF_MEMORY;
}

aw_status aw_index_create(aw_device *device, int64_t dimensions, const char *description,
                          aw_metric metric, aw_index **index) {
    AW_REQUIRE(index);
    *index = NULL;
    AW_REQUIRE(device);
    AW_REQUIRE(description);
    if (metric != AW_L2 && metric != AW_INNER_PRODUCT && metric != AW_COSINE)
        return AW_FAIL(AW_INVALID, "metric is %d, which is no aw_metric", (int)metric);
    aw_index_type type = {dimensions, .metric = metric == AW_L2 ? AW_L2 : AW_INNER_PRODUCT};
    AW_TRY(aw_index_type_parse(description, &type));
    type.coarse_metric = type.metric;
    type.normalizes |= metric == AW_COSINE;
    AW_TRY(aw_index_new(device, &type, index));
    (*index)->maps_ids = !type.lists && strstr(description, "IDMap");
    return AW_OK;
}

static void clear(aw_job *job, aw_index *index) {
    aw_flat_clear(job, &index->flat);
    aw_lists_clear(job, &index->lists);
    index->count = index->next_id = 0;
}

aw_status aw_index_destroy(aw_index *index) {
    if (!index)
        return AW_OK;
    aw_job job = {index->last_stream, index->device->pool};
    clear(&job, index);
    aw_job_free(&job, index->centroids);
    aw_job_free(&job, index->codebook);
    aw_host_free(index);
    return aw_stream_destroy(job.stream);
}

aw_status aw_index_describe(aw_index *index, aw_index_info *info) {
    AW_REQUIRE(index);
    const aw_index_type *type = &index->type;
    bool cosine = type->normalizes && type->metric == AW_INNER_PRODUCT;
    aw_lock_shared(&index->lock);
    int64_t learnt_rows = index->trained ? type->lists + (type->parts ? 1 << type->bits : 0) : 0;
    aw_index_info ours = {.size = sizeof ours,
                          .metric = cosine ? AW_COSINE : type->metric,
                          .dimensions = type->dimensions,
                          .count = index->count,
                          .next_id = index->next_id,
                          .lists = type->lists,
                          .probes = index->probes,
                          .rerank = type->reranks ? index->rerank : 0,
                          .trained = index->trained,
                          .device_bytes =
                              (size_t)(index->flat.bytes + aw_lists_bytes(&index->lists) +
                                       learnt_rows * aw_row_bytes(type))};
    aw_unlock_shared(&index->lock);
    aw_index_type_spell(type, ours.description, sizeof ours.description);
    return aw_desc_write(info, &ours, sizeof ours, "info");
}

static aw_status check_effort(const aw_index *index, int64_t probes, double rerank) {
    if (probes < 0)
        return AW_FAIL(AW_INVALID, "probes is %" PRId64 "; it must be at least 1", probes);
    if (rerank != 0 && !(rerank >= 1 && isfinite((float)rerank)))
        return AW_FAIL(AW_INVALID, "rerank is %g; it must be at least 1, and finite", rerank);
    if (rerank != 0 && !index->type.reranks)
        return AW_FAIL(AW_INVALID, "this index keeps no vectors to re-rank by; end its "
                                   "description with \",RFlat\"");
    return AW_OK;
}

aw_status aw_index_configure(aw_index *index, int64_t probes, double rerank) {
    AW_REQUIRE(index);
    AW_TRY(check_effort(index, probes, rerank));
    aw_lock_alone(&index->lock);
    index->probes = probes ? probes : index->probes;
    index->rerank = rerank != 0 ? (float)rerank : index->rerank; /* as a file holds it */
    aw_unlock_shared(&index->lock);
    return AW_OK;
}

static aw_status check_array(const char *name, const void *array, int64_t count,
                             int64_t item_bytes) {
    int64_t bytes = 0;
    if (count < 0 || !aw_add_product(&bytes, count, 2 * item_bytes))
        return AW_FAIL(AW_INVALID, "there cannot be %" PRId64 " %s", count, name);
    return array || !count ? AW_OK : AW_FAIL(AW_INVALID, "the %s are NULL", name);
}

static aw_status check_trained(const aw_index *index) {
    return index->trained ? AW_OK : AW_FAIL(AW_INVALID, "the index must be trained first");
}

static aw_status begin_change(aw_job *job, aw_index *index, aw_stream *stream) {
    AW_REQUIRE(stream);
    AW_TRY(aw_job_begin(job, index->device, stream));
    aw_lock_alone(&index->lock);
    return AW_OK;
}

static aw_status end_call(aw_job *job, aw_index *index, aw_status status) {
    status = aw_job_end(job, status);
    aw_unlock_shared(&index->lock);
    return status;
}

aw_status aw_index_train(aw_index *index, aw_stream *stream, int64_t count, const float *vectors,
                         const aw_train_options *options) {
    AW_REQUIRE(index);
    AW_TRY(check_array("vectors", vectors, count, aw_row_bytes(&index->type)));
    aw_train_options ours = {0};
    if (options)
        AW_TRY(aw_desc_read(&ours, sizeof ours, options, "options"));
    if (ours.iterations < 0)
        return AW_FAIL(AW_INVALID, "iterations is %d; it must be at least 1", ours.iterations);
    aw_job job;
    AW_TRY(begin_change(&job, index, stream));
    return end_call(&job, index,
                    index->trained ? AW_OK : aw_ivf_train(&job, index, count, vectors, &ours));
}

void aw_index_note_ids(aw_index *index, const int64_t *ids, int64_t count) {
    for (int64_t i = 0; i < count; i++)
        index->next_id = aw_max(index->next_id, aw_min(ids[i], INT64_MAX - 1) + 1);
}

static aw_status add(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                     const int64_t *ids) {
    AW_TRY(check_trained(index));
    if (!count)
        return AW_OK;
    if (!ids) {
        if (count > INT64_MAX - index->next_id)
            return AW_FAIL(AW_INVALID, "no ids are left above the largest; give the vectors some");
        int64_t *next = aw_job_host(job, count, sizeof *next);
        AW_TRY(job->status);
        for (int64_t i = 0; i < count; i++)
            next[i] = index->next_id + i;
        ids = next;
    }
    for (int64_t i = 0; i < count; i++)
        if (ids[i] == -1)
            return AW_FAIL(AW_INVALID, "id %" PRId64 " is -1, which marks a missing result", i);
    AW_TRY((index->type.lists ? aw_ivf_add : aw_flat_add)(job, index, count, vectors, ids));
    index->count += count;
    aw_index_note_ids(index, ids, count);
    return AW_OK;
}

aw_status aw_index_add(aw_index *index, aw_stream *stream, int64_t count, const float *vectors,
                       const int64_t *ids) {
    AW_REQUIRE(index);
    AW_TRY(check_array("vectors", vectors, count, aw_row_bytes(&index->type)));
    aw_job job;
    AW_TRY(begin_change(&job, index, stream));
    return end_call(&job, index, add(&job, index, count, vectors, ids));
}

static aw_status remove_ids(aw_job *job, aw_index *index, int64_t count, const int64_t *ids) {
    aw_id_filter kept;
    AW_TRY(aw_id_filter_make(job, ids, count, false, &kept));
    if (!index->type.lists)
        return aw_flat_keep(job, index, &kept);
    int64_t before = index->lists.stored;
    AW_TRY(aw_lists_keep(job, &index->lists, &kept));
    index->count -= before - index->lists.stored;
    return AW_OK;
}

aw_status aw_index_remove(aw_index *index, aw_stream *stream, int64_t count, const int64_t *ids,
                          int64_t *removed) {
    AW_REQUIRE(index);
    AW_TRY(check_array("ids", ids, count, sizeof *ids));
    aw_job job;
    AW_TRY(begin_change(&job, index, stream));
    int64_t before = index->count;
    aw_status status = remove_ids(&job, index, count, ids);
    if (removed)
        *removed = before - index->count;
    return end_call(&job, index, status);
}

aw_status aw_index_reset(aw_index *index, aw_stream *stream) {
    AW_REQUIRE(index);
    aw_job job;
    AW_TRY(begin_change(&job, index, stream));
    clear(&job, index);
    return end_call(&job, index, AW_OK);
}

static aw_status search_all(aw_job *job, const aw_index *index, const aw_search_options *options,
                            const aw_search *given) {
    AW_TRY(check_trained(index));
    const aw_index_type *type = &index->type;
    int64_t count = given->queries.count, k = given->k, row_bytes = aw_row_bytes(type);
    aw_search batch = {.k = k, .probes = options->probes ? options->probes : index->probes};
    double rerank = options->rerank != 0 ? (float)options->rerank : index->rerank;
    if (type->reranks && !options->skip_rerank)
        batch.candidates = (int64_t)fmin((float)((double)k * rerank), (double)aw_topk_limit());
    if (options->filter != AW_FILTER_NONE)
        AW_TRY(aw_id_filter_make(job, options->filter_ids, options->filter_count,
                                 options->filter == AW_FILTER_ALLOW, &batch.filter));

    int64_t most = aw_min(count, aw_max(1, SEARCH_BYTES / (row_bytes + k * 12)));
    float *queries = aw_job_device(job, most, row_bytes);
    batch.distances = aw_job_device(job, most * k, sizeof(float));
    batch.ids = aw_job_device(job, most * k, sizeof(int64_t));
    AW_TRY(job->status);
    for (int64_t first = 0, mark = job->count; first < count; first += most) {
        batch.queries = (aw_vectors){queries, aw_min(most, count - first), type->dimensions};
        const float *from = given->queries.values + first * type->dimensions;
        size_t results = (size_t)(batch.queries.count * k);
        AW_TRY(aw_index_to_device(job, type, queries, from, batch.queries.count));
        AW_TRY((type->lists ? aw_ivf_search : aw_flat_search)(job, index, &batch));
        AW_TRY(aw_copy(job->stream, given->distances + first * k, batch.distances,
                       results * sizeof(float)));
        AW_TRY(aw_job_copy(job, given->ids + first * k, batch.ids,
                           (int64_t)(results * sizeof(int64_t))));
        aw_job_release(job, (int)mark);
    }
    return AW_OK;
}

aw_status aw_index_search(aw_index *index, aw_stream *stream, int64_t count, const float *queries,
                          int64_t k, const aw_search_options *options, float *distances,
                          int64_t *ids) {
    AW_REQUIRE(index);
    AW_REQUIRE(stream);
    if (k < 1 || k > aw_topk_limit())
        return AW_FAIL(AW_INVALID, "k is %" PRId64 "; it must be from 1 to %" PRId64, k,
                       aw_topk_limit());
    AW_TRY(check_array("queries", queries, count, aw_row_bytes(&index->type)));
    AW_TRY(check_array("distances", distances, count, k * (int64_t)sizeof *distances));
    AW_TRY(check_array("ids", ids, count, k * (int64_t)sizeof *ids));
    aw_search_options ours = {0};
    if (options)
        AW_TRY(aw_desc_read(&ours, sizeof ours, options, "options"));
    AW_TRY(check_effort(index, ours.probes, ours.rerank));
    if (ours.filter != AW_FILTER_ALLOW && ours.filter != AW_FILTER_DENY &&
        (ours.filter != AW_FILTER_NONE || ours.filter_count))
        return AW_FAIL(AW_INVALID, "filter is %d; it must allow or deny its ids", (int)ours.filter);
    AW_TRY(check_array("filter's ids", ours.filter_ids, ours.filter_count, sizeof(int64_t)));

    aw_search search = {{queries, count, index->type.dimensions}, k};
    search.distances = distances;
    search.ids = ids;
    aw_job job;
    AW_TRY(aw_job_begin(&job, index->device, stream));
    aw_lock_shared(&index->lock);
    return end_call(&job, index, search_all(&job, index, &ours, &search));
}
