/* Patches: the gathers that make up one task's region of the output. */
#ifndef AW_OPS_CONV_CPU_PATCH_H
#define AW_OPS_CONV_CPU_PATCH_H

#include "ops/conv/cpu/job.h"

/* A box of outputs and a box of taps. Positions in the output are counted from the task's first. */
typedef struct aw_patch {
    aw_gather_axis axis[3];
} aw_patch;

/* Outputs from `first` up to `end`: all of them, or in a data gradient those of first's phase. */
aw_gather_axis aw_patch_axis(const aw_cpu_job *job, int axis, int64_t first, int64_t end);

/* All the taps, for a region of the output; or, in a data gradient, for the largest of its phases.
 */
aw_patch aw_patch_of(const aw_cpu_job *job, const aw_region *region);

/* Keeps the taps that a region of the filter names. */
aw_patch aw_patch_taps(aw_patch patch, const aw_region *taps);

static inline aw_dims aw_patch_tap_counts(const aw_patch *patch, aw_dims dims) {
    for (int i = 0; i < 3; i++)
        dims.at[AW_SPACE + i] = patch->axis[i].taps;
    return dims;
}

static inline bool aw_patch_has_taps(const aw_patch *patch) {
    return patch->axis[0].taps && patch->axis[1].taps && patch->axis[2].taps;
}

/* Its outputs, over the samples of a box. */
static inline int64_t aw_patch_rows(const aw_patch *patch, const aw_dims *box) {
    return box->at[AW_SAMPLE] * patch->axis[0].outputs * patch->axis[1].outputs *
           patch->axis[2].outputs;
}

/* The patch's taps of a filter, in the patch's order. */
static inline aw_block aw_patch_weights(const aw_patch *patch, aw_block filter) {
    for (int i = 0; i < 3; i++)
        aw_block_narrow(&filter, AW_SPACE + i, patch->axis[i].tap_start, patch->axis[i].taps,
                        patch->axis[i].tap_step);
    return filter;
}

/* The patch's outputs, of a task's. */
static inline aw_block aw_patch_outputs(const aw_patch *patch, aw_block outputs) {
    for (int i = 0; i < 3; i++)
        aw_block_narrow(&outputs, AW_SPACE + i, patch->axis[i].out_start, patch->axis[i].outputs,
                        patch->axis[i].out_step);
    return outputs;
}

/* Receives one phase of a region, or one line of padding that `folds` onto outputs seen before. */
typedef void (*aw_patch_visitor)(void *context, const aw_patch *patch, bool folds);

/* Visits patches that together make every term of every output in the region. */
void aw_visit_patches(const aw_cpu_job *job, const aw_region *region, aw_patch_visitor visit,
                      void *context);

/* Splits a patch so that no part meets the input's padding, for a kernel that reads the input where
 * it lies and takes the padding as zeros. A part may have no taps. */
void aw_visit_inside(const aw_patch *patch, const aw_block *input, aw_patch_visitor visit,
                     void *context);

#endif
