#include "route.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

/* A key has one set, in which the least recently used route makes way. */
enum { SET_BITS = 9, WAYS = 8 };

static route *sets[1 << SET_BITS][WAYS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void lock(void) {
    pthread_mutex_lock(&mutex);
}

static void unlock(void) {
    pthread_mutex_unlock(&mutex);
}

/* A data loader may fork while another thread is in the table. */
__attribute__((constructor)) static void survive_forks(void) {
    pthread_atfork(lock, unlock, unlock);
}

void key_add_list(key *into, const int_list *list) {
    key_add(into, (int64_t)list->count);
    for (size_t i = 0; i < list->count; i++)
        key_add(into, list->values[i]);
}

void key_add_tensor(key *into, const tensor *given) {
    key_add(into, given->place.type + 256 * (int64_t)given->place.index);
    key_add(into, given->dtype + 256 * (int64_t)tensor_alignment(given));
    key_add(into, given->sizes ? given->rank : -1);
    for (int axis = 0; given->sizes && axis < given->rank && axis < AW_MAX_RANK; axis++) {
        key_add(into, given->sizes[axis]);
        key_add(into, given->strides[axis]);
    }
}

static route **set_of(const key *wanted) {
    uint64_t hash = 0;
    for (int i = 0; i < wanted->count; i++)
        hash = (hash + (uint64_t)wanted->words[i]) * UINT64_C(0x9e3779b97f4a7c15);
    return sets[hash >> (64 - SET_BITS)];
}

static bool matches(const route *kept, const key *wanted) {
    return kept && kept->key.count == wanted->count &&
           !memcmp(kept->key.words, wanted->words, wanted->count * sizeof *wanted->words);
}

/* Puts a route first in its set, and gives the one that was at `way`. */
static route *promote(route **set, int way, route *first) {
    route *displaced = set[way];
    for (; way > 0; way--)
        set[way] = set[way - 1];
    set[0] = first;
    first->references++;
    return displaced;
}

static route *find(route **set, const key *wanted) {
    route *found = NULL;
    lock();
    for (int way = 0; way < WAYS && !found; way++)
        if (matches(set[way], wanted))
            found = promote(set, way, set[way]);
    unlock();
    return found;
}

void route_release(route **held) {
    route *dropped = *held;
    *held = NULL;
    if (!dropped || --dropped->references)
        return;
    for (int i = 0; i < MOST_PASSES; i++)
        aw_plan_destroy(dropped->passes[i].plan);
    free(dropped);
}

route *route_for(const char *name, const key *wanted, route_planner planner, const void *call) {
    route **set = set_of(wanted);
    route *found = find(set, wanted);
    if (found)
        return found;

    SCOPED(route_release) route *fresh = calloc(1, sizeof *fresh);
    if (!fresh)
        return NULL;
    fresh->references = 1;
    fresh->key = *wanted;
    const char *refusal = planner(call, fresh);
    fresh->handled = !refusal;
    fresh->tally = tally_for(name, refusal ? refusal : "");

    found = fresh;
    fresh = NULL;
    if (!found->passing) {
        lock();
        route *oldest = promote(set, WAYS - 1, found);
        unlock();
        route_release(&oldest);
    }
    return found;
}

void routes_clear(void) {
    for (int set = 0; set < 1 << SET_BITS; set++)
        for (int way = 0; way < WAYS; way++) {
            lock();
            route *dropped = sets[set][way];
            sets[set][way] = NULL;
            unlock();
            route_release(&dropped);
        }
}
