/* The cost model of gather.cu. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/park.h"
#include "tile/family.h"

#include <math.h>

/* One configuration, and its average tile. */
typedef struct workload {
    const aw_gather_variant *variant;
    const aw_gather_source *source;
    const aw_gather_layout *layout;
    const aw_gather_memory *memory;
    int64_t splits;
    bool turns;
    double tiles, taps, slabs, columns;
} workload;

/* What a tile's store takes from the consuming waves, and from the bulk copies. */
typedef struct store_cost {
    double consumers, copies;
} store_cost;

static double float_store_cycles(const workload *w) {
    const aw_gather *gather = &w->source->gather;
    if (w->splits > 1 || gather->output->channel == 1 || w->source->cell_offsets[1] == 1)
        return aw_hopper.floats_in_pairs;
    if (gather->phases[2] > 1)
        return aw_hopper.floats_by_stride * sqrt((double)gather->phases[2]);
    return w->layout->patch.vector == 8 ? aw_hopper.floats_in_sectors : aw_hopper.floats_singly;
}

/* For each sum that a thread holds. */
static double direct_store_cycles(const workload *w) {
    int vector = w->layout->patch.vector;
    switch (aw_gather_store(w->source, w->layout, w->splits)) {
    case AW_STORE_CHANNEL_CHUNKS:
        return aw_hopper.stored_in_chunks;
    case AW_STORE_CHANNELS:
        return w->source->gather.output->space[2] % 2 ? aw_hopper.stored_singly
                                                      : aw_hopper.stored_in_pairs;
    case AW_STORE_PIXELS:
        return vector == 8   ? aw_hopper.stored_in_runs
               : vector == 2 ? aw_hopper.stored_in_pairs
                             : aw_hopper.stored_singly;
    case AW_STORE_FLOATS:
        return float_store_cycles(w);
    case AW_FINISH_CHUNKS:
        return aw_hopper.finished_in_chunks;
    case AW_FINISH_ELEMENTS:
        return aw_hopper.scattered;
    default:
        break;
    }
    int64_t phases = w->source->gather.phases[2];
    if (w->source->cell_offsets[1] != 1) /* each store fills less of a sector as the phases grow */
        return phases > 1 && w->source->gather.output->channel != 1
                   ? aw_hopper.scattered_by_stride * sqrt((double)phases)
                   : aw_hopper.scattered;
    return vector == 8                  ? aw_hopper.scattered_in_rows
           : w->layout->taps.phases > 1 ? aw_hopper.scattered_in_phases
                                        : aw_hopper.scattered_in_pairs;
}

static store_cost store_cycles(const workload *w) {
    double blocks = w->variant->blocks, sums = blocks * w->columns / 2;
    if (!w->layout->parks)
        return (store_cost){blocks * aw_hopper.stored_block + sums * direct_store_cycles(w)};
    aw_park_args park = aw_park_of(w->variant, w->source, w->layout);
    double panels = ceil(w->columns / AW_PANEL_COLUMNS(w->variant->columns));
    int64_t row_bytes = aw_max(park.pixel_bytes, park.column_bytes);
    double rows = park.panel_bytes / (double)row_bytes;
    double issue = panels * (park.boxes * aw_hopper.sent_box + rows * aw_hopper.sent_row);
    if (park.form == AW_PARK_RUNS)
        issue = w->columns * (aw_hopper.sent_run + blocks * aw_hopper.sent_run_block) /
                fmin(w->memory->parked.stages, 2);
    const aw_conv_view *output = w->source->gather.output;
    int64_t pitch_bytes = 2 * aw_max(output->channel, output->space[2]);
    bool split_sectors = park.form == AW_PARK_RUNS ||
                         (park.form != AW_PARK_PLANES && (row_bytes | pitch_bytes) % 32);
    double rate = split_sectors ? aw_hopper.split_send_rate : aw_hopper.send_rate;
    double copies = aw_overlapped(issue, sums * 4 * AW_WARPGROUP / rate);
    if (w->memory->parked.stages == 1) /* no panel is parked while another is sent */
        copies *= aw_hopper.lone_stage_factor;
    double unparked = fmax(1 - w->memory->parked.stages / panels, 0);
    double for_a_sum = park.form == AW_PARK_RUNS     ? aw_hopper.parked_in_runs
                       : park.form == AW_PARK_PLANES ? aw_hopper.parked_in_planes
                       : w->source->cells > 1        ? aw_hopper.parked_in_cells
                                                     : aw_hopper.parked_in_matrices;
    return (store_cost){
        panels * aw_hopper.parked_panel + sums * for_a_sum +
            copies * unparked *
                (w->source->cells > 1 ? aw_hopper.unparked_cell_share : aw_hopper.unparked_share) +
            issue * w->turns * aw_hopper.own_send_share,
        copies};
}

/* The patches' and the weights' arrival also takes its share of shared memory. */
static double picking_cycles(const workload *w) {
    const aw_gather_variant *v = w->variant;
    double step = 2 * v->blocks *
                  aw_picked_cycles(v->columns, w->source->conv.dtype, w->layout->taps.axis[2].step);
    double bytes = w->slabs * w->layout->patch.fetched_bytes +
                   !w->memory->resident * w->taps * v->columns * v->slot_bytes;
    double filling =
        aw_hopper.picked_fill_share * bytes / aw_hopper.shared_rate * 128 / aw_max(v->columns, 128);
    return aw_hopper.tile + filling +
           w->taps * (aw_hopper.picked_tap +
                      v->slot_bytes / 32.0 * aw_overlapped(step, aw_hopper.picked_step));
}

static double multiply_cycles(const workload *w) {
    if (AW_PICKS(w->variant->staging))
        return picking_cycles(w);
    double products = aw_hopper.tile + w->taps * (aw_tap_cycles(w->variant) + aw_hopper.tap) +
                      w->slabs * aw_hopper.slab;
    if (!w->turns)
        return products;
    /* Turning takes its share of shared memory, which wide tiles can best afford. */
    double share =
        aw_hopper.turn_share + aw_hopper.narrow_turn_share * 64 / (64 + w->variant->columns);
    return products + w->slabs * (aw_hopper.turned_slab +
                                  share * w->layout->patch.fetched_bytes / aw_hopper.shared_rate);
}

/* For the bulk copies of one patch to be worked through. */
static double patch_cycles(const workload *w) {
    const aw_patch *patch = &w->layout->patch;
    double boxes = (double)patch->boxes, rows = boxes * (double)patch->box_rows;
    if (w->turns)
        return boxes * aw_hopper.turned_box +
               rows * w->variant->slot_bytes / 2 * aw_hopper.turned_row;
    if (w->variant->staging == AW_STAGE_PICKED_ROWS)
        return boxes * aw_hopper.box + rows * w->variant->slot_bytes /
                                           w->layout->request.element_bytes * aw_hopper.picked_row;
    if (w->variant->staging == AW_STAGE_PICKED_PLANES)
        return boxes * aw_hopper.box;
    if (w->variant->staging == AW_STAGE_PIXEL_WORDS)
        return boxes * aw_hopper.word_box;
    double skipped = rows * (double)(patch->box_width * (w->layout->taps.axis[2].step - 1));
    return skipped * aw_hopper.skipped_pixel +
           boxes *
               (w->variant->staging == AW_STAGE_PIXEL_BOXES ? aw_hopper.pixel_box : aw_hopper.box);
}

/* The share of each cache line that a box touches and does not use. */
static double unused_line_share(const workload *w) {
    const aw_conv_spec *conv = &w->source->conv;
    int64_t pitch_bytes = w->source->gather.input->space[2] * (int64_t)aw_dtype_size(conv->dtype);
    if (w->variant->staging == AW_STAGE_PICKED_ROWS)
        return aw_hopper.picked_row_bytes /
               (double)(w->layout->patch.box_width * w->layout->request.element_bytes);
    if (w->variant->staging != AW_STAGE_CHANNEL_BOXES || pitch_bytes <= w->variant->slot_bytes)
        return 0;
    return 1 - w->variant->slot_bytes / (pitch_bytes % w->variant->slot_bytes ? 256.0 : 128.0);
}

/* Loads are held up by their bytes, by their boxes, or by a short ring. */
static double fetch_cycles(const workload *w, const aw_device_info *device) {
    const aw_gather_memory *memory = w->memory;
    double streamed = memory->resident ? 0 : w->taps;
    double bytes = streamed * w->columns * w->variant->slot_bytes * aw_hopper.weight_share +
                   w->slabs * w->layout->patch.fetched_bytes *
                       (1 + aw_hopper.line_fetch_factor * unused_line_share(w));
    double waits = fmax(w->slabs / (memory->inputs.stages - 1),
                        streamed / memory->bundle / fmax(memory->weights.stages - 1, 1));
    return aw_overlapped(
        aw_overlapped(aw_fetch_cycles(bytes, w->tiles, device), w->slabs * patch_cycles(w)),
        waits * aw_hopper.latency);
}

static double kernel_cycles(const workload *w, const aw_device_info *device) {
    store_cost store = store_cycles(w);
    /* While the consumers store, loads go on only until the ring is full. */
    double stalled = store.consumers * fmax(1 - (w->memory->inputs.stages - 1) / w->slabs, 0);
    double tile = aw_overlapped(aw_overlapped(multiply_cycles(w) + store.consumers, store.copies),
                                fetch_cycles(w, device) + stalled * aw_hopper.stalled_share +
                                    store.copies * aw_hopper.queued_send_share);
    /* A last round that leaves processors idle runs a little faster. */
    double rounds = w->tiles / device->processors;
    rounds += (ceil(rounds) - rounds) * aw_hopper.last_round_share;
    return w->turns * aw_hopper.turned_start + w->layout->parks * aw_hopper.parked_start +
           w->layout->patch.fetched_bytes / aw_hopper.first_fetch_rate + rounds * tile +
           store.copies * aw_hopper.last_send_share;
}

static double copies_microseconds(const workload *w, const aw_device_info *device) {
    const aw_gather_source *source = w->source;
    double input =
        source->copy == AW_NO_COPY ? 0 : aw_relayout_microseconds(&source->input_copy, device);
    if (source->raw_weights[w->variant->weights_transposed])
        return input;
    return aw_two_copies(input, aw_relayout_microseconds(&source->weight_copy, device));
}

/* The next two give what reading the input takes from memory beyond its own size: further bytes,
 * and idle time as bytes. Further tiles of columns read it again, and not always from the cache.
 * Their loads also repeat each other, so that fewer different bytes are on their way. */
static double input_excess(const workload *w) {
    const aw_gather_memory *memory = w->memory;
    double column_tiles = (double)w->source->gather.out_channels / w->columns;
    double bytes = w->tiles * w->slabs * w->layout->patch.fetched_bytes / column_tiles;
    double ahead = w->turns ? memory->landing.stages * memory->landing.stage_bytes
                            : (memory->inputs.stages - 1) * w->layout->patch.fetched_bytes;
    return bytes * ((column_tiles - 1) * aw_hopper.reread_share +
                    unused_line_share(w) * aw_hopper.line_miss_share +
                    aw_hopper.bytes_ahead * fmin(column_tiles, 4) / ahead);
}

/* Here each tile of rows goes through all the pixels, of which the cache keeps only so many. */
static double swapped_input_excess(const workload *w, const aw_device_info *device) {
    const aw_ring_args *ring = &w->memory->weights;
    double bytes = (double)w->source->gather.out_channels * (double)aw_channel_bytes(w->source);
    double missed = fmin(bytes / (double)device->cache_bytes * aw_hopper.swapped_miss_share, 1);
    return bytes * ((double)(w->layout->patch.tiles - 1) * missed +
                    aw_hopper.swapped_bytes_ahead / (ring->stages * ring->stage_bytes));
}

/* A sector that two stores share may have to be read in between. */
static double output_excess(const workload *w) {
    const aw_gather *gather = &w->source->gather;
    const aw_conv_view *output = gather->output;
    int64_t element_bytes = w->layout->request.element_bytes;
    bool along_pixels = output->channel != 1;
    int64_t run = along_pixels
                      ? aw_min(w->layout->patch.width, AW_BLOCK_ROWS) * w->source->cell_sides[2]
                  : w->layout->parks ? AW_PANEL_COLUMNS(w->variant->columns)
                                     : 64;
    int64_t steps = along_pixels ? w->layout->patch.width | output->channel | output->space[1]
                                 : output->space[2];
    double pixels = (double)(w->source->conv.batch * gather->out_size[0] * gather->out_size[1] *
                             gather->out_size[2]);
    double elements = pixels * (double)(w->source->conv.groups * gather->out_channels);
    double split = w->layout->parks ? aw_hopper.parked_run_bytes : aw_hopper.stored_run_bytes;
    if (along_pixels)
        split = w->layout->parks ? aw_hopper.parked_row_bytes : aw_hopper.stored_row_bytes;
    return steps * element_bytes % 32 ? elements * split / (double)run : 0;
}

/* The first loads and the last stores overlap nothing. */
static double memory_bytes(const workload *w, const aw_device_info *device) {
    return aw_problem_bytes(&w->source->conv) *
               (1 + fmin(device->processors / w->tiles, 1) * aw_hopper.end_share) +
           (w->source->swapped ? swapped_input_excess(w, device) : input_excess(w)) +
           output_excess(w);
}

/* Memory idles for a part of one tile's time. Few stages also let each late load hold up the rest.
 */
static double kernel_microseconds(const workload *w, const aw_device_info *device) {
    double cycles = kernel_cycles(w, device);
    double tile = cycles / ceil(w->tiles / device->processors) / aw_hopper.cycles_per_microsecond;
    double bytes =
        memory_bytes(w, device) + tile * aw_hopper.idle_share * aw_bytes_per_microsecond(device);
    double slowing =
        1 + aw_hopper.short_ring_share / (w->memory->inputs.stages + w->memory->landing.stages);
    return aw_run_microseconds(cycles * slowing, bytes * slowing, device);
}

double aw_gather_microseconds(const aw_gather_variant *variant, const aw_gather_source *source,
                              const aw_gather_layout *layout, const aw_gather_memory *memory,
                              const aw_device_info *device, int64_t splits) {
    const aw_conv_spec *conv = &source->conv;
    int64_t columns = source->gather.out_channels;
    double chunks = (double)aw_ceil_div(aw_gather_chunks(variant, source), splits);
    workload w = {variant,
                  source,
                  layout,
                  memory,
                  splits,
                  .turns = variant->staging == AW_STAGE_TURNED_BOXES,
                  .tiles = aw_gather_tiles(variant, source, layout, splits),
                  .taps = chunks * layout->taps.taps / layout->taps.phases,
                  .slabs = chunks * layout->taps.slabs / layout->taps.phases,
                  .columns = (double)columns / (double)aw_ceil_div(columns, variant->columns)};
    if (w.tiles >= 0x1p30)
        return INFINITY;
    return kernel_microseconds(&w, device) + copies_microseconds(&w, device) +
           (splits > 1 ? aw_hopper.sum_factor * aw_partials_microseconds(conv, device, splits) : 0);
}
