#include "ops/knn/cpu/job.h"

#include "base/arithmetic.h"
#include "ops/common/strided.h"

enum { ITEMS_FOR_A_THREAD = 4, FEWEST_PART_ELEMENTS = 1 << 15 };

void *aw_knn_take(aw_knn_room *room, int64_t count, size_t bytes) {
    void *taken = room->start ? room->start + room->used : NULL;
    room->used += aw_round_up(count * (int64_t)bytes, AW_LINE_BYTES);
    return taken;
}

static bool is_read_in_place(const aw_knn_vectors *vectors) {
    return vectors->dtype == AW_F32 && vectors->step == sizeof(float);
}

aw_rows aw_knn_read(const aw_simd *simd, const aw_knn_vectors *vectors, int64_t first,
                    int64_t count, float *buffer) {
    char *from = (char *)vectors->at + first * vectors->pitch;
    int64_t dimension = vectors->dimension, bytes = (int64_t)aw_dtype_size(vectors->dtype);
    if (bytes == 1 && vectors->step == 1) {
        for (int64_t r = 0; r < count; r++)
            simd->search->widen_bytes(buffer + r * dimension, from + r * vectors->pitch, dimension,
                                      vectors->dtype == AW_I8);
        return (aw_rows){buffer, count, dimension, dimension};
    }
    aw_strided patch = {
        from, vectors->dtype, 0, count, dimension, vectors->pitch / bytes, vectors->step / bytes};
    return aw_strided_read(simd, &patch, buffer);
}

static float *take_buffer(aw_knn_room *room, const aw_knn_vectors *vectors, int64_t count) {
    return aw_knn_take(room, is_read_in_place(vectors) ? 0 : count * vectors->dimension,
                       sizeof(float));
}

/* The memory of an item that is not the solver's. */
typedef struct belongings {
    float *queries;
    aw_entry *entries;
} belongings;

static belongings furnish(const aw_knn_job *job, aw_knn_item *item) {
    belongings own;
    item->selectors = aw_knn_take(&item->room, job->block_queries, sizeof *item->selectors);
    item->panel = take_buffer(&item->room, &job->search.base, job->panel_rows);
    own.queries = take_buffer(&item->room, &job->search.queries, job->block_queries);
    own.entries = aw_knn_take(&item->room, job->block_queries * aw_selector_room(job->search.k),
                              sizeof *own.entries);
    return own;
}

static void write_results(const aw_knn_search *search, int64_t query, const aw_entry *entries) {
    for (int64_t rank = 0; rank < search->k; rank++)
        aw_knn_write(search, query, rank, entries[rank]);
}

static void run_item(const aw_knn_job *job, int64_t number, aw_knn_room room) {
    const aw_knn_search *search = &job->search;
    int64_t part = number % job->parts, first = number / job->parts * job->block_queries;
    int64_t count = aw_min(job->block_queries, search->queries.count - first), k = search->k;
    aw_knn_item item = {.first_row = part * job->part_rows,
                        .end_row = aw_min((part + 1) * job->part_rows, search->base.count),
                        .room = room};
    belongings own = furnish(job, &item);
    item.queries = aw_knn_read(job->simd, &search->queries, first, count, own.queries);
    for (int64_t q = 0; q < count; q++)
        item.selectors[q] = aw_selector_start(own.entries + q * aw_selector_room(k), k);
    job->search_item(job, &item);
    for (int64_t q = 0; q < count; q++) {
        aw_selector *selector = &item.selectors[q];
        if (selector->count != 1 || k != 1) /* the usual case of k-means is finished */
            aw_selector_finish(selector);
        if (job->parts == 1)
            write_results(search, first + q, selector->entries);
        else
            memcpy(job->lists + ((first + q) * job->parts + part) * k, selector->entries,
                   (size_t)k * sizeof(aw_entry));
    }
}

static int64_t count_items(const aw_knn_job *job) {
    return aw_ceil_div(job->search.queries.count, job->block_queries) * job->parts;
}

static void search_task(const void *arguments, int64_t task, void *scratch) {
    const aw_knn_job *job = arguments;
    aw_knn_room room = {job->rooms ? job->rooms + task * job->room_bytes : scratch};
    for (int64_t item = task; item < count_items(job); item += job->tasks)
        run_item(job, item, room);
}

static void merge_task(const void *arguments, int64_t query, void *scratch) {
    const aw_knn_job *job = arguments;
    int64_t count = job->parts * job->search.k;
    aw_selector selector = aw_selector_start(scratch, job->search.k);
    for (int64_t i = 0; i < count; i++)
        aw_selector_offer(&selector, job->lists[query * count + i]);
    aw_selector_finish(&selector);
    write_results(&job->search, query, selector.entries);
}

/* Each part has to find its own k best, so queries are divided first. */
void aw_knn_divide(aw_knn_job *job, int threads, int64_t most_queries, int64_t grain) {
    const aw_knn_search *search = &job->search;
    int64_t queries = aw_max(search->queries.count, 1), rows = aw_max(search->base.count, 1);
    int64_t blocks = aw_ceil_div(queries, most_queries), parts = 1;
    int64_t fewest_rows =
        aw_max(16 * (int64_t)search->k, FEWEST_PART_ELEMENTS / search->base.dimension);
    int64_t most_parts = aw_max(rows / fewest_rows, 1);
    if (blocks >= threads || queries >= threads * aw_max(most_queries / 4, grain) ||
        blocks * most_parts < threads)
        blocks = aw_round_up(blocks, threads);
    else
        parts = aw_min(threads / aw_gcd(blocks, threads), most_parts);
    if (search->k == 1 && parts > 1)
        parts = aw_min(parts * ITEMS_FOR_A_THREAD, most_parts);
    job->block_queries = aw_round_up(aw_ceil_div(queries, blocks), grain);
    job->part_rows = aw_round_up(aw_ceil_div(rows, parts), job->panel_rows);
    job->parts = aw_ceil_div(rows, job->part_rows);
}

aw_status aw_knn_add_job(aw_program *program, const aw_spec *spec, aw_knn_job job, int threads,
                         int64_t solver_bytes, aw_place frame) {
    aw_knn_item sized = {0};
    furnish(&job, &sized);
    job.room_bytes = sized.room.used + solver_bytes;
    job.tasks = count_items(&job);
    aw_step step = {.task = search_task, .arguments = &job, .argument_bytes = sizeof job};
    aw_knn_bind(&step, &job.search, spec);
    aw_step_bind(&step, &job.frame, frame);
    if (job.room_bytes > AW_CPU_SCRATCH_BYTES) {
        job.tasks = aw_min(job.tasks, threads);
        aw_step_bind(&step, &job.rooms, aw_program_workspace(program, job.tasks * job.room_bytes));
    }
    int64_t listed = job.parts > 1 ? job.search.queries.count * job.parts * job.search.k : 0;
    if (listed)
        aw_step_bind(&step, &job.lists,
                     aw_program_workspace(program, listed * (int64_t)sizeof(aw_entry)));
    step.tasks = job.tasks;
    AW_TRY(aw_program_add(program, &step));
    step.task = merge_task;
    step.tasks = job.search.queries.count;
    return listed ? aw_program_add(program, &step) : AW_OK;
}
