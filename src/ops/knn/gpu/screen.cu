/* Screening on any GPU's matrix unit. Rows of the base are the product's rows, and start from their
 * bounds; queries are its columns. One pipeline runs through all the tiles of a segment. */
#define ELEMENT F16

#include "tile/copy.cuh"
#include "tile/matrix.cuh"

#define THREADS 256
#define WAVES (THREADS / AW_WAVE_SIZE)
#define TILE_QUERIES 128

#include "ops/knn/gpu/sieve.cuh"

/* Two waves share a tile's rows, and a group is one row of a fragment in one of them. */
#define ROW_FRAGMENTS (AW_KNN_TILE_ROWS / 2 / MMA_SIDE)
#define WAVE_QUERIES (TILE_QUERIES / (WAVES / 2))
#define QUERY_FRAGMENTS (WAVE_QUERIES / MMA_SIDE)

#define DEPTH AW_KNN_TILE_DEPTH
#define PITCH (DEPTH * ELEMENT_BYTES)
#define SLOT_BYTES (AW_KNN_TILE_ROWS * PITCH)
#define THREAD_CHUNKS (SLOT_BYTES / CHUNK_BYTES / THREADS)

/* Queries of at most QUERY_SLOTS * DEPTH elements are loaded once, and stay. */
#define QUERY_SLOTS 4
#define STAGES (HAS_ASYNC_COPY ? 4 : 2)
#define SHARED_BYTES ((QUERY_SLOTS + STAGES) * SLOT_BYTES + 4 * TILE_QUERIES)

/* A place in the pipeline. */
typedef struct cursor {
    int step, tile, depth;
} cursor;

DEVICE void advance(const aw_knn_screen_args *args, cursor *at) {
    at->step++;
    at->depth += DEPTH;
    if (at->depth == args->depth) {
        at->depth = 0;
        at->tile++;
    }
}

DEVICE bool queries_stay(const aw_knn_screen_args *args) {
    return args->depth <= QUERY_SLOTS * DEPTH;
}

DEVICE shared_tile slot_tile(u32 slot, int origin) {
    shared_tile tile = {shared_memory() + slot * SLOT_BYTES, PITCH, false, true, origin};
    return tile;
}

DEVICE shared_tile row_tile(cursor at, int origin) {
    return slot_tile(QUERY_SLOTS + (u32)at.step % STAGES, origin);
}

DEVICE shared_tile query_tile(const aw_knn_screen_args *args, cursor at, int origin) {
    return slot_tile(queries_stay(args) ? (u32)at.depth / DEPTH : (u32)at.step % STAGES, origin);
}

/* A copy of 128 vectors, DEPTH elements of each, that is under way. */
typedef struct transfer {
    chunk held[THREAD_CHUNKS];
} transfer;

DEVICE int chunk_line(int i) {
    return (i * THREADS + thread_id()) / (DEPTH / CHUNK_ELEMENTS);
}

DEVICE int chunk_depth(void) {
    return thread_id() % (DEPTH / CHUNK_ELEMENTS) * CHUNK_ELEMENTS;
}

DEVICE void transfer_start(transfer *copy, shared_tile to, const u16 *from, int depth) {
    UNROLL for (int i = 0; i < THREAD_CHUNKS; i++) {
        copy->held[i] = copy_start(tile_address(to, chunk_line(i), chunk_depth()),
                                   from + (chunk_line(i) * depth + chunk_depth()), true);
    }
}

DEVICE void transfer_finish(const transfer *copy, shared_tile to) {
    UNROLL for (int i = 0; i < THREAD_CHUNKS; i++) {
        copy_finish(tile_address(to, chunk_line(i), chunk_depth()), copy->held[i]);
    }
}

DEVICE bool brings_queries(const aw_knn_screen_args *args, const sieve *own, cursor at) {
    return at.tile < (queries_stay(args) ? own->first_tile + 1 : own->end_tile);
}

DEVICE void fetch_start(transfer copies[2], const aw_knn_screen_args *args, const sieve *own,
                        cursor at) {
    if (at.tile < own->end_tile)
        transfer_start(&copies[0], row_tile(at, 0),
                       args->rows + (i64)at.tile * AW_KNN_TILE_ROWS * args->depth + at.depth,
                       args->depth);
    if (brings_queries(args, own, at))
        transfer_start(&copies[1], query_tile(args, at, 0),
                       args->queries + (i64)own->first_query * args->depth + at.depth, args->depth);
}

DEVICE void fetch_finish(const transfer copies[2], const aw_knn_screen_args *args, const sieve *own,
                         cursor *at) {
    if (at->tile < own->end_tile)
        transfer_finish(&copies[0], row_tile(*at, 0));
    if (brings_queries(args, own, *at))
        transfer_finish(&copies[1], query_tile(args, *at, 0));
    copies_commit();
    advance(args, at);
}

DEVICE int first_wave_row(void) {
    return wave_id() % 2 * ROW_FRAGMENTS * MMA_SIDE;
}

DEVICE int query_of(int j, int e) {
    return wave_id() / 2 * WAVE_QUERIES + j * MMA_SIDE + sum_column(e);
}

DEVICE void multiply_stage(sum_fragment sums[ROW_FRAGMENTS][QUERY_FRAGMENTS],
                           const aw_knn_screen_args *args, cursor at) {
    shared_tile rows = row_tile(at, first_wave_row());
    shared_tile queries = query_tile(args, at, wave_id() / 2 * WAVE_QUERIES);
#if HAS_MATRIX_UNIT
    UNROLL
#else
    ROLLED
#endif
    for (int depth = 0; depth < DEPTH; depth += MMA_DEPTH) {
        b_fragment b[QUERY_FRAGMENTS];
        UNROLL for (int j = 0; j < QUERY_FRAGMENTS; j++) {
            b[j] = load_b(queries, j * MMA_SIDE, depth);
        }
        UNROLL for (int i = 0; i < ROW_FRAGMENTS; i++) {
            a_fragment a = load_a(rows, i * MMA_SIDE, depth);
            UNROLL for (int j = 0; j < QUERY_FRAGMENTS; j++) {
                multiply(&sums[i][j], &a, &b[j]);
            }
        }
    }
}

#define EACH_SUM(j, e)                                                                             \
    UNROLL for (int j = 0; j < QUERY_FRAGMENTS; j++) UNROLL for (int e = 0; e < SUM_ELEMENTS; e++)

KERNEL(THREADS, HAS_MMA_SM80 ? 2 : 1) knn_screen(const aw_knn_screen_args given) {
    const aw_knn_screen_args *args = arguments_at(given);
    sieve own = sieve_start(args, (u32 *)(shared_memory() + (QUERY_SLOTS + STAGES) * SLOT_BYTES));
    let_next_kernel_start();
    wait_for_previous_kernel();
    cursor ahead = {0, own.first_tile, 0}, at = ahead;
    transfer copies[2] = {};
    ROLLED for (int stage = 0; stage < STAGES - 1; stage++) {
        fetch_start(copies, args, &own, ahead);
        fetch_finish(copies, args, &own, &ahead);
    }
    float marks[QUERY_FRAGMENTS][SUM_ELEMENTS]; /* thresholds, or the groups' best */
    EACH_SUM(j, e) {
        marks[j][e] = COLLECTS ? threshold_of(args, &own, query_of(j, e)) : -aw_knn_infinity();
    }
    ROLLED while (at.tile < own.end_tile) {
        u32 first = at.tile * AW_KNN_TILE_ROWS + first_wave_row();
        sum_fragment sums[ROW_FRAGMENTS][QUERY_FRAGMENTS];
        UNROLL for (int i = 0; i < ROW_FRAGMENTS; i++) {
            EACH_SUM(j, e) {
                sums[i][j].elements[e] = (args->bounds + first + sum_row(e))[i * MMA_SIDE];
            }
        }
        ROLLED do {
            copies_wait(STAGES - 2);
            barrier();
            fetch_start(copies, args, &own, ahead);
            multiply_stage(sums, args, at);
            fetch_finish(copies, args, &own, &ahead);
            advance(args, &at);
        }
        while (at.depth)
            ;
        EACH_SUM(j, e) {
            float most = most_of_four(sums[0][j].elements[e], sums[1][j].elements[e],
                                      sums[2][j].elements[e], sums[3][j].elements[e]);
            if (!COLLECTS) {
                marks[j][e] = fmaxf(marks[j][e], most);
            } else if (most > marks[j][e]) {
                UNROLL for (int i = 0; i < ROW_FRAGMENTS; i++) {
                    if (sums[i][j].elements[e] > marks[j][e])
                        add_candidate(args, &own, query_of(j, e),
                                      first + i * MMA_SIDE + sum_row(e));
                }
            }
        }
    }
    if (COLLECTS) {
        barrier();
        write_counts(args, &own);
        return;
    }
    EACH_SUM(j, e) {
        write_group(args, &own, query_of(j, e), wave_id() % 2 * MMA_SIDE + sum_row(e), marks[j][e]);
    }
}
