/* Recorded work: nodes that own their arguments, in a list whose order respects every edge. */
#ifndef AW_RUNTIME_GRAPH_NODE_H
#define AW_RUNTIME_GRAPH_NODE_H

#include "runtime/graph/holdings.h"
#include "runtime/pool/pool.h"
#include "runtime/stream.h"

/* What an update replaces. */
typedef struct aw_payload {
    aw_work work;          /* whose holes are always listed */
    aw_buffer **pins;      /* for each hole, the pool's buffer or NULL */
    aw_holdings *holdings; /* of the update that brought it; NULL for the graph's own */
} aw_payload;

typedef struct aw_node {
    aw_payload payload;
    int lane;
    aw_frontier after;
} aw_node;

typedef struct aw_nodes {
    aw_node *node;
    int32_t count, capacity;
    int lanes;
} aw_nodes;

/* Copies the work, with each address where its hole now says, and pins what it points into.
 * `capture` is the number of the one that is recording, or 0. */
aw_status aw_payload_create(aw_payload *payload, const aw_device *device, const aw_work *work,
                            uint64_t capture);

/* `user` is the launch that may still be running. */
void aw_payload_free(aw_payload *payload, aw_timeline *user);

/* Takes over the payload if it succeeds. */
aw_status aw_nodes_add(aw_nodes *nodes, const aw_node *node);
void aw_nodes_free(aw_nodes *nodes, aw_timeline *user);

#endif
