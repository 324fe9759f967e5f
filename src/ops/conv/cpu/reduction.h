/* What the solvers of weight gradients share: who sums which pixels into which weights.
 *
 * A task owns a piece of the filter and one split of the boxes of pixels. With several splits, each
 * task leaves its sums in the workspace, and a second step adds them in a fixed order.
 */
#ifndef AW_OPS_CONV_CPU_REDUCTION_H
#define AW_OPS_CONV_CPU_REDUCTION_H

#include "ops/conv/cpu/cost.h"

/* The first member of such a solver's arguments. */
typedef struct aw_reduction {
    aw_cpu_job job;
    aw_tiling filter;
    aw_tiling boxes; /* of the output's pixels */
    int64_t splits;
    int lanes; /* the dimension of the filter that is adjacent in the sums */
    char *partials;
} aw_reduction;

/* Adds the boxes from `first` up to `end` to the sums for a piece of the filter. */
typedef void (*aw_sum_boxes_fn)(const aw_reduction *reduction, const aw_region *filter,
                                int64_t first, int64_t end, const aw_block *sums, char *memory);

/* The body of a task. */
void aw_reduction_run(const aw_reduction *reduction, int64_t task, char *scratch,
                      aw_sum_boxes_fn sum_boxes);

/* One box's region of the output, with the channels that a piece of the filter makes. */
aw_region aw_reduction_box(const aw_reduction *reduction, const aw_region *filter, int64_t box);

/* The scratch memory that is left for an aw_sum_boxes_fn; it may be negative. */
int64_t aw_reduction_room(const aw_reduction *reduction);

/* Numbers of splits that are worth estimating; gives how many. */
enum { AW_MAX_SPLIT_CHOICES = 4 };
int aw_list_splits(const aw_reduction *reduction, const aw_device_info *device,
                   int32_t splits[AW_MAX_SPLIT_CHOICES]);

/* Both steps' time, given the effort of summing the boxes. */
double aw_reduction_microseconds(const aw_reduction *reduction, aw_effort effort);

aw_status aw_reduction_build(const aw_conv_spec *conv, const aw_reduction *reduction,
                             size_t argument_bytes, aw_task_fn task, aw_program *program);

#endif
