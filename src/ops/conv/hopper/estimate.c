/* The cost model of gather.cu. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/layout.h"

#include <math.h>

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
    const double parking_share = 0.5, draining_share = 1.1; /* of a store */
    const aw_patch *patch = &layout->patch;
    const aw_gather *gather = &source->gather;
    int64_t bytes = gather->in_channels * (int64_t)aw_dtype_size(source->conv.dtype);
    double chunks = (double)aw_ceil_div(aw_ceil_div(bytes, variant->slot_bytes), splits);
    double taps = chunks * layout->taps.taps / layout->taps.phases;
    double slabs = chunks * layout->taps.slabs / layout->taps.phases;
    double columns =
        (double)gather->out_channels / (double)aw_ceil_div(gather->out_channels, variant->columns);

    double multiply =
        taps * (aw_tap_cycles(variant) + between_taps_cycles) + slabs * between_slabs_cycles;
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
    if (aw_gather_parks(variant, source, layout, device, splits))
        return aw_overlapped(
            aw_overlapped(multiply + parking_share * store, draining_share * store), fetch);
    return aw_overlapped(multiply + store, fetch);
}

double aw_gather_microseconds(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_device_info *device,
                              int64_t splits) {
    const double first_bytes_per_cycle = 50, overlapped_copy_microseconds = 0.54;
    const aw_conv_spec *conv = &source->conv;
    double tiles = aw_gather_tiles(variant, source, layout, splits);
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
    return splits > 1 ? total + aw_partials_microseconds(conv, device, splits) : total;
}
