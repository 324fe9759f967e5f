/* A block for each part of a row. What passes its bound joins a pool in shared memory. When the
 * pool fills, a radix selection keeps its best and lowers the bound. */
#define TEAM AW_PASS_THREADS
#define CHUNKS AW_TOPK_CHUNKS

#include "ops/select/radix.cuh"
#include "ops/select/sort.cuh"
#include "ops/topk/tiles.cuh"
#include "tile/reread.cuh"

/* A pool this shallow is cheap to select from, so a small k does not wait for the whole to fill. */
#define SHALLOW 4

typedef struct block_memory {
    aw_entry pool[AW_TOPK_POOL];
    radix_scratch scratch;
    u32 added[3]; /* in turn, so that one barrier a tile is enough */
} block_memory;

static_assert(sizeof(block_memory) <= AW_TOPK_POOL * sizeof(aw_entry) + AW_TOPK_SCRATCH_BYTES, "");

DEVICE aw_entry keep_best(const aw_topk_args *args, block_memory *shared, u32 *count) {
    if (*count <= SHALLOW * TEAM)
        return block_keep_best(shared->pool, count, SHALLOW, args->k, args->room, &shared->scratch,
                               TEAM);
    return block_keep_best(shared->pool, count, AW_TOPK_POOL_DEPTH, args->k, args->room,
                           &shared->scratch, TEAM);
}

/* Leaves at most args->room entries in the pool, the part's best k among them. Returns how many. */
DEVICE u32 select_part(const aw_topk_args *args, block_memory *shared, const void *row, u32 part) {
    u32 full = (args->room <= TEAM ? SHALLOW - 1 : AW_TOPK_POOL_DEPTH - 1) * TEAM;
    u32 count = 0, turn = 0, step = 0, cursor = 0, number = 0, unplaced = WHOLE_TILE;
    aw_entry bound = AW_NO_ENTRY;
    ROLLED while (step < args->steps) {
        tile mine = load_tile(args, row, (i64)number * (i64)args->parts.value + part);
        unplaced =
            append_entries(&mine, unplaced & tile_hopefuls(&mine, bound, args->largest),
                           args->largest, shared->pool, count, &shared->added[turn], AW_TOPK_POOL);
        barrier();
        count += shared->added[turn];
        if (thread_id() == 0)
            shared->added[turn ? turn - 1 : 2] = 0;
        turn = turn == 2 ? 0 : turn + 1;
        if (count > AW_TOPK_POOL) { /* the tile comes again, for what did not fit */
            count = AW_TOPK_POOL;
        } else {
            number = tile_of_step(args, ++step, &cursor);
            unplaced = WHOLE_TILE;
        }
        if (count > full || step == args->steps) {
            aw_entry lower = keep_best(reread(args), shared, &count);
            bound = MIN(bound, lower);
        }
    }
    return count;
}

KERNEL(TEAM, ELEMENT == BF16 ? 3 : 4) topk_block(const aw_topk_args given) {
    const aw_topk_args *args = arguments_at(given);
    block_memory *shared = (block_memory *)shared_memory();
    u64 row = block_index();
    u32 part = (u32)take_digit64(&row, args->parts);
    if (thread_id() < 3)
        shared->added[thread_id()] = 0;
    barrier();
    let_next_kernel_start();
    wait_for_previous_kernel();
    if (row >= (u64)args->row_count)
        return;
    u32 count = select_part(args, shared, row_address(args, (i64)row), part);
    args = reread(args);
    if (args->to) {
        ROLLED for (u32 i = thread_id(); i < args->room; i += TEAM) {
            args->to[block_index() * args->room + i] = i < count ? shared->pool[i] : AW_NO_ENTRY;
        }
        return;
    }
    if (count <= 5 * TEAM)
        block_sort(shared->pool, (int)count, 5, TEAM);
    else
        block_sort(shared->pool, (int)count, AW_TOPK_SORT_DEPTH, TEAM);
    i64 offsets[3];
    row_offsets(args, (i64)row, offsets);
    ROLLED for (u32 i = thread_id(); i < args->k; i += TEAM) {
        write_result(args, offsets, i, i < count ? shared->pool[i] : AW_NO_ENTRY);
    }
}
