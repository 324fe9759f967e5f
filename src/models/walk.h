/* The calls that make up a pass, in their order. */
#ifndef AW_MODELS_WALK_H
#define AW_MODELS_WALK_H

#include "models/pass.h"

#include <anywave/conv.h>

typedef struct aw_task {
    const aw_layer *layer;
    const aw_shared_plan *plan; /* NULL for a copy, from the first operand to the second */
    const aw_packed *packed;
    const void *operands[AW_CONV_FUSED_OPERANDS];
    void *workspace;
    size_t bytes; /* of the workspace, or of the copy */
    double work;
} aw_task;

typedef aw_status (*aw_task_visitor)(void *context, const aw_task *task);

aw_status aw_pass_walk(aw_pass *pass, aw_task_visitor visit, void *context);

/* Of a layer that runs whole. */
aw_status aw_pass_walk_layer(aw_pass *pass, int layer, aw_task_visitor visit, void *context);

/* A visitor, whose context is a stream. */
aw_status aw_task_queue(void *stream, const aw_task *task);

#endif
