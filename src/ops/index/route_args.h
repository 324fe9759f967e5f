/* Routing: a counting sort of (query, list) pairs by list, in three passes.
 *
 * The CPU and the GPUs run this same text. The includer defines ROUTE_STEP, which begins a
 * function, and ROUTE_TAKE(counter, amount), which adds to a counter and gives its former value.
 * The order in which they are taken decides where scores lie, but not what is selected.
 */
#ifndef AW_OPS_INDEX_ROUTE_ARGS_H
#define AW_OPS_INDEX_ROUTE_ARGS_H

#include "ops/index/scan_args.h"

ROUTE_STEP unsigned list_pages(const aw_route_args *args, unsigned list) {
    return args->lists.first_page[list + 1] - args->lists.first_page[list];
}

/* Negative for none. */
ROUTE_STEP int list_of_pair(const aw_route_args *args, unsigned pair) {
    return args->probed ? (int)args->probed[pair] : (int)(pair % args->probes);
}

ROUTE_STEP void tally_pair(const aw_route_args *args, unsigned pair) {
    int list = list_of_pair(args, pair);
    if (list < 0)
        return;
    args->by_pair[pair].turn = ROUTE_TAKE(&args->by_list[list].visits.count, 1);
    args->by_pair[pair].offset =
        ROUTE_TAKE(&args->by_query[pair / args->probes].count, list_pages(args, list));
}

/* For the list and the query that have this number. */
ROUTE_STEP void allot(const aw_route_args *args, unsigned i) {
    if (i < args->queries)
        args->by_query[i].first = ROUTE_TAKE(&args->totals->scores, args->by_query[i].count);
    if (i < args->list_count && args->by_list[i].visits.count) {
        aw_list_tally *list = &args->by_list[i];
        unsigned groups = (list->visits.count + AW_TILE_QUERIES - 1) / AW_TILE_QUERIES;
        list->visits.first = ROUTE_TAKE(&args->totals->visits, list->visits.count);
        list->first_tile = ROUTE_TAKE(&args->totals->tiles, groups * list_pages(args, i));
    }
}

/* The first visit of a group also writes the group's tiles. A page's tiles are neighbours. */
ROUTE_STEP void deal_pair(const aw_route_args *args, unsigned pair) {
    int list = list_of_pair(args, pair);
    if (list < 0)
        return;
    aw_list_tally all = args->by_list[list];
    aw_pair_tally own = args->by_pair[pair];
    unsigned query = pair / args->probes, left = all.visits.count - own.turn;
    aw_visit visit = {query, args->by_query[query].first + own.offset};
    args->visits[all.visits.first + own.turn] = visit;
    if (own.turn % AW_TILE_QUERIES)
        return;
    unsigned groups = (all.visits.count + AW_TILE_QUERIES - 1) / AW_TILE_QUERIES;
    aw_span group = {all.visits.first + own.turn, left < AW_TILE_QUERIES ? left : AW_TILE_QUERIES};
    for (unsigned page = 0, pages = list_pages(args, list); page < pages; page++) {
        aw_tile tile = {(unsigned)list, page, group};
        args->tiles[all.first_tile + page * groups + own.turn / AW_TILE_QUERIES] = tile;
    }
}

#endif
