/* Direct distances from a query to rows, of which the best k are kept. The rows are a stretch of
 * the base, or what screening let through in some segments. */
#include "ops/knn/gpu/keeper.cuh"
#include "ops/knn/gpu/slab.cuh"

/* A task's candidates, numbered through all its segments. Lane s describes segment s. */
typedef struct listing {
    u32 before, total;
    bool whole;
} listing;

DEVICE listing list_candidates(const aw_knn_select_args *args, const task *own) {
    const aw_knn_candidates *all = &args->candidates;
    i64 segment = own->begin + lane_id();
    u32 count = segment < own->end ? all->counts[own->query * all->segments + segment] : 0;
    listing listed;
    listed.whole = count > (u32)all->capacity;
    if (listed.whole)
        count =
            (u32)MIN(all->segment_rows, (i64)args->slab.count.value - segment * all->segment_rows);
    u32 through = wave_running_sum(count);
    listed.before = through - count;
    listed.total = shuffle(through, AW_WAVE_SIZE - 1);
    return listed;
}

DEVICE u32 candidate_row(const aw_knn_select_args *args, const task *own, listing listed, u32 at) {
    const aw_knn_candidates *all = &args->candidates;
    int lane = 0;
    UNROLL for (int step = AW_KNN_TASK_SEGMENTS / 2; step; step /= 2) {
        lane += shuffle(listed.before, lane + step) <= at ? step : 0;
    }
    at -= shuffle(listed.before, lane);
    i64 segment = own->begin + lane;
    return row_at(
        &args->slab,
        shuffle(listed.whole, lane)
            ? (u32)segment * all->segment_rows + at
            : all->positions[(own->query * all->segments + segment) * all->capacity + at]);
}

KERNEL(AW_PASS_THREADS, 2) knn_measure(const aw_knn_select_args given) {
    const aw_knn_select_args *args = arguments_at(given);
    const aw_knn_search *search = &args->search;
    task own = own_task(args);
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (own.part >= args->parts)
        return;
    u32 query = (u32)(args->first_query + own.query);
    float length = search->metric == AW_KNN_COSINE ? sqrtf(row_square(&search->queries, query)) : 0;
    listing listed = {0, (u32)(own.end - own.begin), false};
    if (args->candidates.segments)
        listed = list_candidates(args, &own);
    keeper kept = keeper_start(args, &own);
    ROLLED for (u32 first = 0; first < listed.total; first += TASK_THREADS) {
        u32 at = MIN(first + own.member, listed.total - 1);
        u32 row = args->candidates.segments ? candidate_row(args, &own, listed, at)
                                            : (u32)(args->slab.first + own.begin) + at;
        bool wanted = first + own.member < listed.total && aw_knn_admits(search, row);
        aw_entry entry = AW_NO_ENTRY;
        if (ballot(wanted)) {
            float distance = row_distance(
                search, search->queries.at + query * search->queries.pitch, length, row);
            entry = wanted ? aw_knn_entry(search->metric, distance, row) : AW_NO_ENTRY;
        }
        keeper_offer(&kept, entry, first + TASK_THREADS >= listed.total);
    }
    keeper_deliver(&kept, args, &own);
}
