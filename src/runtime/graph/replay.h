/* Launching a list of nodes by queueing each in turn. */
#ifndef AW_RUNTIME_GRAPH_REPLAY_H
#define AW_RUNTIME_GRAPH_REPLAY_H

#include "runtime/graph/node.h"

/* What lets the lanes of a list run side by side on a GPU. */
typedef struct aw_branches aw_branches;

/* Gives NULL where the list needs none. */
aw_status aw_branches_create(aw_device *device, const aw_nodes *nodes, aw_branches **branches);
void aw_branches_destroy(aw_branches *branches);

/* With NULL for `branches`, every node goes into `stream`, which may be in a capture. */
aw_status aw_replay(const aw_nodes *nodes, const aw_branches *branches, aw_stream *stream);

#endif
