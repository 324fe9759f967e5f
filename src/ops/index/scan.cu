/* Scores a tile: one page against up to 64 queries, AW_TILE_DEPTH dimensions at a time. Coded
 * vectors are decoded on their way into shared memory, once for all of the queries, so there is no
 * look-up table to limit the number of symbols. */
#include "ops/index/pages.cuh"
#include "tile/copy.cuh"
#include "tile/divide.cuh"

#define DEPTH AW_TILE_DEPTH

/* A thread's share of the scores. */
#define SLOTS 4
#define QUERIES 8
#define SLOT_THREADS (AW_PAGE / SLOTS)

typedef struct stage {
    quad stored[DEPTH][SLOT_THREADS];
    quad queries[AW_TILE_QUERIES][DEPTH / 4];
    aw_visit visits[AW_TILE_QUERIES];
    quad excluded[SLOT_THREADS]; /* NaN, or else zero */
} stage;

DEVICE bool passes(aw_id_filter filter, const i64 *id) {
    if (!filter.count)
        return !filter.allows;
    i64 at = 0;
    ROLLED for (i64 left = filter.count; left > 1; left -= left / 2) {
        at += filter.ids[at + left / 2] <= *id ? left / 2 : 0;
    }
    return (filter.ids[at] == *id) == (bool)filter.allows;
}

/* Dimensions past the last are zeros on both sides, and add nothing. */
DEVICE void stage_queries(stage *to, const aw_scan_args *args, u32 count, int first) {
    int depth = thread_id() % DEPTH;
    bool inside = first + depth < args->dimensions;
    const float *from = args->queries + (inside ? first + depth : 0);
    _Pragma("unroll 4") for (u32 v = thread_id() / DEPTH; v < count; v += THREADS / DEPTH) {
        copy_bytes((float *)to->queries[v] + depth,
                   from + (u64)to->visits[v].query * (u32)args->dimensions, sizeof(float), inside);
    }
}

DEVICE void stage_vectors(stage *to, const aw_scan_args *args, const u32 *page, int first) {
    UNROLL for (int i = 0; i < DEPTH * SLOT_THREADS / THREADS; i++) {
        int at = i * THREADS + thread_id();
        bool inside = first + at / SLOT_THREADS < args->dimensions;
        copy_chunk((quad *)to->stored + at, page + (inside ? first * AW_PAGE + at * SLOTS : 0),
                   inside);
    }
}

DEVICE void decode_vectors(stage *to, const aw_scan_args *args, const u32 *page, u32 list,
                           int first) {
    int slot = thread_id() % AW_PAGE;
    _Pragma("unroll 8") for (int i = 0; i < DEPTH * AW_PAGE / THREADS; i++) {
        int depth = i * (THREADS / AW_PAGE) + thread_id() / AW_PAGE;
        u32 dimension = MIN(first + depth, args->dimensions - 1);
        u32 part = divide(dimension, args->part);
        u32 symbol = page[part / 4 * AW_PAGE + slot] >> part % 4 * 8 & 0xff;
        float value = args->codebook[dimension * args->symbols + symbol];
        if (args->centroids)
            value += args->centroids[(u64)list * (u32)args->dimensions + dimension];
        ((float *)to->stored[depth])[slot] = first + depth < args->dimensions ? value : 0;
    }
}

DEVICE void add_terms(quad scores[QUERIES], const stage *from, int column, int first_visit,
                      int depths) {
    ROLLED for (int step = 0; step < CEIL_DIV(depths, 4); step++) {
        quad stored[4];
        UNROLL for (int d = 0; d < 4; d++) {
            stored[d] = from->stored[4 * step + d][column];
        }
        UNROLL for (int q = 0; q < QUERIES; q++) {
            quad query = from->queries[first_visit + q][step];
            UNROLL for (int i = 0; i < 4 * SLOTS; i++) {
                float *score = &scores[q].value[i % SLOTS];
                *score = add_term(*score, query.value[i / SLOTS],
                                  stored[i / SLOTS].value[i % SLOTS], INNER_PRODUCT);
            }
        }
    }
}

KERNEL(THREADS, 5) index_scan(const aw_scan_args given) {
    const aw_scan_args *args = &given;
    stage *shared = (stage *)shared_memory();
    aw_tile tile = args->tiles[block_x()];
    u32 page_number = args->lists.first_page[tile.list] + tile.page;
    const u32 *page = page_at(args->lists.pages, page_number);
    u32 own = thread_id() % AW_PAGE;
    if (thread_id() < AW_PAGE) {
        bool wanted = tile.page * AW_PAGE + own < args->lists.sizes[tile.list] &&
                      passes(args->filter, (const i64 *)(page + args->ids_start) + own);
        ((float *)shared->excluded)[own] = wanted ? 0 : NO_SCORE;
    } else if (own < tile.visits.count) {
        aw_visit visit = args->visits[tile.visits.first + own];
        visit.scores += tile.page;
        shared->visits[own] = visit;
        args->origins[visit.scores] = page_number;
    }

    /* With few visits only some waves work. Blocks pick different ones, to share the schedulers. */
    u32 turn = (thread_id() + block_x() * AW_WAVE_SIZE) % THREADS;
    u32 column = turn % SLOT_THREADS, first_visit = turn / SLOT_THREADS * QUERIES;
    quad scores[QUERIES] = {};
    ROLLED for (int first = 0; first < args->dimensions; first += DEPTH) {
        barrier();
        stage_queries(shared, args, tile.visits.count, first);
        if (CODED)
            decode_vectors(shared, args, page, tile.list, first);
        else
            stage_vectors(shared, args, page, first);
        copies_commit();
        copies_wait(0);
        barrier();
        if (first_visit < tile.visits.count)
            add_terms(scores, shared, column, first_visit, MIN(DEPTH, args->dimensions - first));
    }

    quad excluded = shared->excluded[column];
    UNROLL for (int q = 0; q < QUERIES; q++) {
        UNROLL for (int i = 0; i < SLOTS; i++) {
            scores[q].value[i] += excluded.value[i];
        }
        if (first_visit + q < tile.visits.count)
            ((quad *)args
                 ->scores)[(u64)shared->visits[first_visit + q].scores * SLOT_THREADS + column] =
                scores[q];
    }
}
