/* Keeps the best k of the entries that a task's threads offer. IN_BLOCKS says whether a task is a
 * block or a wave. All of its threads must call each function. */
#ifndef AW_OPS_KNN_GPU_KEEPER_CUH
#define AW_OPS_KNN_GPU_KEEPER_CUH

#include "ops/select/sort.cuh"
#include "ops/select/wave.cuh"

#include "ops/knn/gpu/gpu_args.h"

#define TASK_THREADS (IN_BLOCKS ? AW_PASS_THREADS : AW_WAVE_SIZE)

typedef struct task {
    i64 number, query; /* the query is the batch's */
    i64 part, begin, end;
    int member; /* the thread's place in it */
} task;

DEVICE task own_task(const aw_knn_select_args *args) {
    task own;
    i64 block = (i64)block_y() * AW_GRID_WIDTH + block_x();
    own.number = block * (AW_PASS_THREADS / TASK_THREADS) + thread_id() / TASK_THREADS;
    own.member = thread_id() % TASK_THREADS;
    own.part = (u32)own.number / (u32)args->queries;
    own.query = own.number - own.part * args->queries;
    own.begin = own.part * args->part_size;
    own.end = MIN(own.begin + args->part_size, args->size);
    return own;
}

DEVICE void deliver(const aw_knn_select_args *args, const task *own, int rank, aw_entry entry) {
    if (args->to)
        args->to[own->query * args->to_pitch + own->part * args->search.k + rank] = entry;
    else
        aw_knn_write(&args->search, args->first_query + own->query, rank, entry);
}

#if IN_BLOCKS
/* The best so far are a sorted list in device memory. A full pool is sorted and merged into it. */
typedef struct keeper {
    aw_entry bound, *list, *next_list;
    int k, listed;
    int most_pooled; /* at least the pool's count, and known without a barrier */
} keeper;

DEVICE aw_entry *pool(void) {
    return (aw_entry *)shared_memory();
}

DEVICE u32 *pool_count(void) {
    return (u32 *)(pool() + AW_KNN_POOL);
}

DEVICE keeper keeper_start(const aw_knn_select_args *args, const task *own) {
    aw_entry *lists = args->spare + own->number * 2 * args->search.k;
    keeper fresh = {AW_NO_ENTRY, lists, lists + args->search.k, args->search.k, 0, 0};
    if (thread_id() == 0)
        *pool_count() = 0;
    barrier();
    return fresh;
}

DEVICE int read_pool_count(void) {
    barrier();
    int count = (int)*pool_count();
    barrier();
    return count;
}

/* Puts each entry of one sorted run where it belongs in the merge of that run and another. */
DEVICE void place_run(aw_entry *to, int k, const aw_entry *run, int count, const aw_entry *other,
                      int other_count) {
    ROLLED for (int i = thread_id(); i < MIN(count, k); i += AW_PASS_THREADS) {
        aw_entry entry = run[i];
        int below = 0;
        for (int most = other_count; below < most;) {
            int half = (below + most) / 2;
            bool better = other[half] < entry;
            below = better ? half + 1 : below;
            most = better ? most : half;
        }
        if (i + below < k)
            to[i + below] = entry;
    }
}

DEVICE void empty_pool(keeper *kept, int count) {
    aw_entry *from = kept->list, *to = kept->next_list;
    block_sort(pool(), count, AW_KNN_POOL_DEPTH, AW_PASS_THREADS);
    place_run(to, kept->k, pool(), count, from, kept->listed);
    place_run(to, kept->k, from, kept->listed, pool(), count);
    if (thread_id() == 0)
        *pool_count() = 0;
    barrier();
    kept->list = to;
    kept->next_list = from;
    kept->listed = MIN(kept->listed + count, kept->k);
    kept->most_pooled = 0;
    if (kept->listed == kept->k)
        kept->bound = to[kept->k - 1];
}

/* After the `last` offer, the list is complete. */
DEVICE void keeper_offer(keeper *kept, aw_entry entry, bool last) {
    if (entry < kept->bound)
        pool()[atomic_add(pool_count(), 1)] = entry;
    kept->most_pooled += AW_PASS_THREADS;
    if (!last && kept->most_pooled <= AW_KNN_POOL - AW_PASS_THREADS)
        return;
    kept->most_pooled = read_pool_count();
    if (last || kept->most_pooled > AW_KNN_POOL / 2)
        empty_pool(kept, kept->most_pooled);
}

DEVICE void keeper_deliver(keeper *kept, const aw_knn_select_args *args, const task *own) {
    ROLLED for (int rank = thread_id(); rank < kept->k; rank += AW_PASS_THREADS) {
        deliver(args, own, rank, rank < kept->listed ? kept->list[rank] : AW_NO_ENTRY);
    }
}
#else
#define LIST_DEPTH (AW_KNN_WAVE_K / AW_WAVE_SIZE)

typedef struct keeper {
    aw_entry list[LIST_DEPTH];
    wave_queue queue;
} keeper;

DEVICE keeper keeper_start(const aw_knn_select_args *args, const task *) {
    keeper fresh;
    fresh.queue = wave_queue_start(fresh.list, LIST_DEPTH, args->search.k,
                                   (aw_entry *)shared_memory() + wave_id() * WAVE_QUEUE_ROOM);
    return fresh;
}

/* For k = 1, each lane keeps its own best until the end. */
DEVICE void keeper_offer(keeper *kept, aw_entry entry, bool last) {
    aw_entry *list = kept->list;
    if (kept->queue.k > 1) {
        wave_queue_offer(&kept->queue, list, LIST_DEPTH, entry);
        if (last)
            wave_queue_flush(&kept->queue, list, LIST_DEPTH);
        return;
    }
    list[0] = MIN(list[0], entry);
    if (last) {
        u32 key = wave_min(aw_entry_key(list[0]));
        list[0] = aw_entry_of(key, wave_min(aw_entry_key(list[0]) == key ? (u32)list[0] : ~0U));
    }
}

DEVICE void keeper_deliver(keeper *kept, const aw_knn_select_args *args, const task *own) {
    UNROLL for (int i = 0; i < LIST_DEPTH; i++) {
        if (i * AW_WAVE_SIZE + lane_id() < kept->queue.k)
            deliver(args, own, i * AW_WAVE_SIZE + lane_id(), kept->list[i]);
    }
}
#endif

#endif
