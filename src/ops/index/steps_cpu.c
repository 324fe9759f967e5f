#include "base/arithmetic.h"
#include "ops/index/id_set.h"
#include "ops/index/steps.h"
#include "simd/pages.h"
#include "simd/search.h"
#include "simd/simd.h"

#include <math.h>
#include <string.h>

_Static_assert(AW_PAGE == AW_PAGE_VECTORS, "the microkernels take whole pages");

/* So many dimensions of a page stay in the first-level cache while the queries pass. */
enum { DEPTH = 128, LINE_FLOATS = AW_LINE_BYTES / sizeof(float) };

static inline unsigned take(unsigned *counter, unsigned amount) {
    *counter += amount;
    return *counter - amount;
}

#define ROUTE_STEP static inline
#define ROUTE_TAKE take
#include "ops/index/route_args.h"

static aw_status count(aw_job *job, aw_route_args *args) {
    (void)job;
    for (unsigned pair = 0; pair < args->queries * args->probes; pair++)
        tally_pair(args, pair);
    for (unsigned i = 0; i < aw_max(args->queries, args->list_count); i++)
        allot(args, i);
    return AW_OK;
}

typedef struct step {
    const aw_simd *simd;
    union {
        aw_route_args route;
        aw_scan_args scan;
        aw_select_args select;
        aw_rerank_args rerank;
    };
} step;

static aw_status run(aw_job *job, aw_task_fn task, int64_t tasks, step all) {
    all.simd = aw_simd_for(job->stream->device->info.target);
    return tasks ? aw_stream_run_tasks(job->stream, task, tasks, &all, sizeof all) : AW_OK;
}

enum { TASK_PAIRS = 4096 };

static void deal_pairs(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_route_args *args = &((const step *)arguments)->route;
    int64_t end = aw_min((task + 1) * TASK_PAIRS, (int64_t)args->queries * args->probes);
    for (int64_t pair = task * TASK_PAIRS; pair < end; pair++)
        deal_pair(args, (unsigned)pair);
}

static aw_status deal(aw_job *job, aw_route_args *args) {
    return run(job, deal_pairs, aw_ceil_div((int64_t)args->queries * args->probes, TASK_PAIRS),
               (step){.route = *args});
}

static int64_t id_at(const unsigned *page, int64_t ids_start, int64_t slot) {
    int64_t id = 0;
    memcpy(&id, page + ids_start + 2 * slot, sizeof id);
    return id;
}

static void decode(const step *all, const unsigned *page, int64_t list, int64_t first,
                   int64_t depth, float *to) {
    const aw_scan_args *args = &all->scan;
    const float *centroid = args->centroids ? args->centroids + list * args->dimensions : NULL;
    all->simd->pages->decode(&(aw_page_decoding){to, page, args->codebook, centroid, first, depth,
                                                 args->part.value, args->symbols});
}

static void scan_tile(const void *arguments, int64_t task, void *scratch) {
    const step *all = arguments;
    const aw_scan_args *args = &all->scan;
    aw_tile tile = args->tiles[task];
    unsigned page_number = args->lists.first_page[tile.list] + tile.page;
    const unsigned *page = args->lists.pages[page_number];

    float start[AW_PAGE];
    int64_t filled = aw_min(args->lists.sizes[tile.list] - tile.page * AW_PAGE, AW_PAGE);
    bool open = aw_id_filter_is_open(&args->filter);
    for (int64_t slot = 0; slot < AW_PAGE; slot++) {
        bool wanted =
            slot < filled &&
            (open || aw_id_filter_passes(&args->filter, id_at(page, args->ids_start, slot)));
        start[slot] = wanted ? 0 : NAN;
    }
    const float *queries[AW_TILE_QUERIES];
    float *scores[AW_TILE_QUERIES];
    for (unsigned v = 0; v < tile.visits.count; v++) {
        aw_visit visit = args->visits[tile.visits.first + v];
        queries[v] = args->queries + (int64_t)visit.query * args->dimensions;
        scores[v] = args->scores + (int64_t)(visit.scores + tile.page) * AW_PAGE;
        args->origins[visit.scores + tile.page] = page_number;
    }
    aw_page_scoring scoring = {.queries = queries,
                               .scores = scores,
                               .count = tile.visits.count,
                               .filled = filled,
                               .inner_product = args->inner_product};
    for (; scoring.first < args->dimensions; scoring.first += DEPTH) {
        scoring.depth = aw_min(DEPTH, args->dimensions - scoring.first);
        scoring.start = scoring.first ? NULL : start;
        scoring.stored = args->codebook ? scratch : (const void *)(page + scoring.first * AW_PAGE);
        if (args->codebook)
            decode(all, page, tile.list, scoring.first, scoring.depth, scratch);
        all->simd->pages->score(&scoring);
    }
}

static aw_status scan(aw_job *job, aw_scan_args *args, int64_t tiles) {
    return run(job, scan_tile, tiles, (step){.scan = *args});
}

static int64_t id_of(const aw_select_args *args, unsigned place) {
    return id_at(args->pages[place / AW_PAGE], args->ids_start, place % AW_PAGE);
}

/* Ids are fetched only for ties. */
static inline bool precedes(const aw_select_args *args, aw_scored a, aw_scored b) {
    if (a.score != b.score || a.place == AW_NO_PLACE)
        return a.score < b.score;
    int64_t first = id_of(args, a.place), second = id_of(args, b.place);
    return first != second ? first < second : a.place < b.place;
}

/* Puts `fresh` in place of the root of a heap, which is its worst. */
static void replace_worst(const aw_select_args *args, aw_scored *heap, int64_t size,
                          aw_scored fresh) {
    int64_t at = 0;
    for (int64_t child = 1; child < size; at = child, child = 2 * at + 1) {
        child += child + 1 < size && precedes(args, heap[child], heap[child + 1]);
        if (!precedes(args, fresh, heap[child]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = fresh;
}

static void write_result(const aw_select_args *args, int64_t at, aw_scored best) {
    if (args->places) {
        args->places[at] = best.place;
    } else {
        args->distances[at] = args->inner_product ? 0 - best.score : best.score;
        args->ids[at] = best.place == AW_NO_PLACE ? -1 : id_of(args, best.place);
    }
}

static void select_row(const void *arguments, int64_t query, void *scratch) {
    const step *all = arguments;
    const aw_select_args *args = &all->select;
    const aw_scored spare = {AW_SPARE_SCORE, AW_NO_PLACE};
    aw_scored *heap = scratch;
    for (int i = 0; i < args->k; i++)
        heap[i] = spare;
    aw_span row = args->by_query ? args->by_query[query]
                                 : (aw_span){(unsigned)query * args->row_pages, args->row_pages};
    for (int64_t page = row.first; page < row.first + row.count; page++) {
        const float *scores = args->scores + page * AW_PAGE;
        float bound = heap->score < AW_WORST_SCORE ? heap->score : AW_WORST_SCORE;
        for (uint64_t within = all->simd->pages->within(scores, bound); within;
             within &= within - 1) {
            unsigned slot = (unsigned)__builtin_ctzll(within);
            aw_scored fresh = {scores[slot], args->by_query ? args->origins[page] * AW_PAGE + slot
                                                            : args->origins[page * AW_PAGE + slot]};
            if (precedes(args, fresh, *heap))
                replace_worst(args, heap, args->k, fresh);
        }
    }
    for (int64_t i = args->pitch - 1; i >= 0; i--) {
        write_result(args, query * args->pitch + i, i < args->k ? *heap : spare);
        if (i < args->k)
            replace_worst(args, heap, i, heap[i]);
    }
}

static aw_status select_best(aw_job *job, aw_select_args *args, int64_t queries) {
    return run(job, select_row, queries, (step){.select = *args});
}

static const float *vector_at(const aw_rerank_args *args, unsigned place) {
    return (const float *)args->pages[place / AW_PAGE] + args->vectors.start +
           place % AW_PAGE * args->vectors.slot_step;
}

/* A page's worth of one query's candidates, of which the spare ones come last. */
static void rerank_page(const void *arguments, int64_t task, void *scratch) {
    const step *all = arguments;
    const aw_rerank_args *args = &all->rerank;
    const unsigned *places = args->places + task * AW_PAGE;
    int64_t dimensions = args->vectors.words, word_step = args->vectors.word_step, found = 0;
    const float *query = args->queries + task * AW_PAGE / args->pitch * dimensions;
    float *scores = args->scores + task * AW_PAGE, *gathered = scratch;
    for (; found < AW_PAGE && places[found] != AW_NO_PLACE; found++)
        for (int64_t d = 0; word_step == 1 && d < aw_min(dimensions, DEPTH); d += LINE_FLOATS)
            __builtin_prefetch(vector_at(args, places[found]) + d);
    for (int64_t i = 0; i < found; i++) {
        const float *vector = vector_at(args, places[i]);
        for (int64_t d = 0; word_step != 1 && d < dimensions; d++)
            gathered[d] = vector[d * word_step];
        aw_rows row = {word_step == 1 ? (float *)vector : gathered, 1, dimensions};
        all->simd->search->distances(args->inner_product ? AW_INNER_PRODUCT : AW_L2, query, row,
                                     &scores[i]);
        scores[i] = args->inner_product ? 0 - scores[i] : scores[i];
    }
    for (int64_t i = found; i < AW_PAGE; i++)
        scores[i] = NAN;
}

static aw_status rerank(aw_job *job, aw_rerank_args *args) {
    return run(job, rerank_page, args->count / AW_PAGE, (step){.rerank = *args});
}

const aw_list_steps aw_list_steps_cpu = {count, deal, scan, select_best, rerank};
