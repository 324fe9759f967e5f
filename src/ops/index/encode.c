/* Adding vectors to inverted lists: each one's list, and then its code. */
#include "base/arithmetic.h"
#include "driver/cpu/threads.h"
#include "ops/index/index.h"

enum { WORD = 4, ALIGNED_FLOATS = 4 };

aw_status aw_ivf_assign(aw_job *job, const aw_index_type *type, const float *device_centroids,
                        const float *vectors, int64_t count, int64_t *lists) {
    int mark = job->count;
    int64_t most = aw_batch_rows(count, aw_row_bytes(type));
    float *rows = aw_job_device(job, most, aw_row_bytes(type));
    float *distances = aw_job_device(job, most, sizeof *distances);
    int64_t *nearest = aw_job_device(job, most, sizeof *nearest);
    AW_TRY(job->status);
    aw_vectors centroids = {device_centroids, type->lists, type->dimensions};
    for (int64_t first = 0; first < count; first += most) {
        aw_vectors batch = {rows, aw_min(most, count - first), type->dimensions};
        AW_TRY(
            aw_index_to_device(job, type, rows, vectors + first * type->dimensions, batch.count));
        AW_TRY(aw_job_nearest(job, type->coarse_metric, centroids, NULL, batch, 1, distances,
                              nearest));
        AW_TRY(aw_job_copy(job, lists + first, nearest, batch.count * (int64_t)sizeof *lists));
    }
    aw_job_release(job, mark);
    return AW_OK;
}

/* A batch of vectors on the host, and what encoding them takes. */
typedef struct encoder {
    const aw_index_type *type;
    int64_t most, code_bytes;
    float *rows;
    uint8_t *codes;

    float *centroids; /* on the host; NULL where the vectors themselves are encoded */
    float *codebook;  /* on the device, part by part, as are the rest */
    float *pieces, *device_pieces;
    float *distances;
    int64_t *symbols, *device_symbols;
} encoder;

static aw_status prepare(aw_job *job, const aw_index *index, encoder *it) {
    const aw_index_type *type = it->type;
    int64_t row_bytes = aw_row_bytes(type);
    float *codebook = NULL;
    AW_TRY(aw_ivf_codebook(job, index, &codebook));
    it->code_bytes = index->lists.codes.words * WORD;
    it->codes = aw_job_host(job, it->most, it->code_bytes);
    it->centroids = type->codes_residuals ? aw_job_host(job, type->lists, row_bytes) : NULL;
    it->codebook = aw_job_device(job, INT64_C(1) << type->bits, row_bytes);
    it->pieces = aw_job_host(job, it->most, row_bytes);
    it->device_pieces = aw_job_device(job, it->most, row_bytes);
    it->distances = aw_job_device(job, it->most, sizeof(float));
    it->symbols = aw_job_host(job, it->most * type->parts, sizeof(int64_t));
    it->device_symbols = aw_job_device(job, it->most * type->parts, sizeof(int64_t));
    AW_TRY(job->status);
    if (it->centroids)
        AW_TRY(aw_job_copy(job, it->centroids, index->centroids, type->lists * row_bytes));
    return aw_job_copy(job, it->codebook, codebook, row_bytes << type->bits);
}

typedef struct batch {
    encoder it;
    const int64_t *lists;
    int64_t count, pitch; /* rows, and rows from one part to the next */
} batch;

enum { TASK_ROWS = 64 };

static void split_rows(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const batch *all = arguments;
    int64_t dimensions = all->it.type->dimensions, width = dimensions / all->it.type->parts;
    for (int64_t part = 0; part < all->it.type->parts; part++)
        for (int64_t i = task * TASK_ROWS; i < aw_min((task + 1) * TASK_ROWS, all->count); i++) {
            const float *row = all->it.rows + i * dimensions + part * width;
            float *piece = all->it.pieces + (part * all->pitch + i) * width;
            int64_t centroid = aw_max(all->lists[i], 0) * dimensions + part * width;
            for (int64_t d = 0; d < width; d++)
                piece[d] = row[d] - (all->it.centroids ? all->it.centroids[centroid + d] : 0);
        }
}

static void join_symbols(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const batch *all = arguments;
    for (int64_t part = 0; part < all->it.type->parts; part++)
        for (int64_t i = task * TASK_ROWS; i < aw_min((task + 1) * TASK_ROWS, all->count); i++)
            all->it.codes[i * all->it.code_bytes + part] =
                (uint8_t)aw_max(all->it.symbols[part * all->pitch + i], 0);
}

/* Each part's symbol is the nearest of its codebook, by exact search. */
static aw_status encode(aw_job *job, const encoder *it, const int64_t *lists, int64_t count) {
    const aw_index_type *type = it->type;
    int64_t width = type->dimensions / type->parts, symbols = INT64_C(1) << type->bits;
    batch all = {*it, lists, count, aw_round_up(count, ALIGNED_FLOATS)};
    AW_TRY(aw_threads_run(split_rows, &all, aw_ceil_div(count, TASK_ROWS)));
    AW_TRY(aw_job_copy(job, it->device_pieces, it->pieces, all.pitch * aw_row_bytes(type)));
    for (int64_t part = 0; part < type->parts; part++) {
        aw_vectors book = {it->codebook + part * symbols * width, symbols, width};
        aw_vectors pieces = {it->device_pieces + part * all.pitch * width, count, width};
        AW_TRY(aw_job_nearest(job, AW_L2, book, NULL, pieces, 1, it->distances,
                              it->device_symbols + part * all.pitch));
    }
    AW_TRY(aw_job_copy(job, it->symbols, it->device_symbols,
                       all.pitch * type->parts * (int64_t)sizeof(int64_t)));
    return aw_threads_run(join_symbols, &all, aw_ceil_div(count, TASK_ROWS));
}

static aw_status store(aw_job *job, const aw_lists *next, const encoder *it, const float *vectors,
                       const int64_t *lists, const aw_page_slot *slots, int64_t count) {
    for (int64_t first = 0; first < count; first += it->most) {
        int64_t rows = aw_min(it->most, count - first);
        AW_TRY(aw_index_to_host(job, it->type, it->rows, vectors + first * it->type->dimensions,
                                rows));
        if (it->codes)
            AW_TRY(encode(job, it, lists + first, rows));
        AW_TRY(aw_slots_write(job, next->codes, slots + first, rows,
                              it->codes ? (void *)it->codes : it->rows));
        AW_TRY(aw_slots_write(job, next->vectors, slots + first, rows, it->rows));
    }
    return AW_OK;
}

aw_status aw_ivf_add(aw_job *job, aw_index *index, int64_t count, const float *vectors,
                     const int64_t *ids) {
    const aw_index_type *type = &index->type;
    encoder it = {type, aw_round_up(aw_batch_rows(count, aw_row_bytes(type)), ALIGNED_FLOATS)};
    it.rows = aw_job_host(job, it.most, aw_row_bytes(type));
    int64_t *lists = aw_job_host(job, count, sizeof *lists);
    int64_t *sizes = aw_job_host(job, type->lists, sizeof *sizes);
    aw_page_slot *slots = aw_job_host(job, count, sizeof *slots);
    AW_TRY(job->status);
    if (type->parts)
        AW_TRY(prepare(job, index, &it));
    AW_TRY(aw_ivf_assign(job, type, index->centroids, vectors, count, lists));

    for (int64_t list = 0; list < type->lists; list++)
        sizes[list] = aw_list_size(&index->lists, list);
    for (int64_t i = 0; i < count; i++)
        if (lists[i] >= 0)
            slots[i].slot = sizes[lists[i]]++;
    aw_lists next;
    AW_TRY(aw_lists_resize(job, &index->lists, sizes, &next));
    for (int64_t i = 0; i < count; i++)
        if (lists[i] >= 0)
            slots[i] = aw_list_slot(&next, lists[i], slots[i].slot);
    aw_status status = store(job, &next, &it, vectors, lists, slots, count);
    if (status == AW_OK)
        status = aw_slots_write(job, next.ids, slots, count, ids);
    return aw_lists_settle(job, &index->lists, &next, status);
}
