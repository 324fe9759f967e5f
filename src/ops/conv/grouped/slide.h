/* The three passes as the grouped solvers see them: a filter slides over `input`, and `output` has
 * a value for each of its stops. A weight gradient reads both; the other passes write `output`. */
#ifndef AW_OPS_CONV_GROUPED_SLIDE_H
#define AW_OPS_CONV_GROUPED_SLIDE_H

#include "ops/conv/grouped/slide_args.h"
#include "ops/conv/problem.h"
#include "plan/solver.h"

typedef struct aw_slide {
    const aw_conv_spec *conv;
    bool weight_gradient;
    int64_t batch, groups, in_channels, out_channels; /* channels in one group */
    aw_slide_axis axis[3];
    aw_conv_view input, output, residual;
    aw_slide_filter filter;
    aw_place weights;
} aw_slide;

/* Refuses what no grouped solver takes. Positions along an axis then fit an int with room over. */
aw_status aw_slide_of(const aw_problem *problem, aw_slide *slide);

/* The input positions, before the division by `up`, that `outputs` neighbouring outputs reach. */
static inline int64_t aw_slide_reach(const aw_slide_axis *axis, int64_t outputs) {
    return (outputs - 1) * axis->down + (int64_t)(axis->filter - 1) * axis->dilation + 1;
}

static inline bool aw_slide_is_trivial(const aw_slide_axis *axis) {
    return axis->in == 1 && axis->out == 1 && axis->filter == 1 && axis->pad == 0;
}

static inline bool aw_slide_is_depthwise(const aw_slide *slide) {
    return slide->in_channels == 1 && slide->out_channels == 1;
}

/* The most elements, up to 16 bytes, that make aligned vectors along an axis of `view` with
 * `length` elements: along its channels, or else along its rows. */
int aw_vector_length(const aw_conv_view *view, bool channels, int64_t length);

/* Fills `args`, which lies in step->arguments, and adds the step. For a weight gradient it also
 * adds the step that sums the splits. */
aw_status aw_slide_add_steps(aw_program *program, const aw_slide *slide,
                             const aw_device_info *device, aw_step *step, aw_slide_args *args,
                             int64_t splits);

/* Keeps the best few offers of each kernel, which a configuration's first parameter names. */
void aw_offers_keep_best(aw_offers *offers, aw_offer offer);

/* The time that it takes to move each tensor once. */
double aw_slide_memory_microseconds(const aw_slide *slide, const aw_device_info *device);

/* The time of two jobs that overlap: the longer one's, and some more where they are alike. */
double aw_slower_of(double a, double b);

#endif
