#include "plan/plan_cache.h"

#include "base/arithmetic.h"
#include "base/memory.h"
#include "base/os_fork.h"
#include "base/settings.h"
#include "runtime/table.h"

#include <string.h>

typedef struct cached {
    aw_link link;
    aw_plan *plan;
    uint64_t generation; /* of the settings that it was made under */
    struct cached *newer, *older;
} cached;

/* Never held while a plan is made or destroyed. */
AW_FORK_SAFE_MUTEX(lock);
static aw_table table;
static cached ring = {.newer = &ring, .older = &ring}; /* lies between the newest and the oldest */

/* A problem is some thousands of bytes, which aw_hash alone would take microseconds over. */
static uint64_t hash_problem(const aw_problem *problem) {
    uint64_t sums[4] = {0}, words[4];
    for (size_t at = 0; at + sizeof words <= problem->op->problem_bytes; at += sizeof words) {
        memcpy(words, (const char *)problem + at, sizeof words);
        for (int i = 0; i < 4; i++)
            sums[i] = (sums[i] ^ words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    }
    return aw_hash(AW_HASH_START, sums, sizeof sums);
}

/* Under the lock, as the next three are. */
static cached *find(const aw_device *device, const aw_problem *problem, uint64_t hash) {
    cached *entry = NULL;
    do
        entry = aw_table_find(&table, hash, entry);
    while (entry && (entry->plan->device != device || entry->plan->problem->op != problem->op ||
                     memcmp(entry->plan->problem, problem, problem->op->problem_bytes) != 0));
    return entry;
}

static void leave_ring(cached *entry) {
    entry->newer->older = entry->older;
    entry->older->newer = entry->newer;
}

static void become_newest(cached *entry) {
    entry->newer = &ring;
    entry->older = ring.older;
    entry->older->newer = entry;
    ring.older = entry;
}

/* Returns the plan that made way, if one did. Without memory, nothing is stored. */
static aw_plan *store(aw_plan *plan, uint64_t hash, uint64_t generation) {
    cached *entry = find(plan->device, plan->problem, hash);
    if (!entry && table.count == AW_MOST_CACHED_PLANS)
        entry = ring.newer;
    if (entry) {
        aw_table_remove(&table, &entry->link);
        leave_ring(entry);
    } else if (aw_table_reserve(&table, 1) != AW_OK || !(entry = aw_host_new(sizeof *entry))) {
        return NULL;
    }
    aw_plan *old = entry->plan;
    entry->plan = aw_plan_retain(plan);
    entry->generation = generation;
    aw_table_add(&table, &entry->link, hash);
    become_newest(entry);
    return old;
}

aw_status aw_plan_cached(aw_stream *stream, const aw_problem *problem, aw_plan **plan) {
    aw_settings settings;
    AW_TRY(aw_settings_read(&settings));
    uint64_t hash = hash_problem(problem);

    aw_lock(&lock);
    cached *entry = find(stream->device, problem, hash);
    *plan = entry && entry->generation == settings.generation ? aw_plan_retain(entry->plan) : NULL;
    if (*plan) {
        leave_ring(entry);
        become_newest(entry);
    }
    aw_unlock(&lock);
    if (*plan)
        return AW_OK;

    const aw_plan_options options = {.size = sizeof options, .stream = stream};
    AW_TRY(aw_plan_create(stream->device, problem, &options, plan));
    if ((*plan)->provisional)
        return AW_OK;
    aw_lock(&lock);
    aw_plan *old = store(*plan, hash, settings.generation);
    aw_unlock(&lock);
    return aw_plan_destroy(old);
}
