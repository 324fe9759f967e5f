/* The solver over wgrad.cu: weight gradients with wgmma and bulk copies. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/pipeline.h"
#include "ops/conv/hopper/relayout.h"
#include "ops/conv/hopper/wgrad_args.h"
#include "tile/divide.h"
#include "tile/family.h"

#include <math.h>

enum { COLUMNS, WARPGROUPS, SLOT_BYTES, PIXELS_INNER, ROW_BLOCKS, OVERLAPPING, FOLDED, SPLITS };
enum { ELEMENT_BYTES = 2, STEP_PIXELS = 16, LEAST_STAGES = 4 };
enum { BOTH = AW_BOTH_PIXELS_INNER, DY = AW_DY_PIXELS_INNER, WORDS = AW_BOTH_IN_WORDS };

/* The first four parameters, which are compiled in. */
static const aw_config variants[] = {
    {{64, 2, 128}},        {{128, 2, 128}},        {{192, 2, 128}},        {{256, 2, 128}},
    {{192, 3, 128}},       {{64, 4, 128}},         {{96, 3, 64}},          {{128, 2, 64}},
    {{48, 3, 32}},         {{64, 4, 32}},          {{64, 2, 128, BOTH}},   {{128, 2, 128, BOTH}},
    {{256, 2, 128, BOTH}}, {{128, 2, 128, DY}},    {{192, 2, 128, DY}},    {{256, 2, 128, DY}},
    {{192, 3, 128, DY}},   {{96, 3, 64, DY}},      {{48, 3, 32, DY}},      {{64, 4, 32, DY}},
    {{64, 2, 128, WORDS}}, {{128, 2, 128, WORDS}}, {{256, 2, 128, WORDS}},
};

/* The problem as the kernel meets it, after any copies of x and dy. */
typedef struct source {
    aw_conv_spec conv;
    int64_t in_size[3], out_size[3];
    int64_t samples, plane; /* of tensors that are read in words, as one long row */
    bool copies_x, copies_dy;
    aw_relayout x_copy, dy_copy;
} source;

/* How a configuration cuts up the filter and the pixels. */
typedef struct division {
    int64_t panels, sets, channel_blocks, across, down, jobs, row_tiles;
    int64_t blocks; /* for each split */
    int64_t width, height, samples, x_width, x_height, steps, tiles;
    int64_t x_boxes, dy_box_bytes, x_box_bytes, stage_bytes;
    double cost;
} division;

static void measure(source *from) {
    for (int i = 0; i < 3; i++) {
        from->in_size[i] = from->conv.axis[i].in;
        from->out_size[i] = from->conv.axis[i].out;
    }
}

static bool reads_both_in_place(int pixels_inner) {
    return pixels_inner == BOTH || pixels_inner == WORDS;
}

static bool join_samples(source *from) {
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

static bool source_of(const aw_conv_spec *given, int pixels_inner, bool folded, source *from) {
    *from = (source){.conv = *given};
    aw_conv_spec *conv = &from->conv;
    aw_drop_unread(conv, !reads_both_in_place(pixels_inner));
    measure(from);
    if (reads_both_in_place(pixels_inner) &&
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
                     division cut, division *best) {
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
                        division *best) {
    division cut = *best;
    cut.height = cut.samples = 1;
    if (value[PIXELS_INNER]) { /* a row of a box is at most one swizzle long */
        bool both = reads_both_in_place(value[PIXELS_INNER]);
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

static bool divide_work(const aw_conv_spec *conv, const int32_t *value,
                        const aw_device_info *device, division *cut) {
    const aw_conv_axis *axis = conv->axis;
    int64_t panel_channels = value[SLOT_BYTES] / ELEMENT_BYTES;
    *cut = (division){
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

/* Whether the kernel can round its sums straight into dw. */
static bool stores_result(const aw_conv_spec *conv, const int32_t *value) {
    int64_t dense = conv->in_channels;
    bool plain = value[SPLITS] == 1 && !value[FOLDED] && conv->alpha == 1 && conv->beta == 0 &&
                 aw_view_has_channel_chunks(&conv->w, conv->in_channels);
    for (int i = 2; i >= 0; dense *= conv->axis[i--].filter)
        plain = plain && (conv->axis[i].filter == 1 || conv->w.space[i] == dense);
    return plain && conv->w.outer == dense;
}

static double microseconds(const aw_conv_spec *given, const source *from, const int32_t *value,
                           const division *cut, const aw_device_info *device) {
    bool direct = stores_result(given, value);
    double blocks = (double)(cut->blocks * value[SPLITS]), steps = (double)cut->steps;
    double product = aw_wgmma_cycles(value[COLUMNS]) + aw_hopper.wgrad_warpgroup;
    double multiply =
        steps * (value[WARPGROUPS] * product + aw_hopper.wgrad_step) + aw_hopper.wgrad_stage;
    int64_t dy_row_bytes = (value[PIXELS_INNER] ? cut->width : AW_WGRAD_ROWS) * ELEMENT_BYTES;
    int64_t rows = value[ROW_BLOCKS] * cut->dy_box_bytes / dy_row_bytes +
                   cut->x_boxes * cut->x_box_bytes / value[SLOT_BYTES];
    double fetch = aw_overlapped(aw_hopper.wgrad_fetch_factor *
                                     aw_fetch_cycles((double)cut->stage_bytes, blocks, device),
                                 aw_hopper.wgrad_box * (double)(cut->x_boxes + value[ROW_BLOCKS]) +
                                     aw_hopper.wgrad_row * (double)rows);
    if (value[PIXELS_INNER] == WORDS)
        fetch = aw_overlapped(fetch, aw_hopper.wgrad_word_box *
                                         (double)(cut->x_boxes + value[ROW_BLOCKS]));
    double store =
        value[WARPGROUPS] * AW_WGRAD_ROWS * value[COLUMNS] * (direct ? 2 : 4) /
        (value[SLOT_BYTES] == 32 ? aw_hopper.wgrad_narrow_store_rate : aw_hopper.wgrad_store_rate);
    double block =
        (double)aw_ceil_div(cut->tiles, value[SPLITS]) * aw_overlapped(multiply, fetch) + store;
    aw_conv_result result = aw_conv_result_of(given);
    double partial_bytes = (double)aw_conv_result_elements(&result) * value[SPLITS] * sizeof(float);
    double sum = direct ? 0
                        : aw_hopper.wgrad_sum_microseconds + aw_hopper.wgrad_sum_passes *
                                                                 partial_bytes /
                                                                 aw_bytes_per_microsecond(device);
    return aw_hopper.wgrad_start_microseconds + sum +
           aw_kernel_microseconds(&from->conv, ceil(blocks / device->processors) * block, device) +
           aw_two_copies(from->copies_x ? aw_relayout_microseconds(&from->x_copy, device) : 0,
                         from->copies_dy ? aw_relayout_microseconds(&from->dy_copy, device) : 0);
}

static void offer_divisions(const aw_conv_spec *given, const source *from, aw_config config,
                            const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = &from->conv;
    int32_t *value = config.value;
    bool can_overlap = conv->axis[1].stride * conv->axis[2].stride == 1 &&
                       conv->axis[1].filter * conv->axis[2].filter > 1;
    for (int form = 0; form < (can_overlap ? 4 : 2); form++) {
        value[ROW_BLOCKS] = form % 2 ? value[WARPGROUPS] : 1;
        value[OVERLAPPING] = form / 2;
        division cut;
        if ((value[ROW_BLOCKS] - 1) * AW_WGRAD_ROWS >= conv->out_channels ||
            !divide_work(conv, value, device, &cut))
            continue;
        /* The fewest splits, one round of blocks, or enough rounds that the last, partial one
         * matters little. */
        value[SPLITS] = 0;
        for (int64_t rounds = 0; rounds <= 3; rounds += rounds + 1) {
            int64_t splits = aw_max(aw_min(rounds * device->processors / cut.blocks, cut.tiles),
                                    aw_ceil_div(cut.tiles, AW_LONGEST_SUM / cut.steps));
            if (splits == value[SPLITS] || (rounds > 1 && cut.blocks * 4 < device->processors))
                continue;
            value[SPLITS] = (int32_t)splits;
            aw_offer_in_order(offers,
                              (aw_offer){config, microseconds(given, from, value, &cut, device)});
        }
    }
}

/* Narrow panels serve folded, few or odd channels; wide ones all others. */
static bool slot_suits(const aw_conv_spec *conv, const int32_t *value) {
    if (value[SLOT_BYTES] == 32)
        return value[FOLDED] || conv->in_channels % 2 || conv->in_channels <= 48;
    return !value[FOLDED] && conv->in_channels % 2 == 0 &&
           (value[SLOT_BYTES] == 128 || conv->in_channels % 64);
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (conv->pass != AW_CONV_GRAD_WEIGHT)
        return AW_REFUSE("it computes weight gradients");
    AW_TRY(aw_hopper_accepts(conv, device));
    if (conv->tf32)
        return AW_REFUSE("wgmma cannot transpose TF32 operands");
    if (conv->groups > 1 && (conv->in_channels | conv->out_channels) % 8)
        return AW_REFUSE("groups need multiples of 8 channels, got %d and %d",
                         (int)conv->in_channels, (int)conv->out_channels);
    aw_conv_result result = aw_conv_result_of(conv);
    if (aw_conv_result_elements(&result) > AW_PARTIALS_MAX_ELEMENTS / 4)
        return AW_REFUSE("the weights are too many for partial sums");
    for (int form = 0; form < 8; form++) {
        int pixels_inner = form % 4, folded = form / 4;
        source from;
        if (!source_of(conv, pixels_inner, folded, &from))
            continue;
        for (int i = 0; i < AW_COUNT(variants); i++) {
            aw_config config = variants[i];
            config.value[FOLDED] = folded;
            if (config.value[PIXELS_INNER] == pixels_inner && slot_suits(conv, config.value))
                offer_divisions(conv, &from, config, device, offers);
        }
    }
    return offers->count ? AW_OK : AW_REFUSE("its copies of x and dy would be too large");
}

static aw_kernel_spec kernel_of(const int32_t *value, aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/hopper/wgrad.cu", "hopper_wgrad"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "COLUMNS", value[COLUMNS]);
    aw_kernel_define(&kernel, "WARPGROUPS", value[WARPGROUPS]);
    aw_kernel_define(&kernel, "SLOT_BYTES", value[SLOT_BYTES]);
    aw_kernel_define(&kernel, "PIXELS_INNER", value[PIXELS_INNER]);
    return kernel;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    if (!aw_is_hopper(device))
        return AW_OK;
    for (aw_dtype dtype = AW_F16; dtype <= AW_BF16; dtype++)
        for (int i = 0; i <= AW_COUNT(variants); i++) {
            aw_kernel_spec kernel = i < AW_COUNT(variants) ? kernel_of(variants[i].value, dtype)
                                                           : aw_partials_kernel(dtype);
            AW_TRY(visit(context, &kernel));
        }
    return aw_relayout_kernels(visit, context);
}

/* Where wgmma finds its operands in a stage. */
static void describe_stage(const aw_conv_spec *conv, const int32_t *value, const division *cut,
                           aw_wgrad_args *args) {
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
                  x * (reads_both_in_place(value[PIXELS_INNER]) ? ELEMENT_BYTES : slot));
        args->dy_step_offsets[step] =
            (int)(value[PIXELS_INNER] ? row * AW_WGRAD_ROWS * dy_row_bytes + x * ELEMENT_BYTES
                                      : step * STEP_PIXELS * dy_row_bytes);
    }
}

static aw_wgrad_args arguments_of(const aw_conv_spec *given, const aw_conv_spec *conv,
                                  const int32_t *value, const division *cut,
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

static void bind_operands(aw_step *step, aw_wgrad_args *args, const source *from,
                          const int32_t *value, const division *cut) {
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

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *given = aw_conv_of(problem);
    const int32_t *value = config->value;
    source from;
    division cut;
    if (!source_of(given, value[PIXELS_INNER], value[FOLDED], &from) ||
        !divide_work(&from.conv, value, device, &cut))
        return AW_REFUSE("the configuration does not fit this problem");
    if (from.copies_x)
        AW_TRY(aw_relayout_add(program, &from.x_copy, &from.conv.x.place));
    if (from.copies_dy)
        AW_TRY(aw_relayout_add(program, &from.dy_copy, &from.conv.y.place));

    aw_wgrad_args args = arguments_of(given, &from.conv, value, &cut, device);
    /* Blocks that read the same pixels run together, and in step unless they differ in depth. */
    bool in_step =
        cut.blocks <= device->processors && given->axis[0].filter <= given->axis[0].stride;
    args.streams_x = in_step && !from.copies_x;
    args.streams_dy = in_step && !from.copies_dy && value[PIXELS_INNER] != DY;

    aw_step step = {
        .kernel = kernel_of(value, given->dtype),
        .shape = {.grid = {(uint32_t)(cut.blocks * value[SPLITS]), 1, 1},
                  .threads = AW_WGRAD_THREADS(value[WARPGROUPS], value[PIXELS_INNER]),
                  .shared_bytes = (uint32_t)args.ring.barrier_offset + AW_RING_BARRIER_BYTES,
                  .early_start = true},
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    bind_operands(&step, &args, &from, value, &cut);
    if (stores_result(given, value)) {
        aw_step_bind(&step, &args.result, given->w.place);
        return aw_program_add(program, &step);
    }
    aw_partials partials = aw_partials_reserve(program, given, value[SPLITS]);
    args.partials_pitch = partials.pitch;
    aw_step_bind(&step, &args.partials, partials.view.place);
    AW_TRY(aw_program_add(program, &step));
    return aw_partials_add_sum(program, given, device, &partials);
}

const aw_solver aw_conv_hopper_wgrad_solver = {
    .name = "hopper_wgrad",
    .revision = 2,
    .gpu = true,
    .parameters = {"columns", "warpgroups", "slot", "pixels_inner", "row_blocks", "overlapping",
                   "folded", "splits"},
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
