#include "ops/conv/hopper/wgrad_arguments.h"

#include "base/arithmetic.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"

/* Where wgmma finds its operands in a stage. */
static void describe_stage(const aw_conv_spec *conv, const int32_t *value,
                           const aw_wgrad_division *cut, aw_wgrad_args *args) {
    int64_t slot = value[SLOT_BYTES], row_bytes = cut->x_width * slot;
    bool two_rows = value[OVERLAPPING] && cut->width == 8;
    args->steps = (int)cut->steps;
    int64_t dy_row_bytes = (value[PIXELS_INNER] ? cut->width : AW_WGRAD_ROWS) * ELEMENT_BYTES;
    args->dy_form = aw_wgmma_form((int)dy_row_bytes, 8 * dy_row_bytes, 0);
    args->x_form =
        aw_wgmma_form((int)slot, two_rows ? row_bytes : 8 * slot,
                      value[OVERLAPPING] ? conv->axis[2].dilation * slot : cut->x_box_bytes);
    args->set_bytes = (int)(value[OVERLAPPING] ? conv->axis[1].dilation * row_bytes
                                               : cut->panels * cut->x_box_bytes);
    for (int64_t step = 0; step < args->steps; step++) {
        int64_t row = step * STEP_PIXELS / cut->width, x = step * STEP_PIXELS % cut->width;
        int64_t x_row = row / cut->height * cut->x_height + row % cut->height;
        args->x_step_offsets[step] =
            (int)(x_row * row_bytes +
                  x * (aw_reads_both_in_place(value[PIXELS_INNER]) ? ELEMENT_BYTES : slot));
        args->dy_step_offsets[step] =
            (int)(value[PIXELS_INNER] ? row * AW_WGRAD_ROWS * dy_row_bytes + x * ELEMENT_BYTES
                                      : step * STEP_PIXELS * dy_row_bytes);
    }
}

aw_wgrad_args aw_wgrad_arguments(const aw_conv_spec *given, const aw_conv_spec *conv,
                                 const int32_t *value, const aw_wgrad_division *cut,
                                 const aw_device_info *device) {
    int usable = aw_usable_shared_bytes(device, value[PIXELS_INNER] == WORDS);
    int stages = (int)aw_min((usable - AW_RING_BARRIER_BYTES) / cut->stage_bytes, AW_MAX_STAGES);
    aw_wgrad_args args = {
        .ring = {.stage_bytes = (int)cut->stage_bytes,
                 .stages = stages,
                 .barrier_offset = stages * (int)cut->stage_bytes},
        .row_blocks = aw_divisor_of(value[ROW_BLOCKS]),
        .sets = (int)cut->sets,
        .x_boxes = (int)cut->x_boxes,
        .dy_box_bytes = (int)cut->dy_box_bytes,
        .x_box_bytes = (int)cut->x_box_bytes,
        .jobs = aw_divisor_of(cut->jobs),
        .row_tiles = aw_divisor_of(cut->row_tiles),
        .groups = aw_divisor_of(conv->groups),
        .overlapping = value[OVERLAPPING],
        .channel_blocks = aw_divisor_of(cut->channel_blocks),
        .across = aw_divisor_of(cut->across),
        .down = aw_divisor_of(cut->down),
        .width = (int)cut->width,
        .height = (int)cut->height,
        .samples = (int)cut->samples,
        .strips = aw_divisor_of(aw_ceil_div(conv->axis[2].out, cut->width)),
        .bands = aw_divisor_of(aw_ceil_div(conv->axis[1].out, cut->height)),
        .depths = aw_divisor_of(conv->axis[0].out),
        .tiles_per_split = (int)(cut->tiles / value[SPLITS]),
        .longer_splits = (int)(cut->tiles % value[SPLITS]),
        .in_channels = (int)conv->in_channels,
        .out_channels = (int)conv->out_channels,
        .fold_height = value[FOLDED] ? (int)given->axis[1].stride : 1,
        .unfolded_channels = aw_divisor_of(given->in_channels),
        .fold_width = aw_divisor_of(value[FOLDED] ? given->axis[2].stride : 1),
    };
    for (int i = 0; i < 3; i++) {
        args.stride[i] = (int)conv->axis[i].stride;
        args.dilation[i] = (int)conv->axis[i].dilation;
        args.pad[i] = (int)conv->axis[i].pad_low;
        args.filter[i] = (int)given->axis[i].filter;
    }
    describe_stage(conv, value, cut, &args);
    return args;
}

void aw_wgrad_bind_operands(aw_step *step, aw_wgrad_args *args, const aw_wgrad_source *from,
                            const int32_t *value, const aw_wgrad_division *cut) {
    const aw_conv_spec *conv = &from->conv;
    if (value[PIXELS_INNER] == WORDS) {
        args->plane = aw_divisor_of(from->plane);
        aw_words_bind(step, &args->x_words, &conv->x, from->samples, from->plane);
        aw_words_bind(step, &args->dy_words, &conv->y, from->samples, from->plane);
        return;
    }
    bool x_channels = value[PIXELS_INNER] != BOTH, dy_channels = !value[PIXELS_INNER]; /* inner */
    aw_tensor_map_desc x = aw_image_map(&conv->x, conv->batch, conv->groups * conv->in_channels,
                                        from->in_size, x_channels);
    aw_tensor_map_desc dy = aw_image_map(&conv->y, conv->batch, conv->groups * conv->out_channels,
                                         from->out_size, dy_channels);
    x.swizzle_bytes = (uint32_t)value[SLOT_BYTES];
    dy.swizzle_bytes = (uint32_t)(dy_channels ? AW_WGRAD_ROWS : cut->width) * ELEMENT_BYTES;
    aw_box_side(&x, !x_channels, value[SLOT_BYTES] / ELEMENT_BYTES, 1);
    aw_box_side(&x, x_channels, cut->x_width, conv->axis[2].stride);
    aw_box_side(&x, 2, cut->x_height, conv->axis[1].stride);
    aw_box_side(&x, 4, cut->samples, 1);
    aw_box_side(&dy, !dy_channels, AW_WGRAD_ROWS, 1);
    aw_box_side(&dy, dy_channels, cut->width, 1);
    aw_box_side(&dy, 2, cut->height, 1);
    aw_box_side(&dy, 4, cut->samples, 1);
    aw_step_bind_map(step, &args->x_map, conv->x.place, &x);
    aw_step_bind_map(step, &args->dy_map, conv->y.place, &dy);
}
