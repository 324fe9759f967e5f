/* What the solvers of weight gradients share: who sums which pixels into which weights.
 *
 * A task owns a piece of the filter and one split of the boxes of pixels. With several splits, each
 * task leaves its sums in the workspace, and a second step adds them in a fixed order.
 */
#ifndef AW_OPS_CONV_CPU_REDUCTION_H
#define AW_OPS_CONV_CPU_REDUCTION_H

#include "ops/conv/cpu/ahead.h"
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

/* With the tilings' sizes, and lanes along the output channels. */
aw_reduction aw_reduction_of(const aw_conv_spec *conv, const aw_device_info *device);

/* Adds the boxes from `first` up to `end` to the sums for a piece of the filter. */
typedef void (*aw_sum_boxes_fn)(const aw_reduction *reduction, const aw_region *filter,
                                int64_t first, int64_t end, const aw_block *sums, char *memory);

/* The body of a task. */
void aw_reduction_run(const aw_reduction *reduction, int64_t task, char *scratch,
                      aw_sum_boxes_fn sum_boxes);

/* One box's region of the output, with the channels that a piece of the filter makes. */
aw_region aw_reduction_box(const aw_reduction *reduction, const aw_region *filter, int64_t box);

/* For the box after this one, if there is any before `end`. */
aw_lookahead aw_look_past_box(const aw_reduction *reduction, const aw_region *filter, int64_t box,
                              int64_t end, double products);

/* The scratch memory that is left for an aw_sum_boxes_fn; it may be negative. */
int64_t aw_reduction_room(const aw_reduction *reduction);

/* Offers `config` with each number of splits that is worth estimating, in its `parameter`. The
 * efforts are those of summing all the boxes, and of what else each split does. */
void aw_offer_splits(aw_shortlist *offers, const aw_reduction *reduction, const aw_effort *summing,
                     const aw_effort *each_split, aw_config config, int parameter);

aw_status aw_reduction_build(const aw_conv_spec *conv, const aw_reduction *reduction,
                             size_t argument_bytes, aw_task_fn task, aw_program *program);

#endif
