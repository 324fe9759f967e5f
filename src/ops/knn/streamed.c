/* Search from host memory. Each slab of the base goes to the device once, and meets every batch of
 * queries. Its results are merged into the caller's, on the host. */
#include "base/arithmetic.h"
#include "base/memory.h"
#include "ops/common/check.h"
#include "ops/knn/staging.h"

#include <string.h>

enum {
    BASE = AW_KNN_BASE,
    QUERIES = AW_KNN_QUERIES,
    DISTANCES = AW_KNN_DISTANCES,
    IDS = AW_KNN_IDS,
    LABELS = AW_KNN_LABELS,
    FILTER = AW_KNN_FILTER,
    WORKSPACE = AW_KNN_OPERANDS
};

enum { GATHERED_BYTES = 16 << 20, MOST_BATCH = 1 << 16, FEWEST_WORKSPACE = 1 << 12 };

typedef struct streamer {
    aw_stream *stream;
    aw_knn_streaming options;
    aw_knn_search host;
    bool on_cpu; /* then inputs are read where they are */
    int64_t slab_rows, batch_queries, workspace_bytes;

    /* One slab against one batch. */
    aw_tensor_desc tensors[AW_KNN_OPERANDS];
    const void *operands[AW_KNN_OPERANDS];
    void *device[WORKSPACE + 1];
    aw_problem *problem;
    aw_plan *plan;
    size_t plan_bytes;
    float *distances; /* in host memory, as the next two are */
    int64_t *ids;
    char *gathered;
} streamer;

static int64_t vector_bytes(const aw_knn_vectors *vectors) {
    return vectors->dimension * (int64_t)aw_dtype_size(vectors->dtype);
}

static void describe(streamer *all, int operand, aw_dtype dtype, int64_t count, int64_t columns) {
    aw_tensor_init(&all->tensors[operand], sizeof *all->tensors, dtype, columns ? 2 : 1,
                   (int64_t[]){count, columns}, AW_CHANNELS_FIRST);
}

static aw_status stage_list(streamer *all, int operand, aw_dtype dtype, const void *from,
                            int64_t count) {
    describe(all, operand, dtype, count, 0);
    all->operands[operand] = all->on_cpu ? from : all->device[operand];
    return all->on_cpu || !count ? AW_OK
                                 : aw_copy(all->stream, all->device[operand], from,
                                           (size_t)count * aw_dtype_size(dtype));
}

static aw_status stage_vectors(streamer *all, int operand, const aw_knn_vectors *vectors,
                               int64_t first, int64_t count) {
    const char *from = vectors->at + first * vectors->pitch;
    int64_t bytes = vector_bytes(vectors), element = (int64_t)aw_dtype_size(vectors->dtype);
    describe(all, operand, vectors->dtype, count, vectors->dimension);
    all->operands[operand] = all->on_cpu ? from : all->device[operand];
    if (all->on_cpu) {
        all->tensors[operand].strides[0] = vectors->pitch / element;
        all->tensors[operand].strides[1] = vectors->step / element;
    }
    if (all->on_cpu || !count)
        return AW_OK;
    if (aw_knn_is_dense(vectors))
        return aw_copy(all->stream, all->device[operand], from, (size_t)(count * bytes));
    for (int64_t done = 0, piece = 0; done < count; done += piece) {
        piece = aw_min(aw_ceil_div(GATHERED_BYTES, aw_max(bytes, 1)), count - done);
        aw_knn_gather(all->gathered, vectors, first + done, piece);
        AW_TRY(aw_copy(all->stream, (char *)all->device[operand] + done * bytes, all->gathered,
                       (size_t)(piece * bytes)));
        AW_TRY(aw_stream_synchronize(all->stream));
    }
    return AW_OK;
}

/* Without labels a slab has its own bytes of the filter, since it begins at a multiple of 8. */
static aw_status stage_slab(streamer *all, int64_t first, int64_t rows) {
    const aw_knn_search *host = &all->host;
    AW_TRY(stage_vectors(all, BASE, &host->base, first, rows));
    if (host->labels)
        AW_TRY(stage_list(all, LABELS, AW_I64, host->labels + first, rows));
    if (host->filter_bytes < 0 || (host->labels && first))
        return AW_OK;
    int64_t begin = aw_min(first / 8, host->filter_bytes), bytes = host->filter_bytes - begin;
    return stage_list(all, FILTER, AW_U8, host->filter + begin,
                      host->labels ? bytes : aw_min(bytes, aw_ceil_div(rows, 8)));
}

/* Keeps the plan while the shapes stay the same. */
static aw_status plan_for_shapes(streamer *all) {
    const aw_tensor_desc *tensors[AW_KNN_OPERANDS];
    for (int i = 0; i < AW_KNN_OPERANDS; i++)
        tensors[i] = all->tensors[i].size ? &all->tensors[i] : NULL;
    aw_problem *before = all->problem;
    aw_knn_desc desc = {sizeof desc, all->host.metric};
    aw_status status = aw_knn_problem(&desc, tensors, AW_KNN_OPERANDS, &all->problem);
    bool same = before && all->problem && !memcmp(before, all->problem, before->op->problem_bytes);
    aw_problem_destroy(before);
    if (status != AW_OK || same)
        return status;
    aw_plan_destroy(all->plan);
    all->plan = NULL;
    aw_plan_options options = {sizeof options, .limit_workspace = true,
                               .workspace_limit = (size_t)all->workspace_bytes};
    AW_TRY(aw_plan_create(all->stream->device, all->problem, &options, &all->plan));
    aw_candidate choice = {.size = sizeof choice};
    AW_TRY(aw_plan_describe(all->plan, &choice));
    if (choice.workspace <= all->plan_bytes)
        return AW_OK;
    status = aw_knn_give_back(all->stream, &all->device[WORKSPACE], 1, AW_OK);
    all->device[WORKSPACE] = NULL;
    all->plan_bytes = choice.workspace;
    return status == AW_OK ? aw_knn_borrow(all->stream, all->plan_bytes, &all->device[WORKSPACE])
                           : status;
}

static float *distance_at(const aw_knn_search *host, int64_t query, int64_t rank) {
    return host->distances + query * host->distance_strides[0] + rank * host->distance_strides[1];
}

static long long *id_at(const aw_knn_search *host, int64_t query, int64_t rank) {
    return host->ids + query * host->id_strides[0] + rank * host->id_strides[1];
}

/* Earlier slabs have the lower rows, and so win ties. */
static bool beats(const aw_knn_search *host, float distance, int64_t query, int64_t rank) {
    float held = *distance_at(host, query, rank);
    return *id_at(host, query, rank) == -1 ||
           (host->metric == AW_L2 ? distance < held : distance > held);
}

/* Counts what is kept of each list, and then merges in place, from the back. */
static void merge_results(const aw_knn_search *host, int64_t query, const float *distances,
                          const int64_t *ids, int64_t added_to_ids, bool first_slab) {
    int64_t old = 0, fresh = first_slab ? host->k : 0;
    for (; old + fresh < host->k; old++)
        while (old + fresh < host->k && beats(host, distances[fresh], query, old))
            fresh++;
    old = host->k - fresh;
    for (int64_t to = host->k - 1; fresh; to--) {
        if (old && beats(host, distances[fresh - 1], query, old - 1)) {
            old--;
            *distance_at(host, query, to) = *distance_at(host, query, old);
            *id_at(host, query, to) = *id_at(host, query, old);
        } else {
            fresh--;
            *distance_at(host, query, to) = distances[fresh];
            *id_at(host, query, to) =
                ids[fresh] < 0 ? -1 : (int64_t)((uint64_t)ids[fresh] + (uint64_t)added_to_ids);
        }
    }
}

static aw_status search_batch(streamer *all, int64_t first_row, int64_t first, int64_t queries) {
    const aw_knn_search *host = &all->host;
    int64_t k = host->k;
    if (!first_row || queries < host->queries.count)
        AW_TRY(stage_vectors(all, QUERIES, &host->queries, first, queries));
    describe(all, DISTANCES, AW_F32, queries, k);
    describe(all, IDS, AW_I64, queries, k);
    AW_TRY(plan_for_shapes(all));
    AW_TRY(aw_plan_run(all->plan, all->stream, all->operands, AW_KNN_OPERANDS,
                       all->device[WORKSPACE], all->plan_bytes));
    size_t results = (size_t)(queries * k);
    AW_TRY(aw_copy(all->stream, all->distances, all->device[DISTANCES], results * sizeof(float)));
    AW_TRY(aw_copy(all->stream, all->ids, all->device[IDS], results * sizeof(int64_t)));
    AW_TRY(aw_stream_synchronize(all->stream));
    for (int64_t q = 0; q < queries; q++)
        merge_results(host, first + q, all->distances + q * k, all->ids + q * k,
                      host->first_id + (host->labels ? 0 : first_row), !first_row);
    return AW_OK;
}

/* Half of the limit is for a slab, an eighth for a batch, and the rest for the workspace. */
static aw_status divide_memory(streamer *all) {
    const aw_knn_search *host = &all->host;
    int64_t limit =
        (int64_t)(all->options.memory_limit > INT64_MAX / 2 ? INT64_MAX / 2
                                                            : all->options.memory_limit);
    limit = limit ? limit : aw_min(all->stream->device->info.memory_bytes / 4, INT64_C(4) << 30);
    int64_t row = vector_bytes(&host->base) + (host->labels ? 8 : 1);
    int64_t query = vector_bytes(&host->queries) + 12 * (int64_t)host->k;
    int64_t filter = host->labels ? aw_max(host->filter_bytes, 0) : 0;
    int64_t least = filter + aw_max(aw_max(16 * row, 8 * query), FEWEST_WORKSPACE);
    if (limit < least)
        return AW_FAIL(AW_INVALID, "memory_limit is %lld bytes; this search needs at least %lld",
                       (long long)limit, (long long)least);
    limit -= filter;
    int64_t rows = aw_max(host->base.count, 1), queries = host->queries.count;
    int64_t slabs = aw_ceil_div(rows, aw_min(limit / 2 / row, INT32_MAX) / 8 * 8);
    all->slab_rows = aw_round_up(aw_ceil_div(rows, slabs), 8);
    all->batch_queries =
        aw_ceil_div(queries, aw_ceil_div(queries, aw_min(limit / 8 / query, MOST_BATCH)));
    all->workspace_bytes =
        limit - all->slab_rows * row - all->batch_queries * query - 256 * WORKSPACE;
    all->workspace_bytes = aw_max(all->workspace_bytes, 0);
    return AW_OK;
}

static aw_status allocate(streamer *all) {
    const aw_knn_search *host = &all->host;
    int64_t results = all->batch_queries * host->k;
    const int64_t bytes[AW_KNN_OPERANDS] = {
        all->slab_rows * vector_bytes(&host->base),
        all->batch_queries * vector_bytes(&host->queries),
        4 * results,
        8 * results,
        host->labels ? 8 * all->slab_rows : 0,
        aw_max(host->labels ? host->filter_bytes : aw_min(host->filter_bytes, all->slab_rows / 8),
               0)};
    for (int i = 0; i < AW_KNN_OPERANDS; i++) {
        if (!all->on_cpu || i == DISTANCES || i == IDS)
            AW_TRY(aw_knn_borrow(all->stream, (size_t)bytes[i], &all->device[i]));
        all->operands[i] = all->device[i];
    }
    bool gathers =
        !all->on_cpu && !(aw_knn_is_dense(&host->base) && aw_knn_is_dense(&host->queries));
    all->gathered = aw_host_new(gathers ? GATHERED_BYTES + 4 * (size_t)host->base.dimension : 1);
    all->distances = aw_host_new((size_t)bytes[DISTANCES]);
    all->ids = aw_host_new((size_t)bytes[IDS]);
    return all->gathered && all->distances && all->ids ? AW_OK : AW_OUT_OF_MEMORY;
}

static aw_status search_all(streamer *all) {
    int64_t rows = all->host.base.count, queries = all->host.queries.count;
    AW_TRY(divide_memory(all));
    AW_TRY(allocate(all));
    for (int64_t row = 0; row < aw_max(rows, 1); row += all->slab_rows) {
        int64_t slab = aw_min(all->slab_rows, rows - row);
        AW_TRY(stage_slab(all, row, slab));
        for (int64_t first = 0, batch = 0; first < queries; first += batch) {
            batch = aw_min(all->batch_queries, queries - first);
            AW_TRY(search_batch(all, row, first, batch));
            double done = (double)row + (double)slab * ((double)(first + batch) / (double)queries);
            AW_TRY(aw_knn_report(all->options.progress, all->options.context,
                                 rows ? done / (double)rows : 1));
        }
    }
    return AW_OK;
}

/* Checks the search as one on the CPU, whose base is cut to the rows that a problem may have. */
static aw_status read_search(aw_knn_search *host, const aw_knn_desc *knn,
                             const aw_tensor_desc *const *tensors, const void *const *operands,
                             int32_t operand_count) {
    aw_tensor_desc copies[AW_KNN_OPERANDS] = {{0}};
    const aw_tensor_desc *present[AW_KNN_OPERANDS] = {0};
    const void *addresses[AW_MAX_OPERANDS] = {0};
    for (int i = 0; i < aw_min(operand_count, AW_KNN_OPERANDS); i++)
        if (tensors[i]) {
            AW_TRY(aw_tensor_read(&copies[i], tensors[i], aw_knn_operand_names[i]));
            present[i] = &copies[i];
            addresses[i] = operands[i];
        }
    int64_t rows = copies[BASE].shape[0];
    if (rows > INT32_MAX && (!present[LABELS] || copies[LABELS].shape[0] == rows))
        copies[BASE].shape[0] = copies[LABELS].shape[0] = INT32_MAX;
    aw_problem *problem = NULL;
    AW_TRY(aw_knn_problem(knn, present, AW_KNN_OPERANDS, &problem));
    *host = aw_knn_search_of(aw_spec_of(problem));
    aw_status status =
        aw_problem_check_addresses(problem, &(aw_device_info){.backend = AW_CPU}, addresses, true);
    aw_problem_destroy(problem);
    host->base.count = rows;
    host->base.at = addresses[BASE];
    host->queries.at = addresses[QUERIES];
    host->distances = (float *)addresses[DISTANCES];
    host->ids = (long long *)addresses[IDS];
    host->labels = addresses[LABELS];
    host->filter = addresses[FILTER];
    return status;
}

aw_status aw_knn_streamed(aw_stream *stream, const aw_knn_desc *knn,
                          const aw_tensor_desc *const *tensors, const void *const *operands,
                          int32_t operand_count, const aw_knn_streaming *streaming) {
    AW_REQUIRE(stream);
    AW_REQUIRE(tensors);
    AW_REQUIRE(operands);
    streamer all = {stream, .on_cpu = stream->device->info.backend == AW_CPU};
    if (streaming)
        AW_TRY(aw_desc_read(&all.options, sizeof all.options, streaming, "streaming"));
    AW_TRY(read_search(&all.host, knn, tensors, operands, operand_count));
    AW_TRY(aw_knn_check_waitable(stream));
    if (!all.host.queries.count)
        return AW_OK;
    aw_status status = search_all(&all);
    status = aw_knn_give_back(stream, all.device, AW_COUNT(all.device), status);
    aw_plan_destroy(all.plan);
    aw_problem_destroy(all.problem);
    void *owned[] = {all.distances, all.ids, all.gathered};
    for (int i = 0; i < AW_COUNT(owned); i++)
        aw_host_free(owned[i]);
    return status;
}
