#include "ops/index/lists.h"

#include "base/arithmetic.h"
#include "base/memory.h"

#include <string.h>

enum { WORD = 4, ID_WORDS = 2, CHUNK_WORDS = 4 };

static const int64_t MOST_PAGES = AW_NO_PLACE / AW_PAGE;

aw_lists aw_lists_of(int64_t count, int64_t code_words, int64_t vector_words) {
    int64_t pitch = aw_round_up(vector_words, CHUNK_WORDS);
    return (aw_lists){.count = count,
                      .codes = {0, 1, AW_PAGE, code_words},
                      .ids = {code_words * AW_PAGE, ID_WORDS, 1, ID_WORDS},
                      .vectors = {(code_words + ID_WORDS) * AW_PAGE, pitch, 1, vector_words},
                      .page_bytes = (code_words + ID_WORDS + pitch) * AW_PAGE * WORD};
}

static int64_t directory_bytes(const aw_lists *lists) {
    return lists->page_count * (int64_t)sizeof(void *) + (2 * lists->count + 1) * WORD;
}

static aw_directory directory_at(const aw_lists *lists, void *memory) {
    unsigned *first_page = (unsigned *)((unsigned **)memory + lists->page_count);
    return (aw_directory){memory, first_page, first_page + lists->count + 1};
}

int64_t aw_lists_bytes(const aw_lists *lists) {
    return lists->host.pages ? lists->page_count * lists->page_bytes + directory_bytes(lists) : 0;
}

/* Frees a version's directory, and its slabs that are later than `kept`. */
static void drop(aw_job *job, const aw_lists *lists, const aw_slab *kept) {
    aw_host_free(lists->host.pages);
    aw_job_free(job, lists->device.pages);
    for (aw_slab *slab = lists->slabs, *earlier; slab != kept; slab = earlier) {
        earlier = slab->earlier;
        aw_job_free(job, slab->memory);
        aw_host_free(slab);
    }
}

void aw_lists_clear(aw_job *job, aw_lists *lists) {
    drop(job, lists, NULL);
    *lists = aw_lists_of(lists->count, lists->codes.words, lists->vectors.words);
}

static int64_t pages_of(int64_t size) {
    return aw_ceil_div(size, AW_PAGE);
}

/* Zeroed, because a scan decodes the empty slots of a page too. */
static aw_status add_slab(aw_job *job, aw_lists *lists, int64_t pages) {
    aw_slab *slab = aw_host_copy(&(aw_slab){lists->slabs}, sizeof *slab);
    if (!slab)
        return AW_OUT_OF_MEMORY;
    lists->slabs = slab;
    size_t bytes = (size_t)(pages * lists->page_bytes);
    AW_TRY(aw_pool_alloc(job->pool, job->stream, bytes, &slab->memory));
    return aw_fill(job->stream, slab->memory, 0, bytes);
}

/* Gives the pages that no list keeps: new ones, the old spare ones, and those that lists give up.
 */
static void gather_unused(const aw_lists *lists, const aw_lists *next, const int64_t *sizes,
                          unsigned **unused) {
    for (int64_t i = 0; i < next->page_count - lists->page_count; i++)
        *unused++ = (unsigned *)((char *)next->slabs->memory + i * next->page_bytes);
    if (!lists->host.pages)
        return;
    const unsigned *first = lists->host.first_page;
    for (int64_t page = first[lists->count]; page < lists->page_count; page++)
        *unused++ = lists->host.pages[page];
    for (int64_t list = 0; list < lists->count; list++)
        for (int64_t page = first[list] + pages_of(sizes[list]); page < first[list + 1]; page++)
            *unused++ = lists->host.pages[page];
}

static void fill_directory(const aw_lists *lists, aw_lists *next, const int64_t *sizes,
                           unsigned *const *unused) {
    int64_t page = 0;
    double weighted_pages = 0;
    for (int64_t list = 0; list < lists->count; list++) {
        int64_t had = pages_of(aw_list_size(lists, list)), needs = pages_of(sizes[list]);
        next->host.first_page[list] = (unsigned)page;
        next->host.sizes[list] = (unsigned)sizes[list];
        for (int64_t i = 0; i < needs; i++)
            next->host.pages[page++] =
                i < had ? aw_list_slot(lists, list, i * AW_PAGE).page : *unused++;
        next->stored += sizes[list];
        next->longest_pages = aw_max(next->longest_pages, needs);
        weighted_pages += (double)needs * (double)sizes[list];
    }
    next->usual_pages = weighted_pages / (double)aw_max(next->stored, 1);
    next->host.first_page[lists->count] = (unsigned)page;
    while (page < next->page_count)
        next->host.pages[page++] = *unused++;
}

static aw_status make_version(aw_job *job, const aw_lists *lists, const int64_t *sizes,
                              aw_lists *next) {
    int64_t needed = 0;
    for (int64_t list = 0; list < lists->count; list++)
        needed += pages_of(sizes[list]);
    if (needed > MOST_PAGES)
        return AW_FAIL(AW_UNSUPPORTED, "one index holds at most 2^32 vectors; shard it");
    next->page_count = aw_max(needed, lists->page_count);
    if (needed > lists->page_count)
        AW_TRY(add_slab(job, next, needed - lists->page_count));

    int64_t bytes = directory_bytes(next);
    void *memory = aw_host_new((size_t)bytes);
    if (!memory)
        return AW_OUT_OF_MEMORY;
    next->host = directory_at(next, memory);
    AW_TRY(aw_pool_alloc(job->pool, job->stream, (size_t)bytes, &memory));
    next->device = directory_at(next, memory);

    unsigned **unused = aw_job_host(job, next->page_count, sizeof *unused);
    AW_TRY(job->status);
    gather_unused(lists, next, sizes, unused);
    fill_directory(lists, next, sizes, unused);
    return aw_job_copy(job, next->device.pages, next->host.pages, bytes);
}

aw_status aw_lists_resize(aw_job *job, const aw_lists *lists, const int64_t *sizes,
                          aw_lists *next) {
    *next = aw_lists_of(lists->count, lists->codes.words, lists->vectors.words);
    next->slabs = lists->slabs;
    aw_status status = make_version(job, lists, sizes, next);
    if (status != AW_OK)
        drop(job, next, lists->slabs);
    return status;
}

aw_status aw_lists_settle(aw_job *job, aw_lists *lists, aw_lists *next, aw_status status) {
    drop(job, status == AW_OK ? lists : next, lists->slabs);
    if (status == AW_OK)
        *lists = *next;
    return status;
}

aw_status aw_lists_slots(aw_job *job, const aw_lists *lists, aw_page_slot **slots) {
    aw_page_slot *slot = *slots = aw_job_host(job, lists->stored, sizeof **slots);
    AW_TRY(job->status);
    for (int64_t list = 0; lists->stored && list < lists->count; list++)
        for (int64_t i = 0; i < aw_list_size(lists, list); i++)
            *slot++ = aw_list_slot(lists, list, i);
    return AW_OK;
}
