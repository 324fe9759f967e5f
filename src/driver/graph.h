/* The vendor's own graphs, and the captures that a host program opens. The rules of driver.h hold,
 * but one graph is used by one thread at a time.
 *
 * Graphs are built node by node. Capturing a stream would be less code, but while a capture is open
 * any device-wide wait fails, in the host's threads too.
 */
#ifndef AW_DRIVER_GRAPH_H
#define AW_DRIVER_GRAPH_H

#include "driver/driver.h"

/* A launch if it has a function, or else a copy if it has a source, or else a fill. */
typedef struct aw_native_node {
    void *function;
    aw_launch_shape shape;
    void **parameters;

    void *to;
    const void *from;
    size_t bytes;
    uint8_t byte;
} aw_native_node;

struct aw_graph_driver {
    int32_t most_trusted_nodes; /* larger graphs have been seen to go wrong */

    /* Call it before the others of its group. Any failure leaves the graph fit only to destroy. */
    aw_status (*create)(void *context, void **graph);
    /* The node runs after the `count` nodes in `after`. Its shape has early_start only if that is
     * one node, and a launch. */
    aw_status (*add)(void *context, void *graph, const aw_native_node *node, void *const *after,
                     size_t count, void **handle);
    aw_status (*instantiate)(void *context, void *graph, void **executable);
    aw_status (*launch)(void *context, void *executable, void *stream);
    /* After its last launch has finished. `executable` may be NULL. */
    aw_status (*destroy)(void *context, void *graph, void *executable);
    /* Changes a node for later launches. NULL where that cannot be relied on. */
    aw_status (*update)(void *context, void *executable, void *handle, const aw_native_node *node);

    /* A number that no other capture in the process has, for a stream that is being captured. */
    aw_status (*capture_id)(void *context, void *stream, uint64_t *id);
    /* Calls `done`, on any thread, once the graph being captured and all that were made from it are
     * destroyed and finished. It must not call the driver. NULL where that cannot be relied on. */
    aw_status (*when_capture_dies)(void *context, void *stream, void (*done)(void *), void *object);
};

extern const aw_graph_driver aw_cuda_graphs, aw_hip_graphs;

#endif
