/* The solver over wgrad.cu: weight gradients with wgmma and bulk copies. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/pipeline.h"
#include "ops/conv/hopper/wgrad_arguments.h"

/* The first four parameters, which are compiled in. */
static const aw_config variants[] = {
    {{128, 1, 128}},       {{64, 2, 128}},        {{128, 2, 128}},        {{192, 2, 128}},
    {{256, 2, 128}},       {{192, 3, 128}},       {{64, 4, 128}},         {{96, 3, 64}},
    {{128, 2, 64}},        {{48, 3, 32}},         {{64, 4, 32}},          {{64, 2, 128, BOTH}},
    {{128, 2, 128, BOTH}}, {{256, 2, 128, BOTH}}, {{128, 2, 128, DY}},    {{192, 2, 128, DY}},
    {{256, 2, 128, DY}},   {{192, 3, 128, DY}},   {{96, 3, 64, DY}},      {{48, 3, 32, DY}},
    {{64, 4, 32, DY}},     {{64, 2, 128, WORDS}}, {{128, 2, 128, WORDS}}, {{256, 2, 128, WORDS}},
};

/* Whether the kernel can round its sums straight into dw. */
static bool stores_result(const aw_conv_spec *conv, const int32_t *value) {
    int64_t dense = conv->in_channels;
    bool plain = value[SPLITS] == 1 && !value[FOLDED] && conv->alpha == 1 && conv->beta == 0 &&
                 aw_view_has_channel_chunks(&conv->w, conv->in_channels);
    for (int i = 2; i >= 0; dense *= conv->axis[i--].filter)
        plain = plain && (conv->axis[i].filter == 1 || conv->w.space[i] == dense);
    return plain && conv->w.outer == dense;
}

static double microseconds(const aw_conv_spec *given, const aw_wgrad_source *from,
                           const int32_t *value, const aw_wgrad_division *cut,
                           const aw_device_info *device) {
    bool direct = stores_result(given, value);
    double blocks = (double)(cut->blocks * value[SPLITS]), steps = (double)cut->steps;
    double product = aw_wgmma_cycles(value[COLUMNS]) + aw_hopper.wgrad_warpgroup;
    double multiply = aw_overlapped(steps * (value[WARPGROUPS] * product + aw_hopper.wgrad_step) +
                                        aw_hopper.wgrad_stage,
                                    steps * aw_hopper.wgrad_issue);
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
    store += value[OVERLAPPING] * aw_hopper.wgrad_overlap_start;
    double stages = (double)aw_ceil_div(cut->tiles, value[SPLITS]);
    aw_split_gradient run = {.blocks = blocks,
                             .splits = value[SPLITS],
                             .sums_apart = !direct,
                             .cycles = stages * aw_overlapped(multiply, fetch),
                             .store_cycles = store,
                             .fetched_bytes = stages * (double)cut->stage_bytes};
    return aw_split_gradient_microseconds(&from->conv, device, run) +
           aw_two_copies(from->copies_x ? aw_relayout_microseconds(&from->x_copy, device) : 0,
                         from->copies_dy ? aw_relayout_microseconds(&from->dy_copy, device) : 0);
}

static void offer_divisions(const aw_conv_spec *given, const aw_wgrad_source *from,
                            aw_config config, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = &from->conv;
    int32_t *value = config.value;
    bool can_overlap = conv->axis[1].stride * conv->axis[2].stride == 1 &&
                       conv->axis[1].filter * conv->axis[2].filter > 1;
    for (int form = 0; form < (can_overlap ? 4 : 2); form += 1 + (value[WARPGROUPS] == 1)) {
        value[ROW_BLOCKS] = form % 2 ? value[WARPGROUPS] : 1;
        value[OVERLAPPING] = form / 2;
        aw_wgrad_division cut;
        if ((value[ROW_BLOCKS] - 1) * AW_WGRAD_ROWS >= conv->out_channels ||
            !aw_wgrad_divide(conv, value, device, &cut))
            continue;
        int64_t splits[AW_SPLIT_CHOICES];
        int count = aw_split_choices(cut.blocks, cut.tiles, cut.steps, device, splits);
        for (int i = 0; i < count; i++) {
            value[SPLITS] = (int32_t)splits[i];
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
        aw_wgrad_source from;
        if (!aw_wgrad_source_of(conv, pixels_inner, folded, &from))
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

/* Whether every block that reads a cache line does so at about the same time. They run together and
 * keep in step, unless they differ in depth, some have a part of a box, or boxes share lines. */
static bool reads_in_step(const aw_conv_spec *conv, const aw_wgrad_division *cut,
                          const aw_device_info *device) {
    int64_t channels[] = {conv->in_channels, conv->out_channels};
    for (int i = 0; i < AW_COUNT(channels); i++)
        if (channels[i] % AW_WGRAD_ROWS && (conv->groups > 1 || channels[i] > AW_WGRAD_ROWS))
            return false;
    return cut->blocks <= device->processors && conv->axis[0].filter <= conv->axis[0].stride;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *given = aw_conv_of(problem);
    const int32_t *value = config->value;
    aw_wgrad_source from;
    aw_wgrad_division cut;
    if (!aw_wgrad_source_of(given, value[PIXELS_INNER], value[FOLDED], &from) ||
        !aw_wgrad_divide(&from.conv, value, device, &cut))
        return AW_REFUSE("the configuration does not fit this problem");
    if (from.copies_x)
        AW_TRY(aw_relayout_add(program, &from.x_copy, &from.conv.x.place));
    if (from.copies_dy)
        AW_TRY(aw_relayout_add(program, &from.dy_copy, &from.conv.y.place));

    aw_wgrad_args args = aw_wgrad_arguments(given, &from.conv, value, &cut, device);
    bool in_step = reads_in_step(given, &cut, device);
    args.streams_x = in_step && !from.copies_x;
    args.streams_dy = in_step && !from.copies_dy && value[PIXELS_INNER] != DY;

    aw_step step = {
        .kernel = kernel_of(value, given->dtype),
        .shape = {.grid = {(uint32_t)(cut.blocks * value[SPLITS]), 1, 1},
                  .threads = AW_WGRAD_THREADS(value[WARPGROUPS]),
                  .shared_bytes = (uint32_t)args.ring.barrier_offset + AW_RING_BARRIER_BYTES,
                  .early_start = true},
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    aw_wgrad_bind_operands(&step, &args, &from, value, &cut);
    if (stores_result(given, value)) {
        aw_step_bind(&step, &args.result, given->w.place);
        return aw_program_add(program, &step);
    }
    return aw_partials_add_split(program, given, device, value[SPLITS], &step, &args.partials,
                                 &args.partials_pitch);
}

const aw_solver aw_conv_hopper_wgrad_solver = {
    .name = "hopper_wgrad",
    .revision = 3,
    .gpu = true,
    .parameters = {"columns", "warpgroups", "slot", "pixels_inner", "row_blocks", "overlapping",
                   "folded", "splits"},
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
