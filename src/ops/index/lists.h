/* The storage of inverted lists. page_args.h has the layout. */
#ifndef AW_OPS_INDEX_LISTS_H
#define AW_OPS_INDEX_LISTS_H

#include "ops/index/job.h"
#include "ops/index/scan_args.h"

/* Pages are allocated together, as many as one change needs. */
typedef struct aw_slab {
    struct aw_slab *earlier;
    void *memory;
} aw_slab;

/* A change makes a new version, fills the slots that only it has, and then takes the old one's
 * place. So one that fails leaves no trace. */
typedef struct aw_lists {
    int64_t count;
    aw_page_field codes, ids, vectors; /* the last may have no words */
    int64_t page_bytes;

    aw_directory host, device; /* after the lists' pages come the spare ones */
    int64_t page_count;        /* with the spare ones */
    aw_slab *slabs;
    int64_t stored;
    int64_t longest_pages;
    double usual_pages; /* of the list that a random vector is in */
} aw_lists;

/* With no memory yet. */
aw_lists aw_lists_of(int64_t count, int64_t code_words, int64_t vector_words);
void aw_lists_clear(aw_job *job, aw_lists *lists);
int64_t aw_lists_bytes(const aw_lists *lists);

static inline int64_t aw_list_size(const aw_lists *lists, int64_t list) {
    return lists->host.sizes ? lists->host.sizes[list] : 0;
}

static inline aw_page_slot aw_list_slot(const aw_lists *lists, int64_t list, int64_t position) {
    return (aw_page_slot){lists->host.pages[lists->host.first_page[list] + position / AW_PAGE],
                          position % AW_PAGE};
}

/* A version with these sizes, in which the slots that both have are the same. */
aw_status aw_lists_resize(aw_job *job, const aw_lists *lists, const int64_t *sizes, aw_lists *next);

/* Adopts `next` if the status is AW_OK, and drops it otherwise. Gives the status. */
aw_status aw_lists_settle(aw_job *job, aw_lists *lists, aw_lists *next, aw_status status);

/* Every filled slot, list by list, in a buffer of the job's. */
aw_status aw_lists_slots(aw_job *job, const aw_lists *lists, aw_page_slot **slots);

/* Copy a field between slots and dense rows on the host. A slot with no page reads as all ones,
 * which is NaN. */
aw_status aw_slots_write(aw_job *job, aw_page_field field, const aw_page_slot *slots, int64_t count,
                         const void *rows);
aw_status aw_slots_read(aw_job *job, aw_page_field field, const aw_page_slot *slots, int64_t count,
                        void *rows);

/* Keeps the vectors whose ids pass. */
aw_status aw_lists_keep(aw_job *job, aw_lists *lists, const aw_id_filter *filter);

#endif
