/* What a screening block does with its merits. The kernel defines TILE_QUERIES and THREADS, and
 * COLLECTS says which pass it is. */
#ifndef AW_OPS_KNN_GPU_SIEVE_CUH
#define AW_OPS_KNN_GPU_SIEVE_CUH

#include "ops/select/entry.cuh"

#include "ops/knn/gpu/gpu_args.h"

typedef struct sieve {
    int first_query, segment, first_tile, end_tile;
    u32 *counts;    /* TILE_QUERIES of them, in shared memory */
    u32 *positions; /* the list of the tile's first query */
    u32 pitch;      /* between the queries' lists */
} sieve;

/* Blocks that run together share a segment, and so its rows in the cache. A barrier must follow. */
DEVICE sieve sieve_start(const aw_knn_screen_args *args, u32 *counts) {
    int tiles = args->candidates.segment_rows / AW_KNN_TILE_ROWS;
    sieve own;
    own.first_query = (int)(block_x() % args->query_tiles) * TILE_QUERIES;
    own.segment = (int)(block_x() / args->query_tiles);
    own.first_tile = own.segment * tiles;
    own.end_tile = MIN(own.first_tile + tiles, args->tiles);
    own.counts = counts;
    own.pitch = args->candidates.segments * args->candidates.capacity;
    own.positions = args->candidates.positions + (i64)own.first_query * own.pitch +
                    own.segment * args->candidates.capacity;
    if (thread_id() < TILE_QUERIES)
        counts[thread_id()] = 0;
    return own;
}

/* Here and below, `query` is counted within the tile. */
DEVICE i64 list_of(const aw_knn_screen_args *args, const sieve *own, int query) {
    return (i64)(own->first_query + query) * args->candidates.segments + own->segment;
}

/* k rows have at least the k-th best lower bound, so a row must reach that to matter. */
DEVICE float threshold_of(const aw_knn_screen_args *args, const sieve *own, int query) {
    query += own->first_query;
    if (query >= args->query_count)
        return aw_knn_infinity();
    aw_entry last = args->entries[(i64)query * args->k + args->k - 1];
    return (last == AW_NO_ENTRY ? -aw_knn_infinity() : entry_value(last, true)) -
           2 * args->slack[query];
}

DEVICE void add_candidate(const aw_knn_screen_args *args, const sieve *own, int query,
                          u32 position) {
    u32 slot = atomic_add(&own->counts[query], 1);
    if (slot < (u32)args->candidates.capacity)
        own->positions[query * own->pitch + slot] = position;
}

/* After a barrier. */
DEVICE void write_counts(const aw_knn_screen_args *args, const sieve *own) {
    if (thread_id() < TILE_QUERIES && own->first_query + thread_id() < args->query_count)
        args->candidates.counts[list_of(args, own, thread_id())] = own->counts[thread_id()];
}

DEVICE void write_group(const aw_knn_screen_args *args, const sieve *own, int query, int group,
                        float best) {
    if (own->first_query + query < args->query_count)
        args->entries[list_of(args, own, query) * AW_KNN_GROUPS + group] =
            make_entry(best, own->segment * AW_KNN_GROUPS + group, true);
}

DEVICE float most_of_four(float a, float b, float c, float d) {
    return fmaxf(fmaxf(a, b), fmaxf(c, d));
}

#endif
