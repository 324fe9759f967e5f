/* cp.async. A copy may land at any time between its issue and the wait that covers it, so its
 * destination holds poison for all of that time. That catches a read that comes too soon, and also
 * a copy into a buffer that another wave is still reading. */
#include "models/instructions.h"

#include <stdlib.h>
#include <string.h>

/* Copies name each other by their place in the pool, counted from 1. */
typedef struct copy {
    void *to;
    int next, group;
    unsigned size;
    char data[16];
} copy;

typedef struct lane_copies {
    int oldest, newest, committed;
} lane_copies;

typedef struct block_copies {
    int used, spare;
} block_copies;

static copy *pool;
static int capacity;

static lane_copies *this_lane(void) {
    static const char key;
    return sim_lane_state(&key, sizeof(lane_copies));
}

static block_copies *this_block(void) {
    return sim_block_state(&pool, sizeof(block_copies));
}

static int take_place(void) {
    block_copies *block = this_block();
    int place = block->spare;
    if (place) {
        block->spare = pool[place].next;
        return place;
    }
    if (++block->used >= capacity) {
        copy *larger = realloc(pool, 2 * (size_t)block->used * sizeof *pool);
        if (!larger)
            sim_fault("there is no room for %d copies in flight", block->used);
        pool = larger;
        capacity = 2 * block->used;
    }
    return block->used;
}

void sim_cp_async(void *to, const void *from, unsigned size, unsigned bytes) {
    if (bytes > size)
        sim_fault("cp.async reads %u bytes into %u", bytes, size);
    sim_check_shared(to, size, "cp.async's destination");
    lane_copies *mine = this_lane();
    int place = take_place();
    pool[place] = (copy){.to = to, .group = mine->committed, .size = size};
    *(mine->oldest ? &pool[mine->newest].next : &mine->oldest) = place;
    mine->newest = place;
    if (bytes) {
        sim_check_access(from, bytes, size, "cp.async's source");
        memcpy(pool[place].data, from, bytes);
    }
    memset(to, SIM_POISON, size);
}

void sim_cp_async_commit(void) {
    this_lane()->committed++;
}

void sim_cp_async_wait(int pending) {
    lane_copies *mine = this_lane();
    block_copies *block = this_block();
    while (mine->oldest && pool[mine->oldest].group < mine->committed - pending) {
        int place = mine->oldest;
        memcpy(pool[place].to, pool[place].data, pool[place].size);
        mine->oldest = pool[place].next;
        pool[place].next = block->spare;
        block->spare = place;
    }
}
