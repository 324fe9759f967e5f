/* Where a planned network's tensors lie in its block of memory. */
#ifndef AW_MODELS_LAYOUT_H
#define AW_MODELS_LAYOUT_H

#include "models/arena.h"
#include "models/steps.h"

/* Time is counted in layers. What a layer does not need has no bytes. */
typedef struct aw_layer_buffers {
    aw_tenant result; /* or a crop of it. A norm that overwrites its input has only the offset */
    aw_tenant whole;  /* at the end of a stretch in bands */
    aw_tenant crop;   /* at the source of one */
    aw_tenant statistics, workspace;
    int64_t inputs[AW_LAYER_INPUTS]; /* offsets */
} aw_layer_buffers;

typedef struct aw_pass_layout {
    aw_layer_buffers of[AW_MOST_LAYERS];
    int64_t bytes;
} aw_pass_layout;

/* With `packs`, weights are packed ahead and take no workspace. */
void aw_pass_lay_out(aw_pass_layout *layout, const aw_schedule *schedule,
                     const aw_layer_steps *steps, bool packs);

/* The buffer with all of a stretch's source or end. */
static inline aw_tenant *aw_whole_result(aw_layer_buffers *buffers) {
    return buffers->whole.bytes ? &buffers->whole : &buffers->result;
}

#endif
