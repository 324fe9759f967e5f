/* The forward pass and the data gradient as one computation: each output gathers inputs by taps.
 *
 * A strided data gradient splits into phases, one for each remainder of the output position by the
 * stride. Each phase meets only some of the taps, so no zero is ever multiplied.
 */
#ifndef AW_OPS_CONV_GATHER_H
#define AW_OPS_CONV_GATHER_H

#include "ops/conv/problem.h"

/* One phase of one axis. For o below `outputs` and t below `taps`:
 *
 *     output[out_start + o * out_step] += input[in_start + o * in_step + t * in_tap_step]
 *                                       * w[tap_start + t * tap_step]
 *
 * in_step and in_tap_step are positive. Either count may be 0. A position outside the input is
 * padding: aw_conv_source in a forward pass, and zero in a data gradient. A data gradient with
 * another pad mode must also add the outputs that fall in x's padding, which this leaves out. */
typedef struct aw_gather_axis {
    int64_t outputs, out_start, out_step;
    int64_t taps, tap_start, tap_step;
    int64_t in_start, in_step, in_tap_step;
} aw_gather_axis;

typedef struct aw_gather {
    const aw_conv_view *input, *output;
    int64_t in_channels, out_channels; /* in one group */
    int64_t w_group, w_in, w_out;      /* w's strides between groups and those channels */
    int64_t in_size[3], out_size[3], phases[3];
} aw_gather;

aw_gather aw_gather_of(const aw_conv_spec *conv);
aw_gather_axis aw_gather_phase(const aw_conv_spec *conv, int index, int64_t phase);

#endif
