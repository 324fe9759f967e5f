#include "base/arithmetic.h"
#include "ops/index/kernels.h"
#include "ops/index/steps.h"

enum {
    SCAN_BYTES = ((AW_PAGE + AW_TILE_QUERIES) * AW_TILE_DEPTH + AW_PAGE) * sizeof(float) +
                 AW_TILE_QUERIES * sizeof(aw_visit),
    SELECT_NOTES_BYTES = (AW_INDEX_THREADS + 4) * sizeof(float),
    MOST_SHARED_SCORES = 4096, /* 32 KiB, which every GPU gives a block */
};

static aw_status route(aw_job *job, int kernel, int64_t turns, aw_route_args *args) {
    return aw_job_launch(job, &aw_index_kernels[kernel], aw_ceil_div(turns, AW_INDEX_THREADS), 0,
                         args, sizeof *args);
}

static aw_status count(aw_job *job, aw_route_args *args) {
    AW_TRY(route(job, AW_INDEX_TALLY, (int64_t)args->queries * args->probes, args));
    return route(job, AW_INDEX_ALLOT, aw_max(args->queries, args->list_count), args);
}

static aw_status deal(aw_job *job, aw_route_args *args) {
    return route(job, AW_INDEX_DEAL, (int64_t)args->queries * args->probes, args);
}

static aw_status scan(aw_job *job, aw_scan_args *args, int64_t tiles) {
    int variant = args->inner_product + (args->codebook ? 2 : 0);
    return aw_job_launch(job, &aw_index_kernels[AW_INDEX_SCAN + variant], tiles, SCAN_BYTES, args,
                         sizeof *args);
}

static aw_status select_best(aw_job *job, aw_select_args *args, int64_t queries) {
    /* Room for k more keeps the sorts few. */
    int64_t least = args->k + aw_max(args->k, AW_SELECT_STEP);
    for (args->capacity = 1; args->capacity < least;)
        args->capacity *= 2;
    bool spills = args->capacity > MOST_SHARED_SCORES;
    if (spills)
        args->spill = aw_job_device(job, queries * args->capacity, sizeof(aw_scored));
    AW_TRY(job->status);
    return aw_job_launch(job, &aw_index_kernels[AW_INDEX_SELECT + spills], queries,
                         SELECT_NOTES_BYTES + (spills ? 0 : args->capacity * sizeof(aw_scored)),
                         args, sizeof *args);
}

static aw_status rerank(aw_job *job, aw_rerank_args *args) {
    return aw_job_launch(job, &aw_index_kernels[AW_INDEX_RERANK + (args->vectors.word_step == 1)],
                         aw_ceil_div(args->count, AW_INDEX_THREADS), 0, args, sizeof *args);
}

const aw_list_steps aw_list_steps_gpu = {count, deal, scan, select_best, rerank};
