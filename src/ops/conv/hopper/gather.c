/* The solver over gather.cu: forward passes and data gradients with wgmma and bulk copies. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/arguments.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/park.h"
#include "ops/conv/hopper/pieces.h"
#include "ops/conv/hopper/pipeline.h"

#include <string.h>

enum { COLUMNS, BLOCKS, SLOT_BYTES, STAGING, TRANSPOSED, COPY, UNFOLDED_AXES, SPLITS, PARKED };
enum { TRANSPOSED_WEIGHTS = 1, TRANSPOSED_PRODUCT };
enum {
    CHANNELS = AW_STAGE_CHANNEL_BOXES,
    PIXELS = AW_STAGE_PIXEL_BOXES,
    TURNED = AW_STAGE_TURNED_BOXES,
    WORDS = AW_STAGE_PIXEL_WORDS,
    PICKED = AW_STAGE_PICKED_ROWS,
    PLANES = AW_STAGE_PICKED_PLANES
};

/* Those that share a layout (blocks, slot and staging) are neighbours. */
static const aw_gather_variant variants[] = {
    {64, 1, 128, CHANNELS},
    {96, 1, 128, CHANNELS},
    {192, 1, 128, CHANNELS},
    {128, 1, 128, CHANNELS},
    {160, 1, 128, CHANNELS},
    {256, 1, 128, CHANNELS},
    {64, 1, 128, CHANNELS, true},
    {128, 1, 128, CHANNELS, true},
    {256, 1, 128, CHANNELS, true},
    {8, 2, 128, CHANNELS},
    {32, 2, 128, CHANNELS},
    {64, 2, 128, CHANNELS},
    {96, 2, 128, CHANNELS},
    {112, 2, 128, CHANNELS},
    {128, 2, 128, CHANNELS},
    {160, 2, 128, CHANNELS},
    {64, 2, 128, CHANNELS, true},
    {128, 2, 128, CHANNELS, true},
    {8, 4, 128, CHANNELS},
    {16, 4, 128, CHANNELS},
    {64, 4, 128, CHANNELS},
    {96, 2, 64, CHANNELS},
    {128, 2, 64, CHANNELS},
    {8, 4, 64, CHANNELS},
    {32, 4, 64, CHANNELS},
    {64, 4, 64, CHANNELS},
    {128, 2, 32, CHANNELS},
    {16, 4, 32, CHANNELS},
    {64, 4, 32, CHANNELS},

    {96, 1, 128, PIXELS},
    {192, 1, 128, PIXELS},
    {256, 1, 128, PIXELS},
    {256, 1, 128, PIXELS, true},
    {32, 2, 128, PIXELS},
    {64, 2, 128, PIXELS},
    {96, 2, 128, PIXELS},
    {128, 2, 128, PIXELS},
    {64, 2, 128, PIXELS, true},
    {128, 2, 128, PIXELS, true},

    {64, 2, 128, WORDS},
    {128, 2, 128, WORDS},
    {64, 2, 128, WORDS, true},
    {128, 2, 128, WORDS, true},

    {128, 1, 128, TURNED},
    {160, 1, 128, TURNED},
    {8, 2, 128, TURNED},
    {16, 2, 128, TURNED},
    {64, 2, 128, TURNED},
    {128, 2, 128, TURNED},
    {160, 2, 128, TURNED},
    {96, 2, 64, TURNED},
    {128, 2, 64, TURNED},
    {160, 2, 64, TURNED},
    {8, 4, 64, TURNED},
    {32, 4, 64, TURNED},
    {64, 4, 64, TURNED},
    {128, 2, 32, TURNED},
    {32, 4, 32, TURNED},

    {64, 1, 128, PICKED},
    {128, 1, 128, PICKED},
    {256, 1, 128, PICKED},
    {16, 2, 128, PICKED},
    {32, 2, 128, PICKED},
    {64, 2, 128, PICKED},
    {128, 2, 128, PICKED},
    {64, 2, 64, PICKED},
    {128, 2, 64, PICKED},
    {160, 2, 64, PICKED},

    {256, 1, 128, PLANES},
    {32, 2, 128, PLANES},
    {64, 2, 128, PLANES},
    {128, 2, 128, PLANES},
};

/* TF32 has no transposed operands, and gets the variants with full slots. */
static bool is_compiled(const aw_gather_variant *variant, aw_dtype dtype) {
    if (variant->staging == PICKED) /* narrow 16-bit tiles would wait for their picking */
        return dtype == AW_F32 || variant->columns >= 128;
    return dtype != AW_F32 ||
           (variant->staging == CHANNELS && !variant->weights_transposed &&
            (variant->slot_bytes == 128 || (variant->slot_bytes == 32 && variant->columns >= 64)));
}

static aw_kernel_spec kernel_of(const aw_gather_variant *variant, aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/hopper/gather.cu", "hopper_gather"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "COLUMNS", variant->columns);
    aw_kernel_define(&kernel, "BLOCKS", variant->blocks);
    aw_kernel_define(&kernel, "SLOT_BYTES", variant->slot_bytes);
    aw_kernel_define(&kernel, "STAGING", variant->staging);
    aw_kernel_define(&kernel, "WEIGHTS_TRANSPOSED", variant->weights_transposed);
    return kernel;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    static const aw_dtype dtypes[] = {AW_F16, AW_BF16, AW_F32};
    if (!aw_is_hopper(device))
        return AW_OK;
    for (int d = 0; d < AW_COUNT(dtypes); d++) {
        aw_kernel_spec kernel = aw_partials_kernel(dtypes[d]);
        AW_TRY(visit(context, &kernel));
        for (int i = 0; i < AW_COUNT(variants); i++) {
            kernel = kernel_of(&variants[i], dtypes[d]);
            if (is_compiled(&variants[i], dtypes[d]))
                AW_TRY(visit(context, &kernel));
        }
    }
    return aw_relayout_kernels(visit, context);
}

/* Rules out tiles and slots that are mostly empty or needlessly small. It looks only at channels,
 * so that a layer is offered the same kernels at every size. */
static bool suits_channels(const aw_gather_variant *variant, const aw_gather_source *source) {
    int64_t columns = source->gather.out_channels, bytes = aw_channel_bytes(source);
    if (source->swapped)
        return variant->slot_bytes == 128 && variant->columns % 96 == 0 &&
               source->gather.out_size[2] >= 2 * AW_BLOCK_ROWS * variant->blocks;
    if (variant->columns > aw_max(3 * columns, 32) || variant->columns < aw_min(columns, 64))
        return false;
    /* An empty slot costs less than a copy. */
    if (AW_STAGES_PIXELS(variant->staging) || variant->staging == PLANES)
        return true;
    if (variant->slot_bytes == 32)
        return bytes < 128 || source->conv.groups > 1;
    if (variant->slot_bytes == 64 && variant->blocks == 2 && variant->staging == CHANNELS)
        return bytes % 128 != 0;
    return bytes > variant->slot_bytes / 4;
}

/* The splits of the channels that would fill the device, none of them empty. */
static int64_t splits_to_fill(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_device_info *device) {
    int64_t columns = source->gather.out_channels, chunks = aw_gather_chunks(variant, source);
    int64_t tiles = layout->patch.tiles * layout->taps.phases * source->conv.groups *
                    aw_ceil_div(columns, variant->columns);
    int64_t splits = columns % 8 || source->cells > 1 ? 1 : aw_max(device->processors / tiles, 1);
    return aw_ceil_div(chunks, aw_ceil_div(chunks, splits));
}

static bool same_layout(const aw_gather_variant *a, const aw_gather_variant *b) {
    return b && a->blocks == b->blocks && a->slot_bytes == b->slot_bytes &&
           a->staging == b->staging;
}

/* Whether resident weights left too little room to park a whole tile. */
static bool is_crowded(const aw_gather_variant *v, const aw_gather_memory *memory) {
    return memory->resident && memory->parked.stages * AW_PANEL_COLUMNS(v->columns) < v->columns;
}

/* `source` is the first of so many pieces. Gives the division of memory, or zeros. */
static aw_gather_memory offer_one(const aw_gather_variant *v, const aw_gather_source *source,
                                  int64_t pieces, const aw_gather_layout *layout, int64_t splits,
                                  const aw_device_info *device, aw_offers *offers) {
    aw_gather_memory memory;
    if (!aw_gather_divide_memory(v, source, layout, device, splits, &memory))
        return (aw_gather_memory){0};
    aw_config config = {{v->columns, v->blocks, v->slot_bytes, v->staging,
                         source->swapped ? TRANSPOSED_PRODUCT : v->weights_transposed,
                         (int32_t)source->copy, source->unfolded_axes, (int32_t)splits,
                         layout->parks + layout->parks_whole}};
    double each = aw_gather_microseconds(v, source, layout, &memory, device, splits);
    aw_offer_in_order(offers, (aw_offer){config, (double)pieces * each});
    return memory;
}

static void offer_stores(const aw_gather_variant *v, const aw_gather_source *source, int64_t pieces,
                         aw_gather_layout layout, const aw_device_info *device, aw_offers *offers) {
    bool whole = pieces > 1 || source->swapped || !AW_SPLITS(v->staging);
    int64_t splits = whole ? 1 : splits_to_fill(v, source, &layout, device);
    offer_one(v, source, pieces, &layout, 1, device, offers);
    if (splits > 1)
        offer_one(v, source, pieces, &layout, splits, device, offers);
    if (!aw_park_layout(v, source, &layout))
        return;
    aw_gather_memory memory = offer_one(v, source, pieces, &layout, 1, device, offers);
    layout.parks_whole = is_crowded(v, &memory);
    if (layout.parks_whole)
        offer_one(v, source, pieces, &layout, 1, device, offers);
}

static void offer_variants(const aw_gather_source *source, int64_t pieces,
                           const aw_device_info *device, aw_offers *offers) {
    const aw_gather_variant *laid_out = NULL;
    aw_gather_layout layout;
    bool fits = false;
    for (const aw_gather_variant *v = variants; v < variants + AW_COUNT(variants); v++) {
        if (!is_compiled(v, source->conv.dtype) || !suits_channels(v, source) ||
            !aw_variant_reads(v, source))
            continue;
        if (!same_layout(v, laid_out))
            fits = aw_gather_layout_of(v, source, device, &layout);
        laid_out = v;
        if (fits)
            offer_stores(v, source, pieces, layout, device, offers);
    }
}

static aw_status check_epilogue(const aw_conv_spec *conv) {
    aw_strides output = aw_strides_of(aw_gather_of(conv).output);
    aw_strides residual = aw_strides_of(&conv->residual);
    if (aw_conv_has(&conv->residual) && memcmp(&output, &residual, sizeof output) != 0)
        return AW_REFUSE("the residual's strides differ from the output's");
    if (aw_conv_has(&conv->bias) && conv->alpha != 1)
        return AW_REFUSE("the bias is added before alpha, which must be 1, got %g", conv->alpha);
    return AW_OK;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (conv->pass != AW_CONV_FORWARD && conv->pass != AW_CONV_GRAD_INPUT)
        return AW_REFUSE("it computes forward passes and data gradients");
    AW_TRY(aw_hopper_accepts(conv, device));
    AW_TRY(check_epilogue(conv));
    int64_t terms = aw_gather_of(conv).in_channels * aw_conv_taps(conv);
    if (terms * (int64_t)aw_dtype_size(conv->dtype) / 32 > AW_LONGEST_SUM)
        return AW_REFUSE("a sum of %lld terms would drift", (long long)terms);
    if (conv->pass == AW_CONV_GRAD_INPUT && !aw_conv_pads_with_zeros(conv))
        return AW_REFUSE("its data gradient needs zero padding");
    /* Unfolding pays where phases would write scattered elements, or leave columns unused. */
    int unfoldable =
        conv->pass == AW_CONV_GRAD_INPUT && (conv->x.channel != 1 || conv->in_channels < 32) ? 2
                                                                                             : 0;
    for (aw_input_copy copy = AW_NO_COPY; copy <= AW_FOLDED_COPY; copy++) {
        aw_pieces pieces = aw_pieces_of(conv, copy != AW_NO_COPY, device);
        aw_conv_spec piece = aw_piece_at(conv, &pieces, 0);
        for (int unfolded_axes = 0; unfolded_axes <= unfoldable; unfolded_axes++) {
            aw_gather_source source;
            if (!aw_gather_source_of(&piece, copy, unfolded_axes, &source))
                continue;
            offer_variants(&source, pieces.count, device, offers);
            if (aw_gather_source_swap(&source))
                offer_variants(&source, pieces.count, device, offers);
        }
    }
    if (!offers->count)
        return AW_REFUSE("it takes up to %d taps and %d phases, and groups of whole 16-byte chunks",
                         AW_MAX_TAPS, AW_MAX_PHASES);
    return AW_OK;
}

/* The first piece sets `weights`, which all of them read. */
static aw_status add_piece(const aw_conv_spec *piece, const aw_device_info *device,
                           const int32_t *value, aw_conv_view *weights, aw_program *program) {
    aw_gather_variant variant = {value[COLUMNS], value[BLOCKS], value[SLOT_BYTES], value[STAGING],
                                 value[TRANSPOSED] == TRANSPOSED_WEIGHTS};
    aw_gather_source source;
    aw_gather_layout layout;
    aw_gather_memory memory;
    aw_conv_spec *conv = &source.conv;
    bool first = !program->step_count;
    if (!aw_gather_source_of(piece, (aw_input_copy)value[COPY], value[UNFOLDED_AXES], &source) ||
        (value[TRANSPOSED] == TRANSPOSED_PRODUCT && !aw_gather_source_swap(&source)) ||
        !aw_gather_layout_of(&variant, &source, device, &layout) ||
        (value[PARKED] && !aw_park_layout(&variant, &source, &layout)))
        return AW_REFUSE("the configuration does not fit this problem");
    layout.parks_whole = value[PARKED] > 1;
    int shared_bytes =
        aw_gather_divide_memory(&variant, &source, &layout, device, value[SPLITS], &memory);
    if (!shared_bytes)
        return AW_REFUSE("the configuration needs too much shared memory");

    if (source.copy != AW_NO_COPY)
        AW_TRY(aw_relayout_add(program, &source.input_copy,
                               conv->pass == AW_CONV_FORWARD ? &conv->x.place : &conv->y.place));
    if (first && !source.raw_weights[variant.weights_transposed]) {
        *weights = aw_relayout_view(&source.weight_copy);
        AW_TRY(aw_relayout_add(program, &source.weight_copy, &weights->place));
    }

    aw_gather_args args =
        aw_gather_arguments(&variant, &source, &layout, &memory, device, value[SPLITS]);
    aw_step step = {
        .kernel = kernel_of(&variant, conv->dtype),
        .shape = {.grid = {args.blocks, 1, 1},
                  .threads = AW_GATHER_THREADS(variant.staging),
                  .shared_bytes = (uint32_t)shared_bytes,
                  .early_start = true},
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    aw_gather_bind_input(&step, &args, &variant, conv);
    aw_gather_bind_weights(&step, &args, &variant, conv, source.swapped ? &conv->w : weights);
    if (layout.parks)
        args.park = aw_park_of(&variant, &source, &layout);
    if (layout.parks && args.park.form < AW_PARK_PLANES) {
        aw_tensor_map_desc map = aw_park_map(&variant, &source, &args);
        aw_step_bind_map(&step, &args.output_map, source.gather.output->place, &map);
    }
    if (value[SPLITS] == 1) {
        aw_epilogue_bind(&step, &args.epilogue, conv);
        return aw_program_add(program, &step);
    }
    aw_partials partials = aw_partials_reserve(program, conv, value[SPLITS]);
    args.epilogue.output_strides = aw_strides_of(&partials.view);
    args.partials_pitch = partials.pitch;
    aw_step_bind(&step, &args.partials, partials.view.place);
    AW_TRY(aw_program_add(program, &step));
    return aw_partials_add_sum(program, conv, device, &partials);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    aw_pieces pieces = aw_pieces_of(conv, config->value[COPY] != AW_NO_COPY, device);
    aw_conv_view weights = conv->w;
    int64_t workspace_bytes = 0;
    for (int64_t index = 0; index < pieces.count; index++) {
        aw_conv_spec piece = aw_piece_at(conv, &pieces, index);
        program->workspace_bytes = 0; /* each piece has it to itself */
        AW_TRY(add_piece(&piece, device, config->value, &weights, program));
        workspace_bytes = aw_max(workspace_bytes, (int64_t)program->workspace_bytes);
    }
    program->workspace_bytes = (size_t)workspace_bytes;
    return AW_OK;
}

const aw_solver aw_conv_hopper_gather_solver = {
    .name = "hopper_gather",
    .revision = 3,
    .gpu = true,
    .parameters = {"columns", "blocks", "slot", "staging", "transposed", "copy", "unfolded",
                   "splits", "parked"},
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
