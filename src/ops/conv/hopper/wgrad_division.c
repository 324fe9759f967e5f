#include "ops/conv/hopper/wgrad_division.h"

#include "base/arithmetic.h"
#include "ops/conv/hopper/pipeline.h"

enum { LEAST_STAGES = 4 };

static void measure(aw_wgrad_source *from) {
    for (int i = 0; i < 3; i++) {
        from->in_size[i] = from->conv.axis[i].in;
        from->out_size[i] = from->conv.axis[i].out;
    }
}

static bool join_samples(aw_wgrad_source *from) {
    aw_conv_spec *conv = &from->conv;
    aw_conv_axis *row = &conv->axis[2];
    if (!aw_has_only_words(&conv->x, from->in_size) ||
        !aw_has_only_words(&conv->y, from->out_size) || row->in != row->out ||
        conv->batch * row->in > INT32_MAX / 2)
        return false;
    from->samples = conv->batch;
    from->plane = row->in;
    row->in = row->out = conv->batch * from->plane;
    conv->batch = 1;
    return true;
}

bool aw_wgrad_source_of(const aw_conv_spec *given, int pixels_inner, bool folded,
                        aw_wgrad_source *from) {
    *from = (aw_wgrad_source){.conv = *given};
    aw_conv_spec *conv = &from->conv;
    aw_drop_unread(conv, !aw_reads_both_in_place(pixels_inner));
    measure(from);
    if (aw_reads_both_in_place(pixels_inner) &&
        (folded || !aw_is_pointwise(conv) || !aw_conv_pads_with_zeros(conv)))
        return false;
    if (pixels_inner == WORDS)
        return join_samples(from);
    if (pixels_inner == BOTH)
        return aw_has_pixel_boxes(&conv->x, conv->batch, from->in_size) &&
               aw_has_pixel_boxes(&conv->y, conv->batch, from->out_size);
    if (folded && !aw_can_fold(conv))
        return false;
    from->copies_x = folded || !aw_conv_pads_with_zeros(conv) ||
                     !aw_has_channel_boxes(&conv->x, conv->batch, from->in_size);
    from->copies_dy = !pixels_inner && !aw_has_channel_boxes(&conv->y, conv->batch, from->out_size);
    if (from->copies_x) {
        from->x_copy = aw_relayout_padded(conv, folded);
        conv->x = aw_relayout_view(&from->x_copy);
    }
    if (from->copies_dy) {
        from->dy_copy = aw_relayout_of(&conv->y, conv->batch, conv->groups * conv->out_channels,
                                       from->out_size);
        conv->y = aw_relayout_view(&from->dy_copy);
    }
    aw_merge_pixels(conv);
    measure(from);
    return !pixels_inner || aw_has_pixel_boxes(&conv->y, conv->batch, from->out_size);
}

/* Keeps a shape of tile if its stage is small enough and it is the cheapest so far. */
static void try_tile(const aw_conv_spec *conv, const int32_t *value, int64_t most_bytes,
                     aw_wgrad_division cut, aw_wgrad_division *best) {
    const aw_conv_axis *y = &conv->axis[1], *x = &conv->axis[2];
    bool overlapping = value[OVERLAPPING];
    int64_t pixels = cut.width * cut.height * cut.samples;
    cut.x_width = cut.width + (overlapping ? (cut.panels - 1) * x->dilation : 0);
    cut.x_height = cut.height + (overlapping ? (cut.sets - 1) * y->dilation : 0);
    if (pixels / STEP_PIXELS < 2 || pixels / STEP_PIXELS > AW_WGRAD_MAX_STEPS ||
        cut.x_width > aw_longest_box_side(x->stride) ||
        cut.x_height > aw_longest_box_side(y->stride))
        return;
    cut.steps = pixels / STEP_PIXELS;
    cut.x_boxes = overlapping ? 1 : cut.sets * cut.panels;
    cut.dy_box_bytes = pixels * AW_WGRAD_ROWS * ELEMENT_BYTES;
    cut.x_box_bytes = cut.x_width * cut.x_height * cut.samples * value[SLOT_BYTES];
    cut.stage_bytes = aw_round_up(
        value[ROW_BLOCKS] * cut.dy_box_bytes + cut.x_boxes * cut.x_box_bytes, AW_STAGE_ALIGNMENT);
    cut.tiles = aw_ceil_div(x->out, cut.width) * aw_ceil_div(y->out, cut.height) *
                conv->axis[0].out * aw_ceil_div(conv->batch, cut.samples);
    /* A stage costs its steps, and about half of one besides; short rows of dy load slowly. */
    cut.cost = (double)cut.tiles * ((double)cut.steps + 0.5) *
               (value[PIXELS_INNER] ? 1 + 8.0 / (double)cut.width : 1);
    if (cut.stage_bytes <= most_bytes && (!best->tiles || cut.cost < best->cost))
        *best = cut;
}

/* A step is 16 pixels: any 16 where panels are apart; else a line, or two rows of 8. */
static void choose_tile(const aw_conv_spec *conv, const int32_t *value, int64_t most_bytes,
                        aw_wgrad_division *best) {
    aw_wgrad_division cut = *best;
    cut.height = cut.samples = 1;
    if (value[PIXELS_INNER]) { /* a row of a box is at most one swizzle long */
        bool both = aw_reads_both_in_place(value[PIXELS_INNER]);
        for (cut.width = 64; cut.width >= (both ? 64 : STEP_PIXELS); cut.width /= 2)
            for (cut.height = 1; cut.height <= aw_min(conv->axis[1].out, both ? 1 : 16);
                 cut.height++)
                try_tile(conv, value, most_bytes, cut, best);
        return;
    }
    for (cut.width = 256; cut.width >= 32; cut.width /= 2)
        try_tile(conv, value, most_bytes, cut, best);
    if (value[OVERLAPPING]) {
        cut.width = 8;
        for (cut.height = 2; cut.height <= aw_min(conv->axis[1].out + 1, 32); cut.height += 2)
            for (cut.samples = 1; cut.samples * cut.height <= 32; cut.samples *= 2)
                try_tile(conv, value, most_bytes, cut, best);
        return;
    }
    int64_t pixels = best->tiles ? best->width : 32;
    for (cut.width = pixels / 2; cut.width >= 1; cut.width /= 2)
        for (cut.height = pixels / cut.width; cut.height >= 1; cut.height /= 2) {
            cut.samples = pixels / cut.width / cut.height;
            if (cut.height < 2 * conv->axis[1].out)
                try_tile(conv, value, most_bytes, cut, best);
        }
}

bool aw_wgrad_divide(const aw_conv_spec *conv, const int32_t *value, const aw_device_info *device,
                     aw_wgrad_division *cut) {
    const aw_conv_axis *axis = conv->axis;
    int64_t panel_channels = value[SLOT_BYTES] / ELEMENT_BYTES;
    *cut = (aw_wgrad_division){
        .panels = value[COLUMNS] / panel_channels,
        .sets = value[WARPGROUPS] / value[ROW_BLOCKS],
        .channel_blocks = aw_ceil_div(conv->in_channels, panel_channels),
        .row_tiles = aw_ceil_div(conv->out_channels, (int64_t)value[ROW_BLOCKS] * AW_WGRAD_ROWS),
    };
    cut->across = aw_ceil_div(axis[2].filter, value[OVERLAPPING] ? cut->panels : 1);
    cut->down = aw_ceil_div(axis[1].filter, value[OVERLAPPING] ? cut->sets : 1);
    cut->jobs = aw_ceil_div(cut->channel_blocks * cut->across * cut->down * axis[0].filter,
                            value[OVERLAPPING] ? 1 : cut->sets * cut->panels);
    cut->blocks = cut->jobs * cut->row_tiles * conv->groups;
    choose_tile(conv, value, (device->shared_bytes - AW_RING_BARRIER_BYTES) / LEAST_STAGES, cut);
    return cut->tiles > 0 && cut->tiles < INT32_MAX;
}
