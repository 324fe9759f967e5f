/* A list of nodes, lowered to a CUDA or HIP graph. */
#ifndef AW_RUNTIME_GRAPH_NATIVE_H
#define AW_RUNTIME_GRAPH_NATIVE_H

#include "runtime/graph/node.h"
#include "runtime/source.h"

typedef struct aw_native aw_native;

aw_status aw_native_create(aw_device *device, const aw_nodes *nodes, aw_native **native);
aw_status aw_native_launch(const aw_native *native, const aw_stream *stream);

/* Gives a node its new work. After a failure the graph must not be launched again. */
aw_status aw_native_update(aw_native *native, int32_t index, const aw_work *work);

/* Once its launches have finished. */
void aw_native_destroy(aw_native *native);

/* Whether a native graph of so many nodes is faster on this device than replaying them. The first
 * call measures both. Where that cannot be done, the vendor has the benefit of the doubt. */
bool aw_native_pays(aw_device *device, int32_t nodes);

/* The kernel that it launches, for the system database. */
extern const aw_kernel_spec aw_graph_probe_kernel;

#endif
