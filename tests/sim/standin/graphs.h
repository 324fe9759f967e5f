/* Graphs, the same for both vendors. */
#ifndef SIM_GRAPHS_H
#define SIM_GRAPHS_H

#include "standin/core.h"

/* A launch if it has a function, or else a copy if it has a source, or else a fill. */
typedef struct sim_node_work {
    void *function;
    sim_launch_shape shape;
    void **parameters;
    void *to;
    const void *from;
    size_t bytes;
    int byte;
} sim_node_work;

int sim_graph_create(sim_device *device, void **handle);
int sim_graph_add(void **handle, void *owner, void *const *after, size_t count,
                  const sim_node_work *work);

/* Between two launches only. */
int sim_graph_add_early_edge(void *owner, void *from, void *to);

int sim_graph_instantiate(void **handle, void *source);
int sim_graph_update(void *executable, void *handle, const sim_node_work *work);
int sim_graph_launch(sim_device *device, void *executable, void *stream);

/* `kind` is "graph" or "executable". */
int sim_graph_destroy(void *handle, const char *kind);

/* Of the host's capture that is open now. */
unsigned long sim_host_capture_id(void);
void sim_when_host_graph_dies(void (*destroy)(void *), void *object);

#endif
