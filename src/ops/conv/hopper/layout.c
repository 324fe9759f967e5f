#include "ops/conv/hopper/layout.h"
#include "ops/conv/hopper/cost.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/hopper/park.h"
#include "ops/conv/hopper/pipeline.h"

#include <math.h>

enum { FEW_CHANNELS = 16 }; /* which leave faster straight from the registers */
enum { LEAST_LANDING_STAGES = 3, SPARE_BYTES = 128, LARGEST_BUNDLE = 32 /* a tap to a lane */ };
enum {
    LEAST_INPUT_BYTES = 80 << 10,
    LEAST_WEIGHT_BYTES = 48 << 10,
    LARGEST_BUNDLE_BYTES = 20 << 10
};
enum {
    FIXED_BYTES =
        AW_CONSUMING_WAVES * AW_STORE_BUFFER_BYTES + 4 * AW_RING_BARRIER_BYTES + SPARE_BYTES
};

static bool has_misaligned_planes(const aw_gather_source *source) {
    const aw_gather *gather = &source->gather;
    const int64_t *size = gather->in_size;
    aw_conv_view joined = *gather->input;
    joined.channel *= AW_PLANE_BOXES;
    return size[0] * size[1] * gather->out_size[0] * gather->out_size[1] == 1 &&
           size[2] == gather->out_size[2] && gather->input->channel == size[2] &&
           size[2] % AW_PLANE_BOXES && gather->in_channels % AW_PLANE_BOXES == 0 &&
           aw_has_pixel_boxes(&joined, source->conv.batch, size);
}

bool aw_variant_reads(const aw_gather_variant *variant, const aw_gather_source *source) {
    const aw_conv_spec *conv = &source->conv;
    const aw_gather *gather = &source->gather;
    int64_t element_bytes = (int64_t)aw_dtype_size(conv->dtype);
    int64_t slot_channels = variant->slot_bytes / element_bytes;
    /* A group's last slot runs into the next group's channels. Their weights are zeros, unless the
     * weights are read transposed. */
    int64_t unit = variant->weights_transposed ? slot_channels : AW_VECTOR_BYTES / element_bytes;
    if ((conv->groups > 1 && gather->in_channels % unit) ||
        (variant->weights_transposed && !source->raw_weights[1]))
        return false;
    if (variant->staging == AW_STAGE_CHANNEL_BOXES)
        return aw_has_channel_boxes(gather->input, conv->batch, gather->in_size);
    if (variant->staging == AW_STAGE_PIXEL_WORDS)
        return aw_is_pointwise(conv) && aw_has_only_words(gather->input, gather->in_size) &&
               gather->out_size[0] * gather->out_size[1] == 1;
    /* wgmma itself reads 16-bit pixels that lie in order. */
    if (variant->staging == AW_STAGE_PICKED_ROWS)
        return aw_has_pixel_words(gather->input, conv->batch, gather->in_size) &&
               (conv->tf32 || !aw_is_pointwise(conv));
    if (variant->staging == AW_STAGE_PICKED_PLANES)
        return aw_is_pointwise(conv) && has_misaligned_planes(source);
    int64_t step = aw_gather_phase(conv, 2, 0).in_step;
    return aw_has_pixel_boxes(gather->input, conv->batch, gather->in_size) &&
           !(step & (step - 1)) &&
           aw_is_pointwise(conv) == (variant->staging == AW_STAGE_PIXEL_BOXES);
}

int64_t aw_channel_bytes(const aw_gather_source *source) {
    return source->gather.in_channels * (int64_t)aw_dtype_size(source->conv.dtype);
}

int64_t aw_gather_chunks(const aw_gather_variant *variant, const aw_gather_source *source) {
    return aw_ceil_div(aw_channel_bytes(source), variant->slot_bytes);
}

static bool stores_along_rows(const aw_gather_source *source) {
    const aw_gather *gather = &source->gather;
    return source->cells == 1 && gather->phases[2] == 1 && gather->output->space[2] == 1;
}

static int pixel_vector(const aw_gather_source *source) {
    const aw_gather *gather = &source->gather;
    if (!stores_along_rows(source))
        return source->cell_offsets[1] == 1 ? aw_store_vector(gather->out_size[2]) : 0;
    int pixels = aw_pixel_vector(gather->output, gather->out_size[2]);
    return pixels * aw_dtype_size(source->conv.dtype) == AW_VECTOR_BYTES &&
                   gather->out_size[2] % 8 == 0
               ? 8
               : aw_store_vector(pixels);
}

bool aw_gather_layout_of(const aw_gather_variant *variant, const aw_gather_source *source,
                         const aw_device_info *device, aw_gather_layout *layout) {
    const aw_conv_spec *conv = &source->conv;
    int landing =
        variant->staging == AW_STAGE_TURNED_BOXES ? LEAST_LANDING_STAGES * AW_LANDING_BYTES : 0;
    layout->parks = layout->parks_whole = false;
    layout->request = (aw_patch_request){
        .taps = &layout->taps,
        .batch = conv->batch,
        .blocks = 2 * variant->blocks,
        .slot_bytes = variant->slot_bytes,
        .element_bytes = (int)aw_dtype_size(conv->dtype),
        .staging = variant->staging,
        .vector = pixel_vector(source),
        .most_bytes = (int)(device->shared_bytes - FIXED_BYTES - LEAST_WEIGHT_BYTES - landing) / 2,
    };
    for (int shared_axes = 2; shared_axes >= 0; shared_axes--)
        for (int layered = landing > 0 || variant->staging == AW_STAGE_PICKED_ROWS; layered >= 0;
             layered--)
            if (aw_taps_count(conv, shared_axes, &layout->taps) &&
                (!layered || aw_taps_layer(conv, &layout->taps)) &&
                aw_patch_choose(&layout->request, &layout->patch))
                return true;
    return false;
}

double aw_tap_cycles(const aw_gather_variant *variant) {
    return variant->blocks * variant->slot_bytes / 16.0 * aw_wgmma_cycles(variant->columns);
}

/* Enough taps that waiting for the next stage costs little beside their products, in even shares.
 */
static int bundle_of(const aw_gather_variant *variant, const aw_taps *taps) {
    const double long_enough_cycles = 1500;
    int64_t most = aw_min((int64_t)ceil(long_enough_cycles / aw_tap_cycles(variant)),
                          LARGEST_BUNDLE_BYTES / (variant->columns * variant->slot_bytes));
    return (int)aw_ceil_div(taps->most, aw_ceil_div(taps->most, aw_max(most, 1)));
}

static void place_ring(aw_ring_args *ring, int *offset) {
    ring->offset = *offset;
    *offset += ring->stages * ring->stage_bytes;
}

double aw_gather_tiles(const aw_gather_variant *variant, const aw_gather_source *source,
                       const aw_gather_layout *layout, int64_t splits) {
    return (double)layout->patch.tiles *
           (double)(source->conv.groups * splits * layout->taps.phases) *
           (double)aw_ceil_div(source->gather.out_channels, variant->columns);
}

/* What the rings need beyond their first stages, to hide the latency of their loads. */
static int kept_bytes(const aw_gather_layout *layout, const aw_gather_memory *memory) {
    bool short_patches = layout->taps.taps < 3 * layout->taps.slabs && !memory->landing.stages;
    int input_bytes = memory->inputs.stage_bytes;
    return short_patches * (int)aw_max(input_bytes, LEAST_INPUT_BYTES - 2 * input_bytes) +
           !memory->resident * memory->weights.stage_bytes;
}

/* Loads the weights only once, where all of a block's tiles have the same ones and they fit in
 * `room` more bytes. Gives the bytes that this takes. */
static int keep_weights(const aw_gather_variant *variant, const aw_gather_source *source,
                        const aw_taps *taps, const aw_device_info *device, int room,
                        aw_gather_memory *memory) {
    int64_t kinds =
        source->conv.groups * aw_ceil_div(source->gather.out_channels, variant->columns);
    int64_t patches = aw_gather_chunks(variant, source) * taps->slabs, bundle = 1;
    if (taps->phases > 1 || device->processors % kinds || patches > AW_MAX_STAGES ||
        taps->taps != taps->slabs * taps->most)
        return 0;
    while (taps->most % bundle || patches * taps->most / bundle > AW_MAX_STAGES)
        bundle++;
    aw_ring_args ring = {.stage_bytes = (int)aw_round_up(
                             bundle * variant->columns * variant->slot_bytes, AW_STAGE_ALIGNMENT),
                         .stages = (int)(patches * taps->most / bundle)};
    int more =
        ring.stages * ring.stage_bytes - memory->weights.stages * memory->weights.stage_bytes;
    if (more > room || bundle > LARGEST_BUNDLE)
        return 0;
    memory->weights = ring;
    memory->bundle = (int)bundle;
    memory->resident = true;
    return more;
}

/* The panels that can wait to be stored while the next tile is multiplied. */
static int parked_panels(const aw_gather_variant *variant, const aw_gather_layout *layout,
                         const aw_gather_memory *memory, int room) {
    bool turns = memory->landing.stages > 0;
    int panels = variant->columns / AW_PANEL_COLUMNS(variant->columns);
    int fitting = (int)aw_min(
        aw_max(room - kept_bytes(layout, memory), 0) / memory->parked.stage_bytes, panels);
    return turns && fitting < panels ? 0 : fitting;
}

/* Spends the room on whichever ring looks the fewest bundles ahead. */
static void lengthen_rings(const aw_gather_layout *layout, int room, aw_gather_memory *memory) {
    bool turns = memory->landing.stages > 0;
    int64_t bundles =
        aw_ceil_div(layout->taps.taps, aw_max(layout->taps.slabs, 1) * memory->bundle);
    aw_ring_args *fetched = turns ? &memory->landing : &memory->inputs, *weights = &memory->weights;
    for (;;) {
        bool input_fits = fetched->stages < AW_MAX_STAGES && fetched->stage_bytes <= room;
        bool weights_fit =
            !memory->resident && weights->stages < AW_MAX_STAGES && weights->stage_bytes <= room;
        if (!input_fits && !weights_fit)
            return;
        double patches =
            turns ? (1 + fetched->stages / (double)layout->patch.boxes) / 2 : fetched->stages - 1;
        bool input_first =
            patches * (double)bundles < weights->stages || (turns && weights->stages >= 4);
        aw_ring_args *ring = input_fits && (input_first || !weights_fit) ? fetched : weights;
        ring->stages++;
        room -= ring->stage_bytes;
    }
}

/* wgmma reads whole blocks, so it runs past a patch that has fewer slots. Those sums are discarded,
 * but the addresses must exist. */
static int64_t end_of_reads(const aw_gather_variant *variant, const aw_patch *patch,
                            const aw_ring_args *inputs) {
    int64_t used = (patch->height - 1) * patch->pitch + patch->width;
    int64_t beyond = aw_max(INT64_C(2) * variant->blocks * AW_BLOCK_ROWS - used, 0);
    return inputs->offset + inputs->stages * inputs->stage_bytes + beyond * variant->slot_bytes;
}

int aw_gather_divide_memory(const aw_gather_variant *variant, const aw_gather_source *source,
                            const aw_gather_layout *layout, const aw_device_info *device,
                            int64_t splits, aw_gather_memory *memory) {
    const aw_patch *patch = &layout->patch;
    bool turns = variant->staging == AW_STAGE_TURNED_BOXES;
    int bundle = bundle_of(variant, &layout->taps);

    *memory = (aw_gather_memory){
        .inputs = {.stage_bytes = (int)patch->bytes, .stages = 2},
        .weights = {.stage_bytes =
                        (int)aw_round_up((int64_t)bundle * variant->columns * variant->slot_bytes,
                                         AW_STAGE_ALIGNMENT),
                    .stages = 2},
        .landing = {.stage_bytes = (int)(patch->box_width * patch->box_rows * variant->slot_bytes),
                    .stages = turns ? LEAST_LANDING_STAGES : 0},
        .bundle = bundle,
        .buffer_bytes = AW_STORE_BUFFER_BYTES,
    };
    aw_ring_args *rings[] = {&memory->inputs, &memory->weights, &memory->landing, &memory->parked};
    int usable = aw_usable_shared_bytes(device, variant->staging == AW_STAGE_PIXEL_WORDS);
    int room = usable - FIXED_BYTES;
    for (int i = 0; i < AW_COUNT(rings); i++)
        room -= rings[i]->stages * rings[i]->stage_bytes;
    if (room < 0)
        return 0;
    bool parks = layout->parks;
    int panel_bytes = parks ? aw_park_of(variant, source, layout).panel_bytes : 0;
    bool one_tile = aw_gather_tiles(variant, source, layout, splits) <= device->processors;
    int bias_bytes = (int)(aw_round_up(variant->columns, 32) * sizeof(float));
    int freed = AW_CONSUMING_WAVES * (AW_STORE_BUFFER_BYTES - bias_bytes);
    if (splits == 1 && !one_tile && !layout->parks_whole) {
        int spare = room - kept_bytes(layout, memory) + memory->weights.stage_bytes +
                    (parks ? freed - panel_bytes : 0);
        room -= keep_weights(variant, source, &layout->taps, device, aw_min(spare, room), memory);
    }
    if (parks) {
        memory->parked.stage_bytes = panel_bytes;
        memory->parked.stages =
            parked_panels(variant, layout, memory, one_tile ? usable : room + freed);
    }
    int parked_bytes = memory->parked.stages * memory->parked.stage_bytes;
    if (parks && !parked_bytes)
        return 0;
    if (parks) {
        memory->buffer_bytes = bias_bytes;
        room += freed - (one_tile ? 0 : parked_bytes);
    }
    lengthen_rings(layout, room, memory);

    int offset = 0;
    place_ring(&memory->inputs, &offset);
    place_ring(&memory->weights, &offset);
    if (!one_tile) /* else it is parked over the others */
        place_ring(&memory->parked, &offset);
    place_ring(&memory->landing, &offset); /* last: only its stages are no whole swizzle periods */
    offset = (int)aw_max(offset, parked_bytes);
    for (int i = 0; i < AW_COUNT(rings); i++)
        rings[i]->barrier_offset = offset + i * AW_RING_BARRIER_BYTES;
    memory->spare_offset = offset + AW_COUNT(rings) * AW_RING_BARRIER_BYTES;
    memory->store_offset = memory->spare_offset + SPARE_BYTES;
    int64_t bytes = aw_max(memory->store_offset + AW_CONSUMING_WAVES * memory->buffer_bytes,
                           end_of_reads(variant, patch, &memory->inputs));
    return bytes <= device->shared_bytes ? (int)bytes : 0;
}

int aw_gather_store(const aw_gather_source *source, const aw_gather_layout *layout,
                    int64_t splits) {
    const aw_conv_spec *conv = &source->conv;
    bool channel_chunks = aw_epilogue_has_channel_chunks(conv, source->gather.out_channels);
    bool pixel_chunks =
        stores_along_rows(source) && layout->patch.vector == 8 &&
        (!aw_conv_has(&conv->residual) || conv->residual.alignment >= AW_VECTOR_BYTES);
    channel_chunks = channel_chunks && source->cells == 1;
    if (splits == 1 && !aw_rounds_at_once(conv))
        return channel_chunks || pixel_chunks ? AW_FINISH_CHUNKS : AW_FINISH_ELEMENTS;
    if (splits > 1 || conv->tf32)
        return AW_STORE_FLOATS;
    if (channel_chunks && layout->request.staging != AW_STAGE_TURNED_BOXES) /* short of registers */
        return AW_STORE_CHANNEL_CHUNKS;
    if (layout->request.staging == AW_STAGE_CHANNEL_BOXES && source->gather.output->channel == 1 &&
        source->cells == 1 && source->gather.out_channels > FEW_CHANNELS)
        return AW_STORE_CHANNELS;
    return stores_along_rows(source) ? AW_STORE_PIXELS : AW_STORE_ELEMENTS;
}
