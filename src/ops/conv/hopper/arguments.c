#include "ops/conv/hopper/arguments.h"

#include "base/arithmetic.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"

/* Whether each even column and the next are one aligned pair in the output. */
static bool columns_pair_up(const aw_gather_source *source) {
    aw_gather gather = aw_gather_of(&source->conv);
    const aw_conv_view *out = gather.output;
    bool cells = source->cells > 1;
    int64_t steps = gather.out_channels | out->outer | out->space[0] | out->space[1] |
                    out->space[2] | (cells ? out->channel | source->cell_offsets[2] : 0);
    return out->alignment >= 2 * (int)aw_dtype_size(out->dtype) && steps % 2 == 0 &&
           (cells ? source->cell_offsets[1] : out->channel) == 1;
}

static aw_patch_steps steps_of(const aw_gather_variant *variant, const aw_gather_source *source,
                               const aw_gather_layout *layout) {
    const aw_patch *patch = &layout->patch;
    int64_t slot = variant->slot_bytes, pixel = (int64_t)aw_dtype_size(source->conv.dtype);
    if (variant->staging == AW_STAGE_PICKED_ROWS)
        return (aw_patch_steps){patch->box_width * slot, layout->taps.axis[2].step * pixel, pixel,
                                pixel};
    return (aw_patch_steps){patch->pitch * slot, slot, patch->layer_pitch * slot};
}

aw_gather_args aw_gather_arguments(const aw_gather_variant *variant, const aw_gather_source *source,
                                   const aw_gather_layout *layout, const aw_gather_memory *memory,
                                   const aw_device_info *device, int64_t splits) {
    const aw_conv_spec *conv = &source->conv;
    aw_gather gather = aw_gather_of(conv);
    int slot = variant->slot_bytes;
    int64_t column_tiles = aw_ceil_div(gather.out_channels, variant->columns);
    int64_t each_place = layout->taps.phases * splits * conv->groups * column_tiles;
    int64_t tiles = layout->patch.tiles * each_place;
    aw_gather_args args = {
        .memory = *memory,
        .store = aw_gather_store(source, layout, splits),
        .tiles = (unsigned)tiles,
        .blocks = (unsigned)aw_min(tiles, device->processors),
        .column_tiles = aw_divisor_of(column_tiles),
        .groups = aw_divisor_of(conv->groups),
        .splits = aw_divisor_of(splits),
        .phases = aw_divisor_of(layout->taps.phases),
        /* Where a round takes whole places, turning at each could bring the same phase back. */
        .places_per_turn =
            aw_divisor_of(device->processors % each_place ? 1 : device->processors / each_place),
        .strips = aw_divisor_of(layout->patch.strips),
        .batch = (int)conv->batch,
        .in_channels = (int)gather.in_channels,
        .out_channels = (int)gather.out_channels,
        .channels_per_split = (int)aw_ceil_div(aw_gather_chunks(variant, source), splits) * slot /
                              (int)aw_dtype_size(conv->dtype),
        .step_shift = __builtin_ctzll((uint64_t)layout->taps.axis[2].step),
        .cell_shift = __builtin_ctzll((uint64_t)source->cells),
        .patch = aw_patch_arguments(&layout->request, &layout->patch),
    };
    for (int i = 0; i < 3; i++) {
        args.in_step[i] = (int)layout->taps.axis[i].step;
        args.out_step[i] = (int)aw_gather_phase(conv, i, 0).out_step;
    }
    for (int i = 0; i < source->cells; i++)
        args.cell_offsets[i] = source->cell_offsets[i];
    args.vector = args.store == AW_STORE_PIXELS ? layout->patch.vector
                                                : 1 + (splits > 1 || columns_pair_up(source));
    args.input_form = aw_wgmma_form(slot, (int64_t)args.patch.group_step * slot, 0);
    args.weight_form = variant->weights_transposed ? aw_wgmma_form(128, 1024, (int64_t)64 * slot)
                                                   : aw_wgmma_form(slot, (int64_t)8 * slot, 0);
    aw_taps_fill(conv, &layout->taps, steps_of(variant, source, layout), memory->bundle,
                 &args.tables);
    return args;
}

/* Its rows are the planes of so many channels, end to end. */
static aw_tensor_map_desc planes_map(const aw_gather *gather, int64_t batch, int64_t channels,
                                     int64_t width) {
    aw_conv_view joined = *gather->input;
    joined.channel *= AW_PLANE_BOXES;
    return aw_word_map(&joined, batch, channels / AW_PLANE_BOXES, (int64_t[]){1, 1, joined.channel},
                       width);
}

void aw_gather_bind_input(aw_step *step, aw_gather_args *args, const aw_gather_variant *variant,
                          const aw_conv_spec *conv) {
    aw_gather gather = aw_gather_of(conv);
    if (variant->staging == AW_STAGE_PIXEL_WORDS) {
        aw_words_bind(step, &args->input_words, gather.input, conv->batch, gather.in_size[2]);
        return;
    }
    bool channels_inner = variant->staging == AW_STAGE_CHANNEL_BOXES;
    int64_t channels = conv->groups * gather.in_channels, width = args->patch.box_width;
    int64_t box_channels = variant->slot_bytes / (int64_t)aw_dtype_size(conv->dtype);
    aw_tensor_map_desc map;
    if (variant->staging == AW_STAGE_PICKED_PLANES) {
        map = planes_map(&gather, conv->batch, channels, width);
        box_channels /= AW_PLANE_BOXES;
    } else if (variant->staging == AW_STAGE_PICKED_ROWS) {
        map = aw_word_map(gather.input, conv->batch, channels, gather.in_size, width);
    } else {
        map = aw_image_map(gather.input, conv->batch, channels, gather.in_size, channels_inner);
        map.swizzle_bytes =
            variant->staging == AW_STAGE_TURNED_BOXES ? 0 : (uint32_t)variant->slot_bytes;
        aw_box_side(&map, channels_inner, width, channels_inner ? args->in_step[2] : 1);
    }
    aw_box_side(&map, !channels_inner, box_channels, 1);
    aw_box_side(&map, 2, args->patch.box_rows, args->in_step[1]);
    aw_step_bind_map(step, &args->input_map, gather.input->place, &map);
}

void aw_gather_bind_weights(aw_step *step, const aw_gather_args *args,
                            const aw_gather_variant *variant, const aw_conv_spec *conv,
                            const aw_conv_view *w) {
    bool transposed = variant->weights_transposed;
    aw_conv_view rows = *w;
    for (int i = 0; i < 3; i++)
        if (conv->axis[i].filter > 1)
            rows.space[2] = w->space[i];
    rows.space[1] = w->outer;
    int64_t size[] = {1, conv->groups * (transposed ? args->in_channels : args->out_channels),
                      aw_conv_taps(conv)};
    aw_tensor_map_desc map =
        aw_image_map(&rows, 1, transposed ? args->out_channels : args->in_channels, size, true);
    uint32_t slot_channels = (uint32_t)variant->slot_bytes / map.element_bytes;
    map.rank = 3;
    map.box[0] = transposed ? 64 : slot_channels;
    map.box[2] = transposed ? slot_channels : (uint32_t)variant->columns;
    map.swizzle_bytes = map.box[0] * map.element_bytes;
    aw_step_bind_map(step, &args->weight_map, w->place, &map);
}
