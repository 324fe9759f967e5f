/* What one capture keeps alive: modules, packed weights, pools, and its own memory in them.
 * Graphs share it by reference. */
#ifndef AW_RUNTIME_GRAPH_HOLDINGS_H
#define AW_RUNTIME_GRAPH_HOLDINGS_H

#include "runtime/timeline.h"

typedef struct aw_holdings aw_holdings;
typedef void (*aw_reference_fn)(void *object);

/* NULL when out of memory. */
aw_holdings *aw_holdings_create(void);

/* Only while its capture is open, and under that capture's lock. If `*taken` comes back false, as
 * it does for an object that is already held, the caller still has its reference. */
aw_status aw_holdings_add(aw_holdings *holdings, void *object, aw_reference_fn release,
                          bool *taken);

/* The same for the holdings of a graph that is launched inside the capture. Retains them. */
aw_status aw_holdings_include(aw_holdings *holdings, aw_holdings *inner);

aw_holdings *aw_holdings_retain(aw_holdings *holdings);

/* `user` is the work that may still need them. Hold no global lock: this may close a library. */
void aw_holdings_release(aw_holdings *holdings, aw_timeline *user);

#endif
