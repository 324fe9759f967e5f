/* Selects a query's best scores, by score and then by id. A block collects those that are within a
 * bound, and whenever it is short of room it sorts them and tightens the bound to the k-th. */
#include "ops/index/pages.cuh"

#define STEP_QUADS (AW_SELECT_STEP / 4 / THREADS)

typedef struct notes {
    quad minima[THREADS / 4];
    float bound;
    u32 count;
    u32 unused[2];
} notes;

/* Ids are fetched only for ties. */
DEVICE bool precedes(const aw_select_args *args, aw_scored a, aw_scored b) {
    if (a.score != b.score || a.place == AW_NO_PLACE)
        return a.score < b.score;
    i64 first = id_at(args->pages, args->ids_start, a.place);
    i64 second = id_at(args->pages, args->ids_start, b.place);
    return first != second ? first < second : a.place < b.place;
}

/* A bitonic sort by the whole block, which ends with a barrier. */
DEVICE void sort(const aw_select_args *args, aw_scored *found, u32 count) {
    u32 size = 1;
    while (size < count)
        size *= 2;
    aw_scored spare = {AW_SPARE_SCORE, AW_NO_PLACE};
    ROLLED for (u32 i = count + thread_id(); i < size; i += THREADS) {
        found[i] = spare;
    }
    barrier();
    ROLLED for (u32 run = 2; run <= size; run *= 2) {
        ROLLED for (u32 gap = run / 2; gap; gap /= 2) {
            ROLLED for (u32 i = thread_id(); i < size / 2; i += THREADS) {
                u32 low = 2 * i - (i & (gap - 1));
                u32 high = gap == run / 2 ? low ^ (run - 1) : low + gap;
                aw_scored a = found[low], b = found[high];
                if (precedes(args, b, a)) {
                    found[low] = b;
                    found[high] = a;
                }
            }
            barrier();
        }
    }
}

/* The k-th of the threads' own minima, which few scores beyond the k best come within. */
DEVICE float first_bound(notes *shared, const quad *scores, u32 quads, int k) {
    float least = AW_WORST_SCORE;
    _Pragma("unroll 4") for (u32 at = thread_id(); at < quads; at += THREADS) {
        quad four = scores[at];
        UNROLL for (int i = 0; i < 4; i++) {
            least = MIN(four.value[i], least);
        }
    }
    ((float *)shared->minima)[thread_id()] = least;
    barrier();
    int rank = 0;
    _Pragma("unroll 4") for (int other = 0; other < THREADS; other += 4) {
        quad four = shared->minima[other / 4];
        UNROLL for (int i = 0; i < 4; i++) {
            rank += other + i < thread_id() ? four.value[i] <= least : four.value[i] < least;
        }
    }
    if (rank == k - 1)
        shared->bound = least;
    barrier();
    return shared->bound;
}

DEVICE u32 place_of(const aw_select_args *args, u64 score) {
    return args->by_query ? args->origins[score / AW_PAGE] * AW_PAGE + (u32)score % AW_PAGE
                          : args->origins[score];
}

DEVICE void write_results(const aw_select_args *args, const aw_scored *found, u32 count) {
    ROLLED for (u32 i = thread_id(); i < (u32)args->pitch; i += THREADS) {
        u64 at = (u64)block_x() * args->pitch + i;
        aw_scored best = {AW_SPARE_SCORE, AW_NO_PLACE};
        if (i < count)
            best = found[i];
        if (args->places) {
            args->places[at] = best.place;
        } else {
            args->distances[at] = args->inner_product ? 0 - best.score : best.score;
            args->ids[at] = i < count ? id_at(args->pages, args->ids_start, best.place) : -1;
        }
    }
}

KERNEL(THREADS, 8) index_select(const aw_select_args given) {
    const aw_select_args *args = &given;
    notes *shared = (notes *)shared_memory();
    aw_scored *found =
        SPILL ? args->spill + (u64)block_x() * args->capacity : (aw_scored *)(shared + 1);
    aw_span row = {block_x() * args->row_pages, args->row_pages};
    if (args->by_query)
        row = args->by_query[block_x()];
    const quad *scores = (const quad *)args->scores + (u64)row.first * (AW_PAGE / 4);
    u32 quads = row.count * (AW_PAGE / 4), k = args->k, count = 0;
    if (thread_id() == 0)
        shared->count = 0;
    float bound = k <= THREADS ? first_bound(shared, scores, quads, k) : AW_WORST_SCORE;

    ROLLED for (u32 first = 0; first < quads; first += STEP_QUADS * THREADS) {
        quad step[STEP_QUADS];
        UNROLL for (int j = 0; j < STEP_QUADS; j++) {
            step[j] = scores[MIN(first + j * THREADS + thread_id(), quads - 1)];
        }
        barrier();
        UNROLL for (int i = 0; i < 4 * STEP_QUADS; i++) {
            u32 at = first + i / 4 * THREADS + thread_id();
            float score = step[i / 4].value[i % 4];
            if (score <= bound && at < quads) {
                aw_scored one = {score, place_of(args, (u64)row.first * AW_PAGE + at * 4 + i % 4)};
                found[atomic_add(&shared->count, 1)] = one;
            }
        }
        barrier();
        count = shared->count;
        if (count + AW_SELECT_STEP > args->capacity) {
            sort(args, found, count);
            bound = found[k - 1].score;
            count = k;
            if (thread_id() == 0)
                shared->count = k;
        }
    }
    sort(args, found, count);
    write_results(args, found, MIN(count, k));
}
