#include "ops/conv/hopper/pieces.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gather.h"

enum { LARGEST_COPY_BYTES = 512 << 20, SHARE_OF_MEMORY = 128, MOST_PIECES = 64, LINE = 64 };

static int64_t reach_of(const aw_conv_axis *axis) {
    return (axis->filter - 1) * axis->dilation + 1;
}

/* Every piece must have some input. */
static bool can_cut(const aw_conv_spec *conv, const aw_conv_axis *axis) {
    return conv->pass == AW_CONV_FORWARD && axis->pad_mode == AW_PAD_ZERO &&
           aw_max(axis->pad_low, axis->pad_high) < reach_of(axis);
}

aw_pieces aw_pieces_of(const aw_conv_spec *conv, bool copies_input, const aw_device_info *device) {
    aw_gather gather = aw_gather_of(conv);
    int axis = conv->axis[0].out > 1 ? 0 : conv->axis[1].out > 1 ? 1 : 2;
    aw_pieces whole = {1, 1, conv->batch, conv->axis[axis].out, axis}, pieces = whole;
    double most =
        (double)aw_min(LARGEST_COPY_BYTES, (int64_t)device->memory_bytes / SHARE_OF_MEMORY);
    double sample_bytes = (double)aw_round_up(conv->groups * gather.in_channels, 8) *
                          (double)aw_dtype_size(conv->dtype);
    for (int i = 0; i < 3; i++)
        sample_bytes *= (double)gather.in_size[i];
    double needed = sample_bytes * (double)conv->batch / most;
    if (!copies_input || needed <= 1 || needed > MOST_PIECES)
        return whole;
    pieces.samples = aw_ceil_div(
        conv->batch, aw_ceil_div(conv->batch, aw_max((int64_t)(most / sample_bytes), 1)));
    if (sample_bytes > most && can_cut(conv, &conv->axis[axis])) {
        int64_t outputs = aw_ceil_div(whole.outputs, (int64_t)(sample_bytes / most) + 1);
        pieces.outputs = aw_min(aw_round_up(outputs, axis == 2 ? LINE : 1), whole.outputs);
        pieces.along_axis = aw_ceil_div(whole.outputs, pieces.outputs);
    }
    pieces.count = pieces.along_axis * aw_ceil_div(conv->batch, pieces.samples);
    return pieces;
}

static void move_view(aw_conv_view *view, int64_t sample, int axis, int64_t position) {
    int64_t bytes =
        (sample * view->outer + position * view->space[axis]) * (int64_t)aw_dtype_size(view->dtype);
    int64_t bits = bytes | view->alignment;
    view->place.offset += bytes;
    view->alignment = (int32_t)(bits & -bits);
}

aw_conv_spec aw_piece_at(const aw_conv_spec *conv, const aw_pieces *pieces, int64_t index) {
    aw_conv_spec piece = *conv;
    aw_conv_axis *axis = &piece.axis[pieces->axis];
    int64_t sample = index / pieces->along_axis * pieces->samples;
    int64_t output = index % pieces->along_axis * pieces->outputs, input = 0;
    piece.batch = aw_min(pieces->samples, conv->batch - sample);
    if (pieces->along_axis > 1) {
        axis->out = aw_min(pieces->outputs, axis->out - output);
        int64_t start = output * axis->stride - axis->pad_low;
        int64_t end = start + (axis->out - 1) * axis->stride + reach_of(axis);
        input = aw_max(start, 0);
        axis->pad_low = input - start;
        axis->pad_high = aw_max(end - axis->in, 0);
        axis->in = end - axis->pad_high - input;
    }
    move_view(&piece.x, sample, pieces->axis, input);
    move_view(&piece.y, sample, pieces->axis, output);
    if (aw_conv_has(&piece.residual))
        move_view(&piece.residual, sample, pieces->axis, output);
    return piece;
}
