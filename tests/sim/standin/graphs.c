#include "standin/graphs.h"

#include "standin/runtime.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_EDGES = 32, MOST_PARAMETERS = 64, MOST_HOST_OBJECTS = 16, SLOW_MICROSECONDS = 50000 };

typedef struct node {
    sim_node_work work;
    void *parameters[MOST_PARAMETERS];
    size_t edge_count, edges[MOST_EDGES]; /* the nodes that it comes after */
} node;

/* An executable is a copy of its graph. A node's handle is its index plus one. */
typedef struct graph {
    sim_object object;
    node *nodes;
    size_t count;
} graph;

static int set_work(node *n, const sim_node_work *work, const sim_device *device) {
    if (work->function)
        SIM_TRY(sim_object_check(work->function, "function", device));
    const sim_kernel *kernel = work->function ? ((sim_function *)work->function)->kernel : NULL;
    for (int i = 0; kernel && i < kernel->parameter_count; i++) {
        free(n->parameters[i]);
        n->parameters[i] = memcpy(sim_zeroed(kernel->parameter_bytes[i]), work->parameters[i],
                                  kernel->parameter_bytes[i]);
    }
    n->work = *work;
    return 0;
}

static int index_of(const graph *g, const void *handle, size_t *index) {
    *index = (size_t)handle - 1;
    return *index < g->count ? 0 : sim_refuse(SIM_INVALID_VALUE, "a node is not of this graph");
}

static int add_edge(const graph *g, const void *from, node *to) {
    size_t index = 0;
    SIM_TRY(index_of(g, from, &index));
    for (size_t i = 0; i < to->edge_count; i++)
        if (to->edges[i] == index)
            return sim_refuse(SIM_INVALID_VALUE, "an edge was given twice");
    to->edges[to->edge_count++] = index;
    return 0;
}

int sim_graph_create(sim_device *device, void **handle) {
    *handle = sim_object_new("graph", device, sizeof(graph));
    return 0;
}

int sim_graph_add(void **handle, void *owner, void *const *after, size_t count,
                  const sim_node_work *work) {
    SIM_TRY(sim_object_check(owner, "graph", NULL));
    graph *g = owner;
    node fresh = {0};
    for (size_t i = 0; i < count; i++)
        SIM_TRY(add_edge(g, after[i], &fresh));
    SIM_TRY(set_work(&fresh, work, g->object.device));
    node *larger = realloc(g->nodes, (g->count + 1) * sizeof(node));
    if (!larger)
        abort();
    g->nodes = larger;
    g->nodes[g->count++] = fresh;
    *handle = (void *)g->count;
    return 0;
}

int sim_graph_add_early_edge(void *owner, void *from, void *to) {
    SIM_TRY(sim_object_check(owner, "graph", NULL));
    graph *g = owner;
    size_t first = 0, second = 0;
    SIM_TRY(index_of(g, from, &first));
    SIM_TRY(index_of(g, to, &second));
    if (!g->nodes[first].work.function || !g->nodes[second].work.function ||
        g->object.device->capability < 90)
        return sim_refuse(SIM_INVALID_VALUE, "a programmatic edge joins two kernels, on sm_90");
    return add_edge(g, from, &g->nodes[second]);
}

int sim_graph_instantiate(void **handle, void *source) {
    SIM_TRY(sim_object_check(source, "graph", NULL));
    const graph *g = source;
    graph *copy = *handle = sim_object_new("executable", g->object.device, sizeof *copy);
    copy->nodes = sim_zeroed(g->count * sizeof(node));
    for (; copy->count < g->count; copy->count++) {
        node *from = &g->nodes[copy->count], *to = &copy->nodes[copy->count];
        memcpy(to->edges, from->edges, sizeof to->edges);
        to->edge_count = from->edge_count;
        from->work.parameters = from->parameters;
        SIM_TRY(set_work(to, &from->work, g->object.device));
    }
    return 0;
}

int sim_graph_update(void *executable, void *handle, const sim_node_work *work) {
    SIM_TRY(sim_object_check(executable, "executable", NULL));
    graph *g = executable;
    size_t index = 0;
    SIM_TRY(index_of(g, handle, &index));
    const sim_node_work *old = &g->nodes[index].work;
    if (old->function != work->function || !old->from != !work->from)
        return sim_refuse(SIM_INVALID_VALUE, "an update changes the kind of a node");
    if (!work->function &&
        (sim_is_device_memory(old->to, 1) != sim_is_device_memory(work->to, 1) ||
         sim_is_device_memory(old->from, 1) != sim_is_device_memory(work->from, 1)))
        return SIM_INVALID_VALUE; /* a copy keeps its kinds of memory */
    return set_work(&g->nodes[index], work, g->object.device);
}

static int queue_after_its_edges(graph *g, size_t index, bool *queued, void *stream) {
    node *n = &g->nodes[index];
    if (queued[index])
        return 0;
    queued[index] = true;
    for (size_t i = 0; i < n->edge_count; i++)
        SIM_TRY(queue_after_its_edges(g, n->edges[i], queued, stream));
    sim_device *device = g->object.device;
    const sim_node_work *work = &n->work;
    if (work->function)
        return sim_launch(device, stream, work->function, &work->shape, n->parameters);
    return work->from ? sim_copy(device, stream, work->to, work->from, work->bytes)
                      : sim_fill(device, stream, work->to, work->byte, work->bytes);
}

/* The latest node goes first wherever the edges allow it, which shows up a missing one. */
int sim_graph_launch(sim_device *device, void *executable, void *stream) {
    int capturing = 0, result = 0;
    SIM_TRY(sim_object_check(executable, "executable", device));
    SIM_TRY(sim_stream_capturing(device, stream, &capturing));
    if (capturing)
        return sim_refuse(SIM_CAPTURE_UNSUPPORTED, "a graph was launched in a capture");
    if (sim_current_quirks.slow_graphs)
        usleep(SLOW_MICROSECONDS);
    graph *g = executable;
    bool *queued = sim_zeroed(g->count + 1);
    for (size_t i = sim_current_quirks.fast_graphs ? 0 : g->count; i-- && !result;)
        result = queue_after_its_edges(g, i, queued, stream);
    free(queued);
    return result;
}

int sim_graph_destroy(void *handle, const char *kind) {
    SIM_TRY(sim_object_check(handle, kind, NULL));
    graph *g = handle;
    for (size_t i = 0; i < g->count; i++)
        for (int parameter = 0; parameter < MOST_PARAMETERS; parameter++)
            free(g->nodes[i].parameters[parameter]);
    free(g->nodes);
    sim_object_delete(g);
    return 0;
}

static struct {
    unsigned long id;
    int count;
    void (*destroy[MOST_HOST_OBJECTS])(void *);
    void *objects[MOST_HOST_OBJECTS];
} host_graph = {.id = 1};

unsigned long sim_host_capture_id(void) {
    return host_graph.id;
}

void sim_when_host_graph_dies(void (*destroy)(void *), void *object) {
    if (host_graph.count == MOST_HOST_OBJECTS)
        return;
    host_graph.destroy[host_graph.count] = destroy;
    host_graph.objects[host_graph.count++] = object;
}

void sim_destroy_host_graph(void) {
    SIM_LOCKED();
    for (int i = 0; i < host_graph.count; i++)
        host_graph.destroy[i](host_graph.objects[i]);
    host_graph.count = 0;
    host_graph.id++;
}
