/* A search through inverted lists: the steps of scan_args.h, for as many queries as fit. */
#include "base/arithmetic.h"
#include "ops/index/index.h"
#include "ops/index/steps.h"
#include "tile/divide.h"

#include <anywave/topk.h>

#include <math.h>

enum {
    PAGE_BYTES = AW_PAGE * sizeof(float) + sizeof(unsigned), /* of scores, with its origin */
    PAIR_BYTES = 32,
    CANDIDATE_BYTES = 48,

    /* The more queries go together, the fewer times each list is read. */
    MOST_WORKSPACE = 512 << 20,
};

typedef struct searcher {
    aw_job *job;
    const aw_index *index;
    const aw_list_steps *steps;
    aw_search all; /* with the filter on the device */
    bool exhaustive;
    aw_page_field whole; /* the vectors to rerank by */
    int64_t budget;      /* bytes */
} searcher;

static aw_status route(const searcher *it, aw_vectors queries, aw_route_args *args,
                       aw_route_totals *totals) {
    aw_job *job = it->job;
    const aw_index_type *type = &it->index->type;
    int64_t pairs = queries.count * it->all.probes;
    *args = (aw_route_args){it->index->lists.device, NULL, (unsigned)type->lists,
                            (unsigned)queries.count, (unsigned)it->all.probes};
    if (!it->exhaustive) {
        float *distances = aw_job_device(job, pairs, sizeof *distances);
        int64_t *probed = aw_job_device(job, pairs, sizeof *probed);
        AW_TRY(job->status);
        aw_vectors centroids = {it->index->centroids, type->lists, type->dimensions};
        AW_TRY(aw_job_nearest(job, type->coarse_metric, centroids, NULL, queries, it->all.probes,
                              distances, probed));
        args->probed = (const long long *)probed;
    }
    size_t bytes = sizeof *totals + (size_t)type->lists * sizeof *args->by_list +
                   (size_t)queries.count * sizeof *args->by_query;
    args->totals = aw_job_device(job, (int64_t)bytes, 1);
    args->by_pair = aw_job_device(job, pairs, sizeof *args->by_pair);
    AW_TRY(job->status);
    args->by_list = (aw_list_tally *)(args->totals + 1);
    args->by_query = (aw_span *)(args->by_list + type->lists);
    AW_TRY(aw_fill(job->stream, args->totals, 0, bytes));
    AW_TRY(it->steps->count(job, args));
    return aw_job_copy(job, totals, args->totals, sizeof *totals);
}

static aw_status scan(const searcher *it, aw_vectors queries, aw_route_args *routes,
                      aw_route_totals totals, aw_select_args *selection) {
    aw_job *job = it->job;
    const aw_index *index = it->index;
    const aw_index_type *type = &index->type;
    routes->visits = aw_job_device(job, totals.visits, sizeof *routes->visits);
    routes->tiles = aw_job_device(job, totals.tiles, sizeof *routes->tiles);
    aw_scan_args args = {.lists = index->lists.device,
                         .tiles = routes->tiles,
                         .visits = routes->visits,
                         .queries = queries.values,
                         .centroids = type->codes_residuals ? index->centroids : NULL,
                         .codebook = index->codebook,
                         .part = aw_divisor_of(type->parts ? type->dimensions / type->parts : 1),
                         .symbols = 1 << type->bits,
                         .dimensions = (int)type->dimensions,
                         .inner_product = selection->inner_product,
                         .ids_start = index->lists.ids.start,
                         .filter = it->all.filter};
    selection->origins = args.origins = aw_job_device(job, totals.scores, sizeof *args.origins);
    selection->scores = args.scores = aw_job_device(job, totals.scores, AW_PAGE * sizeof(float));
    selection->by_query = routes->by_query;
    AW_TRY(job->status);
    AW_TRY(it->steps->deal(job, routes));
    return it->steps->scan(job, &args, totals.tiles);
}

/* Selects the candidates, and points the selection at their exact scores. */
static aw_status rerank(const searcher *it, aw_vectors queries, aw_select_args *selection) {
    aw_select_args first = *selection;
    first.k = (int)it->all.candidates;
    first.pitch = (int)aw_round_up(first.k, AW_PAGE);
    aw_rerank_args args = {.pages = first.pages,
                           .vectors = it->whole,
                           .queries = queries.values,
                           .count = queries.count * first.pitch,
                           .pitch = first.pitch,
                           .inner_product = first.inner_product};
    selection->origins = args.places = first.places =
        aw_job_device(it->job, args.count, sizeof *args.places);
    selection->scores = args.scores = aw_job_device(it->job, args.count, sizeof *args.scores);
    selection->by_query = NULL;
    selection->row_pages = (unsigned)first.pitch / AW_PAGE;
    AW_TRY(it->job->status);
    AW_TRY(it->steps->select(it->job, &first, queries.count));
    return it->steps->rerank(it->job, &args);
}

/* Gives AW_OUT_OF_MEMORY where fewer queries should go together. */
static aw_status search_batch(const searcher *it, int64_t first, int64_t count) {
    const aw_search *all = &it->all;
    aw_vectors queries = {all->queries.values + first * all->queries.dimensions, count,
                          all->queries.dimensions};
    aw_select_args selection = {.pages = it->index->lists.device.pages,
                                .ids_start = it->index->lists.ids.start,
                                .k = (int)all->k,
                                .inner_product = it->index->type.metric == AW_INNER_PRODUCT,
                                .pitch = (int)all->k,
                                .distances = all->distances + first * all->k,
                                .ids = (long long *)all->ids + first * all->k};
    if (it->index->lists.stored) {
        aw_route_args routes;
        aw_route_totals totals;
        AW_TRY(route(it, queries, &routes, &totals));
        if (count > 1 && (int64_t)totals.scores * PAGE_BYTES > 2 * it->budget)
            return AW_OUT_OF_MEMORY;
        AW_TRY(scan(it, queries, &routes, totals, &selection));
        if (all->candidates)
            AW_TRY(rerank(it, queries, &selection));
    }
    return it->steps->select(it->job, &selection, count);
}

/* By the usual lengths of the probed lists; but the routing's counters must hold the longest. */
static int64_t batch_size(const searcher *it) {
    const aw_lists *lists = &it->index->lists;
    int64_t probes = it->all.probes, count = it->all.queries.count;
    int64_t worst = aw_min(probes * lists->longest_pages, lists->page_count);
    double bytes = fmin((double)probes * lists->usual_pages, (double)worst) * PAGE_BYTES +
                   (double)(probes * PAIR_BYTES +
                            aw_max(it->all.candidates, it->all.k) * CANDIDATE_BYTES + PAGE_BYTES);
    int64_t most = aw_min((int64_t)((double)it->budget / bytes), INT32_MAX / aw_max(worst, 1));
    return aw_ceil_div(count, aw_ceil_div(count, aw_max(most, 1)));
}

aw_status aw_ivf_search(aw_job *job, const aw_index *index, const aw_search *search) {
    const aw_index_type *type = &index->type;
    searcher it = {job,
                   index,
                   job->on_gpu ? &aw_list_steps_gpu : &aw_list_steps_cpu,
                   *search,
                   .exhaustive = search->probes >= type->lists || search->probes > aw_topk_limit(),
                   .whole = index->lists.vectors};
    if (it.exhaustive)
        it.all.probes = type->lists;
    /* Exact search adds its terms in another order. A scan of everything is to equal it bit for
     * bit, so its best are scored again that way, with a margin for those that change places. */
    if (it.exhaustive && !type->parts) {
        it.whole = index->lists.codes;
        it.all.candidates = search->k + search->k / 8 + AW_PAGE / 2;
    }
    if (job->on_gpu && search->filter.count) {
        long long *ids = aw_job_device(job, search->filter.count, sizeof *ids);
        AW_TRY(job->status);
        AW_TRY(
            aw_job_copy(job, ids, search->filter.ids, search->filter.count * (int64_t)sizeof *ids));
        it.all.filter.ids = ids;
    }
    it.budget = aw_min(MOST_WORKSPACE, aw_max(index->device->info.memory_bytes / 16, 1 << 20));
    int mark = job->count;
    for (int64_t first = 0, most = batch_size(&it); first < search->queries.count;) {
        int64_t count = aw_min(most, search->queries.count - first);
        aw_status status = search_batch(&it, first, count);
        aw_job_release(job, mark);
        if (status == AW_OUT_OF_MEMORY && count > 1) {
            job->status = AW_OK;
            most = count / 2;
            continue;
        }
        AW_TRY(status);
        first += count;
    }
    return AW_OK;
}
