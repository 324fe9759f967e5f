/* Restates a problem as the one that gather.cu computes, after any copies of its operands. */
#ifndef AW_OPS_CONV_HOPPER_SOURCE_H
#define AW_OPS_CONV_HOPPER_SOURCE_H

#include "ops/conv/gather.h"
#include "ops/conv/hopper/relayout.h"

/* What the kernel reads: the input itself, a channels-last copy, or a copy folded by the stride. */
typedef enum aw_input_copy { AW_NO_COPY, AW_PLAIN_COPY, AW_FOLDED_COPY } aw_input_copy;

/* The problem as the kernel meets it. */
typedef struct aw_gather_source {
    aw_conv_spec conv;
    aw_gather gather; /* points into conv */
    aw_input_copy copy;
    int unfolded_axes;
    int64_t cells, cell_offsets[8], cell_sides[3];
    aw_relayout input_copy, weight_copy;
    bool raw_weights[2]; /* bulk copies can read them in place: as they are, and transposed */
    bool swapped;
} aw_gather_source;

/* False where the problem cannot be read that way. In a data gradient, the phases of the innermost
 * `unfolded_axes` become further output channels, so that one tile writes whole cells of the
 * stride. */
bool aw_gather_source_of(const aw_conv_spec *conv, aw_input_copy copy, int unfolded_axes,
                         aw_gather_source *source);

/* Restates a channels-last pointwise product as its transpose: the weights become the input, and
 * the pixels columns. Tiles can then divide the pixels more finely than by 128. False where the
 * source is of another kind. */
bool aw_gather_source_swap(aw_gather_source *source);

/* Whether the epilogue is no more than a bias and a ReLU. */
bool aw_rounds_at_once(const aw_conv_spec *conv);

#endif
