#include "ops/conv/hopper/layout.h"
#include "ops/conv/hopper/cost.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/pipeline.h"

#include <math.h>

enum { LEAST_LANDING_STAGES = 3, SPARE_BYTES = 128 };
enum { LEAST_WEIGHT_BYTES = 48 << 10, LARGEST_BUNDLE_BYTES = 20 << 10 };
enum {
    FIXED_BYTES =
        AW_CONSUMING_WAVES * AW_STORE_BUFFER_BYTES + 4 * AW_RING_BARRIER_BYTES + SPARE_BYTES
};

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

static bool rounds_at_once(const aw_conv_spec *conv) {
    return conv->alpha == 1 && conv->beta == 0 && !aw_conv_has(&conv->residual) &&
           (conv->activation == AW_IDENTITY || conv->activation == AW_RELU);
}

/* With s the stride, x[s * o + p] sums dy[o + t] * w[p + pad_low - s * t] over the t that any p
 * meets. That is a data gradient of stride 1 with a channel for each p, some of whose weights are
 * zero. */
static bool unfold(aw_gather_source *source) {
    aw_conv_spec *conv = &source->conv;
    if (conv->pass != AW_CONV_GRAD_INPUT || conv->groups > 1 || !rounds_at_once(conv))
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
                                 .weight_copy = weight_copy_of(given),
                                 .raw_weights = {in_place && forward, in_place && !forward}};
    aw_drop_unread(&source->conv);
    if ((unfolded_axes && !unfold(source)) || (copy != AW_NO_COPY && !copy_input(source)))
        return false;
    aw_merge_batch(&source->conv);
    source->gather = aw_gather_of(&source->conv);
    return true;
}

bool aw_variant_reads(const aw_gather_variant *variant, const aw_gather_source *source) {
    const aw_conv_spec *conv = &source->conv;
    const aw_gather *gather = &source->gather;
    int64_t slot_channels = variant->slot_bytes / (int64_t)aw_dtype_size(conv->dtype);
    /* A partial chunk must be filled with zeros, not with the next group's channels. */
    if ((conv->groups > 1 && gather->in_channels % slot_channels) ||
        (variant->weights_transposed && !source->raw_weights[1]))
        return false;
    if (variant->staging == AW_STAGE_CHANNEL_BOXES)
        return aw_has_channel_boxes(gather->input, conv->batch, gather->in_size);
    int64_t step = aw_gather_phase(conv, 2, 0).in_step;
    return aw_has_pixel_boxes(gather->input, conv->batch, gather->in_size) &&
           !(step & (step - 1)) &&
           aw_is_pointwise(conv) == (variant->staging == AW_STAGE_PIXEL_BOXES);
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
    layout->request = (aw_patch_request){
        .taps = &layout->taps,
        .batch = conv->batch,
        .blocks = 2 * variant->blocks,
        .slot_bytes = variant->slot_bytes,
        .staging = variant->staging,
        .vector = pixel_vector(source),
        .most_bytes = (int)(device->shared_bytes - FIXED_BYTES - LEAST_WEIGHT_BYTES - landing) / 2,
    };
    for (int shared_axes = 2; shared_axes >= 0; shared_axes--)
        if (aw_taps_count(conv, shared_axes, &layout->taps) &&
            aw_patch_choose(&layout->request, &layout->patch))
            return true;
    return false;
}

static double tap_cycles(const aw_gather_variant *variant) {
    return variant->blocks * variant->slot_bytes / 16.0 * aw_wgmma_cycles(variant->columns);
}

/* Enough taps that waiting for the next stage costs little beside their products, in even shares.
 */
static int bundle_of(const aw_gather_variant *variant, const aw_taps *taps) {
    const double long_enough_cycles = 1500;
    int64_t most = aw_min((int64_t)ceil(long_enough_cycles / tap_cycles(variant)),
                          LARGEST_BUNDLE_BYTES / (variant->columns * variant->slot_bytes));
    return (int)aw_ceil_div(taps->most, aw_ceil_div(taps->most, aw_max(most, 1)));
}

static void place_ring(aw_ring_args *ring, int *offset) {
    ring->offset = *offset;
    *offset += ring->stages * ring->stage_bytes;
}

static double count_tiles(const aw_gather_variant *variant, const aw_gather_source *source,
                          const aw_gather_layout *layout, int64_t splits) {
    return (double)layout->patch.tiles *
           (double)(source->conv.groups * splits * layout->taps.phases) *
           (double)aw_ceil_div(source->gather.out_channels, variant->columns);
}

/* Parking pays where a block has several tiles, and each patch feeds enough taps that the ring of
 * inputs can be short. */
static bool parks(const aw_gather_variant *variant, const aw_gather_source *source,
                  const aw_gather_layout *layout, const aw_device_info *device, int64_t splits) {
    int64_t parked =
        (int64_t)variant->blocks * 2 * AW_BLOCK_ROWS * AW_PARKED_PITCH(variant->columns);
    int64_t rings =
        (layout->taps.taps >= 3 * layout->taps.slabs ? 2 : 3) * layout->patch.bytes +
        (int64_t)3 * bundle_of(variant, &layout->taps) * variant->columns * variant->slot_bytes;
    return variant->staging == AW_STAGE_CHANNEL_BOXES && variant->columns >= 96 &&
           aw_gather_store(source, layout, splits) == AW_STORE_CHANNEL_CHUNKS &&
           count_tiles(variant, source, layout, splits) > device->processors &&
           layout->taps.taps >= 2 * layout->taps.slabs && layout->taps.axis[2].step == 1 &&
           parked + rings + 12 * 1024 <= device->shared_bytes;
}

int aw_gather_divide_memory(const aw_gather_variant *variant, const aw_gather_source *source,
                            const aw_gather_layout *layout, const aw_device_info *device,
                            int64_t splits, aw_gather_memory *memory) {
    const aw_patch *patch = &layout->patch;
    bool turns = variant->staging == AW_STAGE_TURNED_BOXES;
    int bundle = bundle_of(variant, &layout->taps);
    int64_t bundles = aw_ceil_div(layout->taps.taps, aw_max(layout->taps.slabs, 1) * bundle);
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
    if (parks(variant, source, layout, device, splits)) {
        memory->parked = (aw_ring_args){.stage_bytes = variant->blocks * AW_BLOCK_ROWS *
                                                       AW_PARKED_PITCH(variant->columns),
                                        .stages = 2};
        memory->buffer_bytes = variant->columns * (int)sizeof(float); /* for the bias alone */
    }
    int fixed_bytes =
        FIXED_BYTES + AW_CONSUMING_WAVES * (memory->buffer_bytes - AW_STORE_BUFFER_BYTES);
    /* Lengthen whichever ring looks the fewest bundles ahead. */
    aw_ring_args *fetched = turns ? &memory->landing : &memory->inputs, *weights = &memory->weights;
    int room = (int)device->shared_bytes - fixed_bytes - 2 * memory->parked.stage_bytes -
               2 * (memory->inputs.stage_bytes + weights->stage_bytes) -
               memory->landing.stages * memory->landing.stage_bytes;
    if (room < 0)
        return 0;
    for (;;) {
        bool input_fits = fetched->stages < AW_MAX_STAGES && fetched->stage_bytes <= room;
        bool weights_fit = weights->stages < AW_MAX_STAGES && weights->stage_bytes <= room;
        if (!input_fits && !weights_fit)
            break;
        double ahead = (double)bundles * (turns ? 0.5 + fetched->stages / (double)patch->boxes / 2
                                                : fetched->stages - 1);
        bool input_first = ahead < weights->stages || (turns && weights->stages >= 4);
        aw_ring_args *ring = input_fits && (input_first || !weights_fit) ? fetched : weights;
        ring->stages++;
        room -= ring->stage_bytes;
    }

    int offset = 0;
    aw_ring_args *rings[] = {&memory->inputs, weights, &memory->landing, &memory->parked};
    for (int i = 0; i < AW_COUNT(rings); i++)
        place_ring(rings[i], &offset);
    for (int i = 0; i < AW_COUNT(rings); i++)
        rings[i]->barrier_offset = offset + i * AW_RING_BARRIER_BYTES;
    memory->spare_offset = offset + AW_COUNT(rings) * AW_RING_BARRIER_BYTES;
    memory->store_offset = memory->spare_offset + SPARE_BYTES;
    return offset + fixed_bytes;
}

int aw_gather_store(const aw_gather_source *source, const aw_gather_layout *layout,
                    int64_t splits) {
    const aw_conv_spec *conv = &source->conv;
    bool channel_chunks = aw_epilogue_has_channel_chunks(conv, source->gather.out_channels);
    bool pixel_chunks =
        stores_along_rows(source) && layout->patch.vector == 8 &&
        (!aw_conv_has(&conv->residual) || conv->residual.alignment >= AW_VECTOR_BYTES);
    channel_chunks = channel_chunks && source->cells == 1;
    if (splits > 1 || conv->tf32 || !rounds_at_once(conv))
        return splits > 1 || channel_chunks || pixel_chunks ? AW_FINISH_CHUNKS : AW_FINISH_ELEMENTS;
    if (channel_chunks && layout->request.staging != AW_STAGE_TURNED_BOXES) /* short of registers */
        return AW_STORE_CHANNEL_CHUNKS;
    return stores_along_rows(source) ? AW_STORE_PIXELS : AW_STORE_ELEMENTS;
}

/* For each sum that a thread holds. */
static double store_cycles(const aw_gather_source *source, const aw_gather_layout *layout,
                           int64_t splits) {
    const aw_patch *patch = &layout->patch;
    switch (aw_gather_store(source, layout, splits)) {
    case AW_STORE_CHANNEL_CHUNKS:
        return 12;
    case AW_STORE_PIXELS:
        return patch->vector == 8 ? 11 : patch->vector == 2 ? 30 : 50;
    case AW_STORE_ELEMENTS:
        if (source->cell_offsets[1] != 1)
            return 190;
        /* Tiles of different phases that share a sector cost the most. */
        return patch->vector == 8 ? 30 : layout->taps.phases > 1 ? 80 : 45;
    case AW_FINISH_CHUNKS:
        return 26;
    default:
        return 200;
    }
}

static double tile_cycles(const aw_gather_variant *variant, const aw_gather_source *source,
                          const aw_gather_layout *layout, const aw_device_info *device,
                          int64_t splits, double tiles) {
    const double start_cycles = 640, block_cycles = 1000, between_taps_cycles = 20,
                 turn_box_cycles = 620, turn_bytes_per_cycle = 55, box_cycles = 79,
                 between_slabs_cycles = 89;
    const aw_patch *patch = &layout->patch;
    const aw_gather *gather = &source->gather;
    int64_t bytes = gather->in_channels * (int64_t)aw_dtype_size(source->conv.dtype);
    double chunks = (double)aw_ceil_div(aw_ceil_div(bytes, variant->slot_bytes), splits);
    double taps = chunks * layout->taps.taps / layout->taps.phases;
    double slabs = chunks * layout->taps.slabs / layout->taps.phases;
    double columns =
        (double)gather->out_channels / (double)aw_ceil_div(gather->out_channels, variant->columns);

    double multiply =
        taps * (tap_cycles(variant) + between_taps_cycles) + slabs * between_slabs_cycles;
    double store =
        start_cycles +
        variant->blocks * (block_cycles + columns / 2 * store_cycles(source, layout, splits));
    double fetch = aw_fetch_cycles(
        taps * columns * variant->slot_bytes + slabs * patch->fetched_bytes, tiles, device);
    bool turns = variant->staging == AW_STAGE_TURNED_BOXES;
    fetch =
        aw_overlapped(fetch, slabs * (double)patch->boxes * (turns ? turn_box_cycles : box_cycles));
    if (turns)
        multiply += slabs * patch->fetched_bytes / turn_bytes_per_cycle;
    if (parks(variant, source, layout, device, splits))
        return aw_overlapped(aw_overlapped(multiply + 0.5 * store, 1.1 * store), fetch);
    return aw_overlapped(multiply + store, fetch);
}

double aw_gather_microseconds(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_device_info *device,
                              int64_t splits) {
    const double first_bytes_per_cycle = 50, overlapped_copy_microseconds = 0.54;
    const aw_conv_spec *conv = &source->conv;
    double tiles = count_tiles(variant, source, layout, splits);
    if (tiles >= 0x1p30)
        return INFINITY;
    double cycles = ceil(tiles / device->processors) *
                        tile_cycles(variant, source, layout, device, splits, tiles) +
                    layout->patch.fetched_bytes / first_bytes_per_cycle;
    double total = aw_kernel_microseconds(conv, cycles, device);
    bool copies_input = source->copy != AW_NO_COPY;
    if (copies_input)
        total += aw_relayout_microseconds(&source->input_copy, device);
    if (!source->raw_weights[variant->weights_transposed])
        total += aw_relayout_microseconds(&source->weight_copy, device) -
                 copies_input * overlapped_copy_microseconds;
    return splits > 1 ? total + 1.2 * aw_partials_microseconds(conv, device, splits) : total;
}
