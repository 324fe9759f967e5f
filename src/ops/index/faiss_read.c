/* Loading a Faiss file whose outline has been checked. */
#include "ops/index/faiss.h"

#include <inttypes.h>

typedef struct loader {
    aw_job job;
    aw_input file;
    aw_faiss_outline outline;
    aw_index *index;
} loader;

static aw_status load_array(loader *it, aw_faiss_array array, int64_t item_bytes, void *items) {
    void *memory = aw_job_host(&it->job, array.count, item_bytes);
    *(void **)items = memory;
    AW_TRY(it->job.status);
    AW_TRY(aw_input_seek(&it->file, array.offset));
    return aw_input_read(&it->file, memory, array.count * item_bytes);
}

/* Into Flat's rows, or else into these slots. */
static aw_status load_rows(loader *it, const aw_page_slot *slots) {
    aw_index *index = it->index;
    int64_t count = it->outline.rows.count, row_bytes = aw_row_bytes(&index->type);
    int64_t most = aw_batch_rows(count, row_bytes);
    float *rows = aw_job_host(&it->job, aw_min(most, count), row_bytes);
    AW_TRY(it->job.status);
    AW_TRY(aw_input_seek(&it->file, it->outline.rows.offset));
    for (int64_t first = 0; first < count; first += most) {
        int64_t batch = aw_min(most, count - first);
        AW_TRY(aw_input_read(&it->file, rows, batch * row_bytes));
        if (slots)
            AW_TRY(aw_slots_write(&it->job, index->lists.vectors, slots + first, batch, rows));
        else
            AW_TRY(aw_job_copy(&it->job, index->flat.vectors + first * index->type.dimensions, rows,
                               batch * row_bytes));
    }
    return AW_OK;
}

static aw_status load_flat(loader *it) {
    aw_index *index = it->index;
    int64_t count = it->outline.count;
    AW_TRY(aw_flat_reserve(&it->job, index, count, it->outline.maps_ids));
    AW_TRY(load_rows(it, NULL));
    if (!it->outline.maps_ids)
        return AW_OK;
    AW_TRY(aw_input_seek(&it->file, it->outline.ids.offset));
    AW_TRY(aw_input_read(&it->file, index->flat.ids, count * (int64_t)sizeof(int64_t)));
    aw_index_note_ids(index, index->flat.ids, count);
    return AW_OK;
}

/* In place, from the last symbol back, to a byte for each. */
static void unpack(uint8_t *code, const aw_index_type *type) {
    for (int64_t part = type->parts - 1; part >= 0; part--) {
        int64_t bit = part * type->bits, last = bit + type->bits - 1;
        unsigned both = code[bit / 8] | (unsigned)code[last / 8] << 8;
        code[part] = (uint8_t)(both >> bit % 8 & ((1U << type->bits) - 1));
    }
}

static aw_status load_bodies(loader *it, const aw_page_slot *slots, int64_t *labels) {
    const aw_index_type *type = &it->index->type;
    const aw_lists *lists = &it->index->lists;
    int64_t pitch = lists->codes.words * (int64_t)sizeof(unsigned), done = 0, held = 0;
    int64_t most = aw_batch_rows(lists->stored, pitch);
    uint8_t *codes = aw_job_host(&it->job, most, pitch);
    AW_TRY(it->job.status);
    for (int64_t list = 0; list < lists->count; list++) {
        int64_t size = aw_list_size(lists, list);
        for (int64_t i = 0; i < size; i++) {
            AW_TRY(aw_input_read(&it->file, codes + held * pitch, aw_faiss_code_bytes(type)));
            if (type->bits < AW_MOST_BITS)
                unpack(codes + held * pitch, type);
            if (++held == most || done + held == lists->stored) {
                AW_TRY(aw_slots_write(&it->job, lists->codes, slots + done, held, codes));
                done += held;
                held = 0;
            }
        }
        AW_TRY(aw_input_read(&it->file, labels, size * (int64_t)sizeof *labels));
        labels += size;
    }
    return AW_OK;
}

/* Under a wrapper, a label is a row of the wrapper's arrays. */
static aw_status follow_labels(loader *it, const aw_page_slot *slots, int64_t *labels) {
    const aw_faiss_outline *outline = &it->outline;
    aw_page_slot *by_label = aw_job_host(&it->job, outline->count, sizeof *by_label);
    int64_t *ids = NULL;
    AW_TRY(load_array(it, outline->ids, sizeof *ids, &ids));
    for (int64_t i = 0; i < it->index->lists.stored; i++) {
        if (labels[i] < 0 || labels[i] >= outline->count || by_label[labels[i]].page)
            return AW_FAIL(AW_INVALID,
                           "%s is damaged: label %" PRId64 " is repeated or out of range",
                           it->file.path, labels[i]);
        by_label[labels[i]] = slots[i];
        labels[i] = outline->maps_ids ? ids[labels[i]] : labels[i];
    }
    return load_rows(it, by_label);
}

static aw_status load_ivf(loader *it) {
    aw_job *job = &it->job;
    aw_index *index = it->index;
    const aw_faiss_outline *outline = &it->outline;
    float *centroids = NULL, *codebook = NULL;
    AW_TRY(load_array(it, outline->centroids, aw_row_bytes(&index->type), &centroids));
    AW_TRY(load_array(it, outline->codebook, sizeof(float), &codebook));
    AW_TRY(aw_ivf_set_training(job, index, centroids, codebook));

    int64_t *sizes = aw_job_host(job, index->type.lists, sizeof *sizes), total = 0;
    int64_t *labels = aw_job_host(job, outline->bodies.count, sizeof *labels);
    AW_TRY(job->status);
    AW_TRY(aw_input_seek(&it->file, outline->sizes.offset));
    AW_TRY(aw_faiss_sizes_read(&it->file, outline, sizes, &total));
    if (total != outline->bodies.count)
        return AW_FAIL(AW_IO_ERROR, "%s changed while it was being read", it->file.path);
    aw_lists next;
    aw_page_slot *slots = NULL;
    AW_TRY(aw_lists_resize(job, &index->lists, sizes, &next));
    AW_TRY(aw_lists_settle(job, &index->lists, &next, AW_OK));
    AW_TRY(aw_lists_slots(job, &index->lists, &slots));
    AW_TRY(load_bodies(it, slots, labels));
    if (outline->maps_ids || index->type.reranks)
        AW_TRY(follow_labels(it, slots, labels));
    aw_index_note_ids(index, labels, total);
    return aw_slots_write(job, index->lists.ids, slots, total, labels);
}

static aw_status load(loader *it) {
    const aw_faiss_outline *outline = &it->outline;
    AW_TRY(aw_faiss_outline_read(&it->file, &it->outline));
    AW_TRY(aw_index_new(it->job.stream->device, &outline->type, &it->index));
    aw_index *index = it->index;
    if (outline->trained)
        AW_TRY(outline->type.lists ? load_ivf(it) : load_flat(it));
    index->maps_ids = outline->maps_ids;
    index->count = outline->count;
    index->next_id = aw_max(index->next_id, index->count);
    index->probes = outline->probes;
    index->rerank = outline->rerank;
    return AW_OK;
}

aw_status aw_index_read(aw_stream *stream, const char *path, aw_index **index) {
    AW_REQUIRE(index);
    *index = NULL;
    AW_REQUIRE(stream);
    AW_REQUIRE(path);
    loader it = {0};
    AW_TRY(aw_job_begin(&it.job, stream->device, stream));
    AW_TRY(aw_input_open(&it.file, path));
    aw_status status = aw_job_end(&it.job, load(&it));
    aw_input_close(&it.file);
    if (status == AW_OK)
        *index = it.index;
    else
        aw_index_destroy(it.index);
    return status;
}
