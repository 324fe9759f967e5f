/* Cuts a problem into pieces that run one after another, where a copy of its whole input would take
 * too much workspace. */
#ifndef AW_OPS_CONV_HOPPER_PIECES_H
#define AW_OPS_CONV_HOPPER_PIECES_H

#include "ops/conv/problem.h"

/* Pieces take some samples and, in a forward pass, some outputs along one axis. */
typedef struct aw_pieces {
    int64_t count, along_axis;
    int64_t samples, outputs;
    int axis;
} aw_pieces;

aw_pieces aw_pieces_of(const aw_conv_spec *conv, bool copies_input, const aw_device_info *device);

/* The first is the largest. */
aw_conv_spec aw_piece_at(const aw_conv_spec *conv, const aw_pieces *pieces, int64_t index);

#endif
