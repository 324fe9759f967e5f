#include "ops/conv/hopper/source.h"

#include "base/arithmetic.h"
#include "ops/conv/hopper/pipeline.h"

/* Whether the filter's taps are one axis with one stride, in a form that bulk copies can read. */
static bool weights_have_boxes(const aw_conv_spec *conv) {
    const aw_conv_view *w = &conv->w;
    int64_t size[] = {conv->axis[0].filter, conv->axis[1].filter, conv->axis[2].filter};
    int64_t next = 0;
    for (int i = 2; i >= 0; i--) {
        if (size[i] > 1 && next && w->space[i] != next)
            return false;
        next = size[i] > 1 ? w->space[i] * size[i] : next;
    }
    return aw_has_channel_boxes(w, conv->groups * conv->out_channels, size);
}

/* A copy of the weights as [output channel][tap][input channel], in the gather's sense. */
static aw_relayout weight_copy_of(const aw_conv_spec *conv) {
    aw_gather gather = aw_gather_of(conv);
    int64_t size[] = {conv->axis[0].filter, conv->axis[1].filter, conv->axis[2].filter};
    aw_relayout copy = aw_relayout_of(&conv->w, gather.out_channels, gather.in_channels, size);
    copy.from.outer = gather.w_out;
    copy.from.channel = gather.w_in;
    copy.groups = conv->groups;
    copy.group_stride = conv->groups > 1 ? gather.w_group : 0;
    copy.packs = true;
    return copy;
}

bool aw_rounds_at_once(const aw_conv_spec *conv) {
    return conv->alpha == 1 && conv->beta == 0 && !aw_conv_has(&conv->residual) &&
           (conv->activation == AW_IDENTITY || conv->activation == AW_RELU);
}

/* With s the stride, x[s * o + p] sums dy[o + t] * w[p + pad_low - s * t] over the t that any p
 * meets. That is a data gradient of stride 1 with a channel for each p, some of whose weights are
 * zero. */
static bool unfold(aw_gather_source *source) {
    aw_conv_spec *conv = &source->conv;
    if (conv->pass != AW_CONV_GRAD_INPUT || conv->groups > 1 || !aw_rounds_at_once(conv))
        return false;
    for (int i = 2; i >= 3 - source->unfolded_axes; i--) {
        aw_conv_axis *axis = &conv->axis[i];
        int64_t s = axis->stride, cells = source->cells;
        if (s == 1 || axis->in % s || axis->dilation > 1 || 8 % (cells * s))
            return false;
        for (int64_t cell = cells; cell < cells * s; cell++)
            source->cell_offsets[cell] = source->cell_offsets[cell - cells] + conv->x.space[i];
        int64_t last = (s - 1 + axis->pad_low) / s;
        int64_t taps = last + aw_floor_div(axis->filter - 1 - axis->pad_low, s) + 1;
        source->weight_copy.space[i] = (aw_relayout_side){
            .size = axis->filter, .copy_size = taps, .origin = axis->pad_low - s * last, .fold = s};
        *axis = (aw_conv_axis){axis->in / s, axis->out, taps, 1, 1, last};
        conv->x.space[i] *= s;
        conv->in_channels *= s;
        source->cells *= s;
        source->cell_sides[i] = s;
    }
    source->weight_copy.cells_outward = true;
    return true;
}

static bool copy_input(aw_gather_source *source) {
    aw_conv_spec *conv = &source->conv;
    aw_gather gather = aw_gather_of(conv);
    bool forward = conv->pass == AW_CONV_FORWARD, fold = source->copy == AW_FOLDED_COPY;
    if (fold ? !(forward && aw_can_fold(conv))
             : aw_conv_pads_with_zeros(conv) &&
                   aw_has_channel_boxes(gather.input, conv->batch, gather.in_size))
        return false;
    source->input_copy = forward
                             ? aw_relayout_padded(conv, fold)
                             : aw_relayout_of(&conv->y, conv->batch,
                                              conv->groups * conv->out_channels, gather.in_size);
    *(forward ? &conv->x : &conv->y) = aw_relayout_view(&source->input_copy);
    for (int i = 1; fold && i < 3; i++) {
        source->weight_copy.space[i].fold = source->input_copy.space[i].fold;
        source->weight_copy.space[i].copy_size = conv->axis[i].filter;
    }
    return true;
}

bool aw_gather_source_of(const aw_conv_spec *given, aw_input_copy copy, int unfolded_axes,
                         aw_gather_source *source) {
    bool forward = given->pass == AW_CONV_FORWARD;
    if (!aw_conv_pads_with_zeros(given) && !(forward && copy == AW_PLAIN_COPY))
        return false;
    bool in_place = copy != AW_FOLDED_COPY && !unfolded_axes && weights_have_boxes(given);
    *source = (aw_gather_source){.conv = *given,
                                 .copy = copy,
                                 .unfolded_axes = unfolded_axes,
                                 .cells = 1,
                                 .cell_sides = {1, 1, 1},
                                 .weight_copy = weight_copy_of(given),
                                 .raw_weights = {in_place && forward, in_place && !forward}};
    aw_drop_unread(&source->conv, copy == AW_PLAIN_COPY);
    if ((unfolded_axes && !unfold(source)) || (copy != AW_NO_COPY && !copy_input(source)))
        return false;
    if (!unfolded_axes)
        aw_merge_pixels(&source->conv);
    source->gather = aw_gather_of(&source->conv);
    return true;
}

bool aw_gather_source_swap(aw_gather_source *source) {
    aw_conv_spec *conv = &source->conv;
    aw_gather given = source->gather;
    aw_conv_view input = *given.input, output = *given.output, w = conv->w;
    if (source->copy != AW_NO_COPY || source->unfolded_axes || !aw_is_pointwise(conv) ||
        conv->groups * conv->batch * given.out_size[0] * given.out_size[1] > 1 ||
        conv->axis[2].in != conv->axis[2].out || aw_conv_has(&conv->bias) ||
        !aw_rounds_at_once(conv) || output.channel != 1 ||
        !aw_has_channel_boxes(&input, 1, given.in_size))
        return false;
    conv->pass = AW_CONV_FORWARD;
    conv->in_channels = given.in_channels;
    conv->out_channels = given.out_size[2];
    conv->axis[0] = conv->axis[1] = (aw_conv_axis){1, 1, 1, 1, 1};
    conv->axis[2] = (aw_conv_axis){given.out_channels, given.out_channels, 1, 1, 1};
    conv->x = (aw_conv_view){w.place, w.dtype, w.alignment, 0, given.w_in, {0, 0, given.w_out}};
    conv->w = (aw_conv_view){input.place, input.dtype, input.alignment, input.space[2], 1};
    conv->y =
        (aw_conv_view){output.place, output.dtype, output.alignment, 0, output.space[2], {0, 0, 1}};
    source->gather = aw_gather_of(conv);
    source->raw_weights[0] = source->swapped = true;
    source->raw_weights[1] = false;
    return true;
}
