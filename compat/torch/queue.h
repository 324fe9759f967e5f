/* Planning and running on PyTorch's stream, memory and threads. */
#ifndef AW_TORCH_QUEUE_H
#define AW_TORCH_QUEUE_H

#include "route.h"

/* The back end that PyTorch's "cuda" devices belong to: AW_CUDA or AW_HIP. */
extern aw_backend gpu_backend;

/* Has CPU work run on PyTorch's threads, and gives their number. */
int32_t queue_adopt_threads(void);

/* Plans one of a route's passes and destroys the problem. `search` is cudnn.benchmark. */
aw_status queue_plan(route *fresh, pass *planned, place where, aw_problem *problem, bool search);

/* One call's stream and workspace. It starts as zeros. */
typedef struct queue {
    const route *route;
    aw_stream *stream;
    tensor workspace;
} queue;

/* These give why PyTorch must take the call after all, or NULL. */
const char *queue_open(queue *opened, const route *chosen, place where);
const char *queue_run(const queue *opened, const pass *planned, const void *const *operands,
                      int32_t operand_count);

void queue_close(queue *opened);

extern const char NO_MEMORY[];

/* Counts a call under its route, or else under `failure`. Gives whether it was handled. */
bool count_call(const char *name, const route *chosen, const char *failure);

#endif
