/* Routes: what was decided about one kind of call, kept so that a repeated call only looks it up.
 */
#ifndef AW_TORCH_ROUTE_H
#define AW_TORCH_ROUTE_H

#include "stack.h"
#include "tally.h"
#include "tensor.h"

#include <anywave/plan.h>

/* Room for three tensors of the highest rank, four lists, and the flags. */
enum { KEY_WORDS = 128, MOST_PASSES = 3, MOST_STAGED = 2 };

/* A key's first word. */
enum { KEY_OF_CONV, KEY_OF_TOPK };

/* Everything about a call that its route depends on. Only `count` needs initialising. */
typedef struct key {
    int32_t count;
    int64_t words[KEY_WORDS];
} key;

static inline void key_add(key *into, int64_t word) {
    into->words[into->count++] = word;
}

void key_add_list(key *into, const int_list *list);
void key_add_tensor(key *into, const tensor *given);

typedef struct pass {
    aw_plan *plan; /* NULL where this result is not wanted */
    aw_tensor_desc output;
} pass;

typedef struct route {
    _Atomic int32_t references;
    tally *tally;
    bool handled;
    bool passing; /* planning ran out of memory, so the next call tries again */
    aw_device *device;
    pass passes[MOST_PASSES];
    size_t workspace;                   /* the most that one pass needs */
    aw_tensor_desc staged[MOST_STAGED]; /* where the rank is not 0, an input is first copied so */
    key key;
} route;

/* Fills in the passes of a fresh route. Gives why PyTorch must take the call, or NULL. May throw.
 */
typedef const char *(*route_planner)(const void *call, route *fresh);

/* The kept route for a key, or else a new one. NULL only when the host is out of memory. */
route *route_for(const char *name, const key *wanted, route_planner planner, const void *call);
void route_release(route **held);

/* Forgets every route. Calls that are under way keep theirs. */
void routes_clear(void);

#endif
