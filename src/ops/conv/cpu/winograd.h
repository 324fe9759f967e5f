/* Winograd's method for the forward pass and the data gradient. A task transforms its inputs,
 * multiplies at each point and collects the outputs, all within its core's cache. winograd.c has
 * the tasks, and winograd_solver.c sizes them.
 */
#ifndef AW_OPS_CONV_CPU_WINOGRAD_H
#define AW_OPS_CONV_CPU_WINOGRAD_H

#include "ops/conv/cpu/transform.h"

/* The output channels that are multiplied and collected at one time. */
enum { AW_BAND = 64 };

typedef struct aw_winograd {
    aw_cpu_job job;
    aw_points points;
    aw_tiling tasks; /* of the output */
    aw_tiling bands; /* of the filter: the inputs that are transformed at one time, by a band */
    bool reads_in_place, sums_in_place;

    /* Each band is whole after one visit, so sums are kept for one band only. */
    bool one_visit;

    /* Transformed weights that all tasks share, as [phase][band], `band_bytes` for each; or NULL,
     * and each task transforms what it needs. */
    char *packed;
    int64_t band_bytes;
} aw_winograd;

/* Transformed weights are [point][panel][piece][input][channel of the panel]. */
typedef struct aw_band_layout {
    int64_t panel; /* channels */
    int64_t input_stride, piece_stride, panel_stride, point_stride;
} aw_band_layout;

aw_band_layout aw_band_layout_of(const aw_cpu_job *job, const aw_tiles *tiles, const aw_dims *band);

/* The scratch memory that transforming a band takes. */
int64_t aw_band_staging_bytes(const aw_tiles *tiles, const aw_band_layout *layout);

void aw_winograd_pack_task(const void *arguments, int64_t task, void *scratch);
void aw_winograd_task(const void *arguments, int64_t index, void *scratch);

#endif
