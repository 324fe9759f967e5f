/* The direct method for the forward pass and the data gradient, with vectors along the output's
 * channels. direct.c has the tasks, and direct_solver.c sizes them.
 */
#ifndef AW_OPS_CONV_CPU_DIRECT_H
#define AW_OPS_CONV_CPU_DIRECT_H

#include "ops/conv/cpu/window.h"

typedef struct aw_direct {
    aw_cpu_job job;
    aw_product_kind kind;
    aw_staging staging;
    aw_tiling tasks;     /* of the output */
    aw_dims terms;       /* the taps and input channels that one product sums, as filter counts */
    int64_t panel;       /* the output channels that it makes */
    bool reads_in_place; /* where a window has no padding */
    bool sums_in_place;

    /* Weights that all tasks share, as [piece of inputs][group][panel][tap][input][channel]; or
     * NULL, and each task packs what it needs. */
    char *packed;
} aw_direct;

/* The pieces that shared weights are packed in, and the bytes of each. */
aw_tiling aw_direct_packing(const aw_direct *direct);
int64_t aw_direct_packed_bytes(const aw_direct *direct);

void aw_direct_pack_task(const void *arguments, int64_t task, void *scratch);
void aw_direct_task(const void *arguments, int64_t index, void *scratch);

#endif
