/* The steps of a search through inverted lists, on any device.
 *
 *     route    groups the (query, list) pairs by list, and gives each a run of `scores`
 *     scan     scores a page against all the queries that probe it, so the page is read once
 *     select   finds the best of each query's scores, which lie together
 *     rerank   scores those candidates by their whole vectors, for a second selection
 *
 * A score is a squared distance or a negated inner product, so lower is better. It is one chain of
 * fused multiply-adds over the dimensions in order, whatever else is in the batch; but rerank adds
 * in exact search's order. A slot that is empty or filtered out scores NaN.
 */
#ifndef AW_OPS_INDEX_SCAN_ARGS_H
#define AW_OPS_INDEX_SCAN_ARGS_H

#include "ops/index/page_args.h"
#include "tile/divide_args.h"

#define AW_TILE_QUERIES 64
#define AW_TILE_DEPTH 32

/* Scores above this are never selected: it is the float below FLT_MAX, which marks a spare place.
 */
#define AW_WORST_SCORE 3.4028233e38F
#define AW_SPARE_SCORE 3.4028235e38F

/* Scores are counted in pages of AW_PAGE. */
typedef struct aw_span {
    unsigned first, count;
} aw_span;

/* A query at one of its lists. */
typedef struct aw_visit {
    unsigned query, scores;
} aw_visit;

/* A page, and up to AW_TILE_QUERIES visits to its list. */
typedef struct aw_tile {
    unsigned list, page; /* within the list */
    aw_span visits;
} aw_tile;

typedef struct aw_list_tally {
    aw_span visits;
    unsigned first_tile;
} aw_list_tally;

typedef struct aw_route_totals {
    unsigned scores, visits, tiles;
} aw_route_totals;

/* A pair's turn among its list's visits, and its scores' offset among its query's. */
typedef struct aw_pair_tally {
    unsigned turn, offset;
} aw_pair_tally;

typedef struct aw_route_args {
    aw_directory lists;
    const long long *probed; /* [query][probe]; -1 is no list, and NULL is all lists */
    unsigned list_count, queries, probes;
    aw_route_totals *totals; /* these three begin as zeros */
    aw_list_tally *by_list;
    aw_span *by_query;
    aw_pair_tally *by_pair;
    aw_visit *visits;
    aw_tile *tiles;
} aw_route_args;

typedef struct aw_id_filter {
    const long long *ids; /* ascending */
    long long count;
    int allows; /* the listed ids, rather than the others */
} aw_id_filter;

typedef struct aw_scan_args {
    aw_directory lists;
    const aw_tile *tiles;
    const aw_visit *visits;
    const float *queries;
    const float *centroids; /* added to decoded vectors; may be NULL */
    const float *codebook;  /* [dimension][symbol]; NULL where codes are vectors */
    aw_divisor part;        /* the dimensions that one symbol stands for */
    int symbols, dimensions, inner_product;
    long long ids_start;
    aw_id_filter filter;
    float *scores;
    unsigned *origins; /* for each page of scores, the page that it is of */
} aw_scan_args;

/* The scores that a block of the selection takes at a time. */
#define AW_SELECT_STEP (8 * AW_INDEX_THREADS)

typedef struct aw_scored {
    float score;
    unsigned place;
} aw_scored;

typedef struct aw_select_args {
    unsigned *const *pages;
    long long ids_start;
    const float *scores;
    const aw_span *by_query; /* NULL: each query has `row_pages`, and each score an origin */
    const unsigned *origins;
    unsigned row_pages;
    int k, inner_product;
    int pitch;        /* of the results; the rest of each row is spare */
    unsigned *places; /* the results are these, or else the next two */
    float *distances;
    long long *ids;
    unsigned capacity; /* on a GPU: a power of two, and at least k + AW_SELECT_STEP */
    aw_scored *spill;  /* that many for each query, where shared memory is too small */
} aw_select_args;

typedef struct aw_rerank_args {
    unsigned *const *pages;
    aw_page_field vectors;
    const float *queries;
    const unsigned *places; /* [query][pitch], and so are the scores */
    float *scores;
    long long count;
    int pitch, inner_product;
} aw_rerank_args;

#endif
