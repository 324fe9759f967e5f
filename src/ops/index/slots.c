/* Moving what the slots of inverted lists hold. */
#include "base/arithmetic.h"
#include "ops/index/id_set.h"
#include "ops/index/kernels.h"
#include "ops/index/lists.h"

#include <string.h>

enum { WORD = 4, TASK_SLOTS = 256 };

static void move_on_cpu(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_move_args *args = arguments;
    aw_page_field field = args->field;
    for (int64_t i = task * TASK_SLOTS; i < aw_min((task + 1) * TASK_SLOTS, args->count); i++) {
        aw_page_slot slot = args->slots[i];
        char *row = (char *)(args->rows + i * field.words);
        if (!slot.page && !args->to_pages)
            memset(row, 0xff, (size_t)field.words * WORD);
        for (int64_t w = 0; slot.page && w < field.words; w++) {
            void *word =
                slot.page + field.start + slot.slot * field.slot_step + w * field.word_step;
            memcpy(args->to_pages ? word : row + w * WORD, args->to_pages ? row + w * WORD : word,
                   WORD);
        }
    }
}

/* Device memory for a batch of slots and of their rows. */
typedef struct staging {
    int64_t capacity;
    aw_page_slot *slots;
    unsigned *rows;
} staging;

static staging stage(aw_job *job, int64_t count, int64_t words) {
    staging room = {aw_batch_rows(count, words * WORD + (int64_t)sizeof(aw_page_slot))};
    room.slots = aw_job_device(job, room.capacity, sizeof *room.slots);
    room.rows = aw_job_device(job, room.capacity, words * WORD);
    return room;
}

/* Between the slots and the staged rows. */
static aw_status move(aw_job *job, staging room, aw_page_field field, const aw_page_slot *slots,
                      int64_t count, bool to_pages) {
    AW_TRY(aw_job_copy(job, room.slots, slots, count * (int64_t)sizeof *slots));
    aw_move_args args = {field, room.slots, room.rows, count, to_pages};
    if (!job->on_gpu)
        return aw_stream_run_tasks(job->stream, move_on_cpu, aw_ceil_div(count, TASK_SLOTS), &args,
                                   sizeof args);
    return aw_job_launch(job, &aw_index_kernels[AW_INDEX_MOVE],
                         aw_ceil_div(count * field.words, AW_INDEX_THREADS), 0, &args, sizeof args);
}

static aw_status transfer(aw_job *job, aw_page_field field, const aw_page_slot *slots,
                          int64_t count, char *rows, bool to_pages) {
    if (!field.words)
        return AW_OK;
    int mark = job->count;
    staging room = stage(job, count, field.words);
    AW_TRY(job->status);
    for (int64_t first = 0, row_bytes = field.words * WORD; first < count; first += room.capacity) {
        int64_t batch = aw_min(room.capacity, count - first);
        if (to_pages)
            AW_TRY(aw_job_copy(job, room.rows, rows + first * row_bytes, batch * row_bytes));
        AW_TRY(move(job, room, field, slots + first, batch, to_pages));
        if (!to_pages)
            AW_TRY(aw_job_copy(job, rows + first * row_bytes, room.rows, batch * row_bytes));
    }
    aw_job_release(job, mark);
    return AW_OK;
}

aw_status aw_slots_write(aw_job *job, aw_page_field field, const aw_page_slot *slots, int64_t count,
                         const void *rows) {
    return transfer(job, field, slots, count, (char *)rows, true);
}

aw_status aw_slots_read(aw_job *job, aw_page_field field, const aw_page_slot *slots, int64_t count,
                        void *rows) {
    return transfer(job, field, slots, count, rows, false);
}

/* Allocates before it changes anything, so that running out of memory leaves the lists whole. */
static aw_status relocate(aw_job *job, const aw_lists *lists, const aw_page_slot *to,
                          const aw_page_slot *from, int64_t count) {
    const aw_page_field fields[] = {lists->codes, lists->ids, lists->vectors};
    staging room = stage(job, count, lists->page_bytes / AW_PAGE / WORD);
    AW_TRY(job->status);
    for (int64_t first = 0; first < count; first += room.capacity) {
        int64_t batch = aw_min(room.capacity, count - first);
        for (int f = 0; f < AW_COUNT(fields); f++) {
            AW_TRY(move(job, room, fields[f], from + first, batch, false));
            AW_TRY(move(job, room, fields[f], to + first, batch, true));
        }
    }
    return AW_OK;
}

aw_status aw_lists_keep(aw_job *job, aw_lists *lists, const aw_id_filter *filter) {
    if (!lists->stored)
        return AW_OK;
    aw_page_slot *slots = NULL;
    AW_TRY(aw_lists_slots(job, lists, &slots));
    int64_t *ids = aw_job_host(job, lists->stored, sizeof *ids);
    int64_t *sizes = aw_job_host(job, lists->count, sizeof *sizes);
    aw_page_slot *holes = aw_job_host(job, lists->stored / 2, sizeof *holes);
    aw_page_slot *fillers = aw_job_host(job, lists->stored / 2, sizeof *fillers);
    AW_TRY(job->status);
    AW_TRY(aw_slots_read(job, lists->ids, slots, lists->stored, ids));

    /* A list's last survivors fill its first holes. */
    int64_t moves = 0;
    for (int64_t list = 0, first = 0; list < lists->count; first += aw_list_size(lists, list++)) {
        int64_t end = first + aw_list_size(lists, list);
        for (int64_t i = first; i < end; i++) {
            if (aw_id_filter_passes(filter, ids[i]))
                continue;
            while (--end > i && !aw_id_filter_passes(filter, ids[end]))
                continue;
            if (end > i) {
                holes[moves] = slots[i];
                fillers[moves++] = slots[end];
            }
        }
        sizes[list] = end - first;
    }
    aw_lists next;
    AW_TRY(aw_lists_resize(job, lists, sizes, &next));
    return aw_lists_settle(job, lists, &next, relocate(job, lists, holes, fillers, moves));
}
