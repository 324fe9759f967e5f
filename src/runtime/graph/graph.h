/* A graph's insides. The list is the truth; a native graph is only a faster way to launch it. */
#ifndef AW_RUNTIME_GRAPH_GRAPH_H
#define AW_RUNTIME_GRAPH_GRAPH_H

#include "runtime/graph/capture.h"
#include "runtime/graph/native.h"
#include "runtime/graph/replay.h"

#include <anywave/graph.h>

struct aw_graph {
    aw_device *device;
    aw_mutex lock;
    aw_recording recording;
    aw_branches *branches;
    aw_timeline *last_launch;

    aw_native *native;
    bool forced; /* by the setting */
    bool stale;  /* the native graph could not take an update */
    int replays; /* of the list, since the latest such update */
};

#endif
