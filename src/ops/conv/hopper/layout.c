#include "ops/conv/hopper/layout.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/family.h"

#include <math.h>

enum { MOST_INPUT_STAGES = 8, LEAST_WEIGHT_BYTES = 48 << 10 };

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

bool aw_gather_source_of(const aw_conv_spec *given, aw_input_copy copy, aw_gather_source *source) {
    bool forward = given->pass == AW_CONV_FORWARD, fold = copy == AW_FOLDED_COPY;
    if ((fold && !(forward && aw_can_fold(given))) ||
        (!aw_conv_pads_with_zeros(given) && !(forward && copy == AW_PLAIN_COPY)))
        return false;
    aw_conv_spec *conv = &source->conv;
    *conv = *given;
    source->copy = copy;
    source->weight_copy = weight_copy_of(conv);
    bool in_place = !fold && weights_have_boxes(conv);
    source->raw_weights[0] = in_place && forward;
    source->raw_weights[1] = in_place && !forward;
    if (copy != AW_NO_COPY) {
        aw_gather gather = aw_gather_of(conv);
        if (!fold && aw_conv_pads_with_zeros(conv) &&
            aw_has_channel_boxes(gather.input, conv->batch, gather.in_size))
            return false;
        source->input_copy =
            forward ? aw_relayout_padded(conv, fold)
                    : aw_relayout_of(&conv->y, conv->batch, conv->groups * conv->out_channels,
                                     gather.in_size);
        *(forward ? &conv->x : &conv->y) = aw_relayout_view(&source->input_copy);
    }
    for (int i = 1; fold && i < 3; i++) {
        source->weight_copy.space[i].fold = given->axis[i].stride;
        source->weight_copy.space[i].copy_size = conv->axis[i].filter;
    }
    aw_merge_batch(conv);
    return true;
}

bool aw_variant_reads(const aw_gather_variant *variant, const aw_gather_source *source) {
    const aw_conv_spec *conv = &source->conv;
    aw_gather gather = aw_gather_of(conv);
    int64_t slot_channels = variant->slot_bytes / (int64_t)aw_dtype_size(conv->dtype);
    /* A partial chunk must be filled with zeros, not with the next group's channels. */
    if ((conv->groups > 1 && gather.in_channels % slot_channels) ||
        (variant->weights_transposed && !source->raw_weights[1]))
        return false;
    bool channel_boxes = aw_has_channel_boxes(gather.input, conv->batch, gather.in_size);
    if (variant->staging == AW_STAGE_PIXEL_BOXES)
        return aw_is_pointwise(conv) &&
               aw_has_pixel_boxes(gather.input, conv->batch, gather.in_size);
    return channel_boxes == (variant->staging == AW_STAGE_CHANNEL_BOXES);
}

/* The pixels in a chunk of the output, or 0 where it cannot be stored in such chunks. */
static int output_pixel_chunks(const aw_conv_spec *conv) {
    aw_gather gather = aw_gather_of(conv);
    int pixels = AW_VECTOR_BYTES / (int)aw_dtype_size(conv->dtype);
    bool whole = gather.phases[2] == 1 &&
                 aw_pixel_vector(gather.output, gather.out_size[2]) == pixels &&
                 (!aw_conv_has(&conv->residual) || conv->residual.alignment >= AW_VECTOR_BYTES);
    return whole ? pixels : 0;
}

bool aw_gather_layout_of(const aw_gather_variant *variant, const aw_gather_source *source,
                         const aw_device_info *device, aw_gather_layout *layout) {
    const aw_conv_spec *conv = &source->conv;
    aw_gather gather = aw_gather_of(conv);
    bool threads = variant->staging == AW_STAGE_THREADS;
    layout->request = (aw_patch_request){
        .taps = &layout->taps,
        .batch = conv->batch,
        .blocks = 2 * variant->blocks,
        .slot_bytes = variant->slot_bytes,
        .staging = variant->staging,
        .vector = threads ? aw_pixel_vector(gather.input, gather.in_size[2]) : 1,
        .pixel_chunks = output_pixel_chunks(conv),
        .most_bytes = (int)(device->shared_bytes - AW_GATHER_FIXED_BYTES - LEAST_WEIGHT_BYTES) / 2,
    };
    for (int shared_axes = 2; shared_axes >= 0; shared_axes--)
        if (aw_taps_count(conv, shared_axes, &layout->taps) &&
            aw_patch_choose(&layout->request, &layout->patch))
            return true;
    return false;
}

bool aw_gather_rings(const aw_gather_variant *variant, const aw_gather_layout *layout,
                     const aw_device_info *device, aw_ring_args *inputs, aw_ring_args *weights) {
    int room = (int)device->shared_bytes - AW_GATHER_FIXED_BYTES;
    int taps_per_slab = layout->taps.taps / (int)aw_max(layout->taps.slabs, 1);
    *inputs = (aw_ring_args){.stage_bytes = (int)layout->patch.bytes};
    *weights =
        (aw_ring_args){.stage_bytes = (int)aw_round_up(
                           (int64_t)variant->columns * variant->slot_bytes, AW_STAGE_ALIGNMENT)};
    /* Make the shorter of the two look-aheads, counted in taps, as long as it can be. */
    int64_t best = 0;
    for (int stages = 2; stages <= MOST_INPUT_STAGES; stages++) {
        int64_t rest =
            aw_min((room - stages * inputs->stage_bytes) / weights->stage_bytes, AW_MAX_STAGES);
        int64_t ahead = aw_min((stages - 1) * aw_max(taps_per_slab, 1), rest - 1);
        if (ahead > 0 && ahead >= best) {
            best = ahead;
            inputs->stages = stages;
            weights->stages = (int)rest;
        }
    }
    weights->offset = inputs->stages * inputs->stage_bytes;
    inputs->barrier_offset = weights->offset + weights->stages * weights->stage_bytes;
    weights->barrier_offset = inputs->barrier_offset + AW_RING_BARRIER_BYTES;
    return best > 0;
}

int aw_gather_store(const aw_conv_spec *conv, const aw_patch *patch, int64_t splits) {
    bool channel_chunks = aw_epilogue_has_channel_chunks(conv, aw_gather_of(conv).out_channels);
    bool rounds_at_once = conv->alpha == 1 && conv->beta == 0 && !aw_conv_has(&conv->residual) &&
                          (conv->activation == AW_IDENTITY || conv->activation == AW_RELU);
    if (splits > 1)
        return AW_FINISH_CHUNKS;
    if (!channel_chunks && !patch->whole_chunks)
        return rounds_at_once ? AW_STORE_ELEMENTS : AW_FINISH_ELEMENTS;
    if (!rounds_at_once || conv->tf32)
        return AW_FINISH_CHUNKS;
    return channel_chunks ? AW_STORE_CHANNEL_CHUNKS : AW_STORE_PIXEL_CHUNKS;
}

/* The cycles that threads take over one patch: each round of loads waits for the L2 cache. */
static double thread_staging_cycles(const aw_gather_variant *variant,
                                    const aw_gather_layout *layout) {
    const double round_cycles = 1500, threads = 224;
    int vector = layout->request.vector, chunks = variant->slot_bytes / AW_VECTOR_BYTES;
    double loads = (double)(layout->patch.rows * layout->patch.runs) *
                   (double)aw_ceil_div(chunks, aw_min(8 / vector, 4));
    return round_cycles * fmax(loads / threads, 1);
}

double aw_gather_microseconds(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_device_info *device,
                              int64_t splits) {
    static const double store_cycles_per_sum[] = {
        [AW_STORE_CHANNEL_CHUNKS] = 10, [AW_STORE_PIXEL_CHUNKS] = 14, [AW_STORE_ELEMENTS] = 40,
        [AW_FINISH_CHUNKS] = 28,        [AW_FINISH_ELEMENTS] = 130,
    };
    const double launch_microseconds = 5, tile_cycles = 500, least_tap_cycles = 200;
    const aw_conv_spec *conv = &source->conv;
    aw_gather gather = aw_gather_of(conv);
    int64_t element = (int64_t)aw_dtype_size(conv->dtype);
    double tiles =
        (double)layout->patch.tiles * (double)(conv->groups * splits) *
        (double)(aw_ceil_div(gather.out_channels, variant->columns) * layout->taps.phases);
    if (tiles >= 0x1p30)
        return INFINITY;
    double chunks =
        (double)aw_ceil_div(aw_ceil_div(gather.in_channels * element, variant->slot_bytes), splits);
    double taps = chunks * layout->taps.taps / layout->taps.phases;
    double slabs = chunks * layout->taps.slabs / layout->taps.phases;

    double multiply = taps * fmax(variant->blocks * variant->slot_bytes / 16.0 *
                                      aw_wgmma_cycles(variant->columns),
                                  least_tap_cycles);
    double store =
        tile_cycles + variant->blocks * variant->columns / 2.0 *
                          store_cycles_per_sum[aw_gather_store(conv, &layout->patch, splits)];
    double fetch =
        (taps * variant->columns * variant->slot_bytes + slabs * layout->patch.fetched_bytes) /
        fmin(AW_L2_BYTES_PER_PROCESSOR, AW_L2_BYTES / fmin(tiles, device->processors));
    if (variant->staging == AW_STAGE_THREADS)
        fetch = fmax(fetch, slabs * thread_staging_cycles(variant, layout));
    double rounds = ceil(tiles / device->processors);
    double compute = (rounds * (fmax(multiply + store, fetch) + 0.1 * fmin(multiply, fetch))) /
                     AW_HOPPER_CYCLES_PER_MICROSECOND;

    double weights = (double)(conv->groups * conv->in_channels * conv->out_channels *
                              aw_conv_taps(conv) * element);
    double memory = (aw_image_bytes(conv) + weights) / (0.87 * aw_bytes_per_microsecond(device));
    double total = launch_microseconds + fmax(compute, memory) + 0.1 * fmin(compute, memory);
    if (source->copy != AW_NO_COPY)
        total += aw_relayout_microseconds(&source->input_copy, device);
    if (!source->raw_weights[variant->weights_transposed])
        total += aw_relayout_microseconds(&source->weight_copy, device);
    return splits > 1 ? total + aw_partials_microseconds(conv, device, splits) : total;
}
