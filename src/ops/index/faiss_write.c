/* Saving an index as a Faiss file. */
#include "ops/index/faiss.h"

typedef struct saver {
    aw_job job;
    aw_draft file;
    const aw_index *index;
    int64_t count; /* that the headers give */
    bool maps_ids;

    /* Of inverted lists. Under a wrapper, the labels are rows of the wrapper's arrays. */
    aw_page_slot *slots, *by_label;
    int64_t *labels, *ids;
} saver;

static void put_tag(saver *it, const char *tag) {
    aw_draft_write(&it->file, tag, AW_TAG_BYTES);
}

/* The lowest bytes of a number. */
static void put(saver *it, int64_t number, int64_t bytes) {
    aw_draft_write(&it->file, &number, bytes);
}

static void put_float(saver *it, float number) {
    aw_draft_write(&it->file, &number, sizeof number);
}

static void put_header(saver *it, const char *tag, int64_t count, bool trained, aw_metric metric) {
    enum { UNUSED = 1 << 20 };
    put_tag(it, tag);
    put(it, it->index->type.dimensions, 4);
    put(it, count, 8);
    put(it, UNUSED, 8);
    put(it, UNUSED, 8);
    put(it, trained, 1);
    put(it, metric == AW_L2 ? AW_FAISS_L2 : AW_FAISS_INNER_PRODUCT, 4);
}

static void put_own_header(saver *it, const char *tag) {
    put_header(it, tag, it->count, it->index->trained, it->index->type.metric);
}

/* The rows are on the device: dense, or else the kept vectors by their labels. */
static aw_status put_flat(saver *it, aw_metric metric, int64_t count, const float *dense) {
    const aw_index_type *type = &it->index->type;
    put_header(it, metric == AW_L2 ? "IxF2" : "IxFI", count, true, metric);
    put(it, count * type->dimensions, 8);
    int64_t row_bytes = aw_row_bytes(type), most = aw_batch_rows(count, row_bytes);
    float *rows = aw_job_host(&it->job, most, row_bytes);
    AW_TRY(it->job.status);
    for (int64_t first = 0; first < count; first += most) {
        int64_t batch = aw_min(most, count - first);
        if (dense)
            AW_TRY(
                aw_job_copy(&it->job, rows, dense + first * type->dimensions, batch * row_bytes));
        else
            AW_TRY(aw_slots_read(&it->job, it->index->lists.vectors, it->by_label + first, batch,
                                 rows));
        aw_draft_write(&it->file, rows, batch * row_bytes);
    }
    return AW_OK;
}

static aw_status put_code(saver *it) {
    const aw_index_type *type = &it->index->type;
    float *codebook = NULL;
    AW_TRY(aw_ivf_codebook(&it->job, it->index, &codebook));
    put(it, type->codes_residuals, 1);
    put(it, aw_faiss_code_bytes(type), 8);
    put(it, type->dimensions, 8);
    put(it, type->parts, 8);
    put(it, type->bits, 8);
    put(it, type->dimensions << type->bits, 8);
    aw_draft_write(&it->file, codebook, aw_row_bytes(type) << type->bits);
    return AW_OK;
}

static void put_sizes(saver *it) {
    const aw_lists *lists = &it->index->lists;
    int64_t filled = 0;
    for (int64_t list = 0; list < lists->count; list++)
        filled += aw_list_size(lists, list) > 0;
    bool sparse = filled <= lists->count / 2;
    put_tag(it, sparse ? "sprs" : "full");
    put(it, sparse ? 2 * filled : lists->count, 8);
    for (int64_t list = 0; list < lists->count; list++) {
        int64_t size = aw_list_size(lists, list);
        if (sparse && size)
            put(it, list, 8);
        if (!sparse || size)
            put(it, size, 8);
    }
}

/* In place, from a byte for each symbol. */
static void pack(uint8_t *code, const aw_index_type *type) {
    unsigned pending = 0, bits = 0;
    uint8_t *to = code;
    for (int64_t part = 0; part < type->parts; part++) {
        pending |= (unsigned)code[part] << bits;
        bits += (unsigned)type->bits;
        if (bits >= 8) {
            *to++ = (uint8_t)pending;
            pending >>= 8;
            bits -= 8;
        }
    }
    if (bits)
        *to = (uint8_t)pending;
}

static aw_status put_bodies(saver *it) {
    const aw_index_type *type = &it->index->type;
    const aw_lists *lists = &it->index->lists;
    int64_t pitch = lists->codes.words * (int64_t)sizeof(unsigned);
    int64_t most = aw_batch_rows(lists->stored, pitch);
    uint8_t *codes = aw_job_host(&it->job, most, pitch);
    AW_TRY(it->job.status);
    for (int64_t list = 0, first = 0; list < lists->count; first += aw_list_size(lists, list++)) {
        int64_t size = aw_list_size(lists, list);
        for (int64_t i = first; i < first + size; i++) {
            if (i % most == 0)
                AW_TRY(aw_slots_read(&it->job, lists->codes, it->slots + i,
                                     aw_min(most, lists->stored - i), codes));
            if (type->bits < AW_MOST_BITS)
                pack(codes + i % most * pitch, type);
            aw_draft_write(&it->file, codes + i % most * pitch, aw_faiss_code_bytes(type));
        }
        aw_draft_write(&it->file, it->labels + first, size * (int64_t)sizeof(int64_t));
    }
    return AW_OK;
}

static aw_status put_ivf(saver *it) {
    const aw_index *index = it->index;
    const aw_index_type *type = &index->type;
    put_own_header(it, type->parts ? "IwPQ" : "IwFl");
    put(it, type->lists, 8);
    put(it, index->probes, 8);
    AW_TRY(put_flat(it, type->coarse_metric, index->trained ? type->lists : 0, index->centroids));
    put(it, 0, 1); /* no direct map */
    put(it, 0, 8);
    if (type->parts)
        AW_TRY(put_code(it));
    put_tag(it, "ilar");
    put(it, type->lists, 8);
    put(it, aw_faiss_code_bytes(type), 8);
    put_sizes(it);
    return put_bodies(it);
}

/* Faiss finds a vector to rerank by at the row that its label names. Where the ids cannot serve as
 * those rows, the vectors are numbered in order, and a map gives their ids. */
static aw_status choose_labels(saver *it) {
    aw_job *job = &it->job;
    const aw_lists *lists = &it->index->lists;
    AW_TRY(aw_lists_slots(job, lists, &it->slots));
    it->labels = it->ids = aw_job_host(job, lists->stored, sizeof *it->ids);
    AW_TRY(job->status);
    AW_TRY(aw_slots_read(job, lists->ids, it->slots, lists->stored, it->ids));
    if (!it->index->type.reranks && !it->maps_ids)
        return AW_OK;

    it->by_label = aw_job_host(job, it->count, sizeof *it->by_label);
    AW_TRY(job->status);
    for (int64_t i = 0; i < lists->stored && !it->maps_ids; i++) {
        int64_t id = it->ids[i];
        it->maps_ids = id < 0 || id >= it->count || it->by_label[id].page;
        if (!it->maps_ids)
            it->by_label[id] = it->slots[i];
    }
    if (!it->maps_ids)
        return AW_OK;
    it->count = lists->stored;
    it->by_label = it->slots;
    it->labels = aw_job_host(job, it->count, sizeof *it->labels);
    AW_TRY(job->status);
    for (int64_t i = 0; i < it->count; i++)
        it->labels[i] = i;
    return AW_OK;
}

static void put_normalizing(saver *it) {
    put_own_header(it, "IxPT");
    put(it, 1, 4);
    put_tag(it, "VNrm");
    put_float(it, 2);
    put(it, it->index->type.dimensions, 4);
    put(it, it->index->type.dimensions, 4);
    put(it, true, 1);
}

static aw_status save(saver *it) {
    const aw_index *index = it->index;
    const aw_index_type *type = &index->type;
    it->count = index->count;
    it->ids = index->flat.ids;
    it->maps_ids = index->maps_ids || it->ids;
    if (type->lists)
        AW_TRY(choose_labels(it));
    if (it->maps_ids)
        put_own_header(it, "IxMp");
    if (type->normalizes)
        put_normalizing(it);
    if (type->reranks)
        put_own_header(it, "IxRF");
    AW_TRY(type->lists ? put_ivf(it) : put_flat(it, type->metric, it->count, index->flat.vectors));
    if (type->reranks) {
        AW_TRY(put_flat(it, type->metric, it->count, NULL));
        put_float(it, (float)index->rerank);
    }
    if (it->maps_ids) {
        put(it, it->count, 8);
        for (int64_t i = 0; i < it->count; i++)
            put(it, it->ids ? it->ids[i] : i, 8);
    }
    return AW_OK;
}

aw_status aw_index_write(aw_index *index, aw_stream *stream, const char *path) {
    AW_REQUIRE(index);
    AW_REQUIRE(stream);
    AW_REQUIRE(path);
    saver it = {.index = index};
    AW_TRY(aw_job_begin(&it.job, index->device, stream));
    AW_TRY(aw_draft_open(&it.file, path));
    aw_lock_shared(&index->lock);
    aw_status status = aw_job_end(&it.job, save(&it));
    aw_unlock_shared(&index->lock);
    return aw_draft_close(&it.file, status);
}
