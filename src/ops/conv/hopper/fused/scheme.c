#include "ops/conv/hopper/fused/scheme.h"

#include "base/arithmetic.h"
#include "ops/conv/fusion/fusion.h"
#include "ops/conv/fusion/upsample.h"
#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/fused/fused_args.h"
#include "ops/conv/hopper/pipeline.h"

#include <math.h>
#include <string.h>

enum { SLOT_CHANNELS = 64, FEWEST_COLUMNS = 96, MOST_SAMPLES = 256, RINGS = 4 };
enum { INPUT_STAGES = 2, LEAST_WEIGHT_STAGES = 3 };

static aw_status check_window(const aw_conv_spec *core, const aw_gather *gather) {
    if (core->groups > 1 || gather->in_channels % SLOT_CHANNELS ||
        gather->out_channels < FEWEST_COLUMNS)
        return AW_REFUSE("it takes one group, a multiple of %d channels in and at least %d out",
                         SLOT_CHANNELS, FEWEST_COLUMNS);
    if (gather->in_channels * aw_conv_taps(core) / 16 > AW_LONGEST_SUM)
        return AW_REFUSE("its sums would be so long that they drift");
    bool steps = core->pass == AW_CONV_FORWARD && (core->axis[1].stride | core->axis[2].stride) > 1;
    if (steps || gather->in_size[0] > 1 || gather->out_size[0] > 1 || core->axis[0].filter > 1 ||
        core->axis[0].pad_low || aw_is_pointwise(core))
        return AW_REFUSE("it takes filters above 1x1 in two dimensions, with stride 1");
    return AW_OK;
}

static aw_status check_ends(const aw_fused_scheme *plan, const aw_gather *gather) {
    const aw_conv_spec *core = &plan->core;
    aw_strides output = aw_strides_of(gather->output), residual = aw_strides_of(&core->residual);
    if (!aw_has_channel_boxes(gather->input, core->batch, gather->in_size) ||
        !aw_epilogue_has_channel_chunks(core, gather->out_channels) ||
        (aw_conv_has(&core->residual) && memcmp(&output, &residual, sizeof output) != 0))
        return AW_REFUSE("it takes channels-last tensors in aligned runs of 16 bytes, and a "
                         "residual with y's strides");
    if (core->alpha != 1 || core->beta != 0 || core->activation > AW_RELU)
        return AW_REFUSE("its epilogue has a bias, a residual and ReLU");
    if (plan->groups && gather->out_channels / plan->groups % AW_QUAD)
        return AW_REFUSE("it measures groups of a multiple of %d channels", AW_QUAD);
    return AW_OK;
}

aw_status aw_fused_scheme_begin(aw_fused_scheme *plan, const aw_conv_spec *conv,
                                const aw_device_info *device) {
    if (!aw_conv_is_fused(conv))
        return AW_REFUSE("it takes a norm, an input activation, upsampling or statistics");
    if (conv->dtype == AW_F32 || conv->batch > MOST_SAMPLES)
        return AW_REFUSE("it takes up to %d samples of f16 or bf16", MOST_SAMPLES);
    if (!aw_conv_pads_with_zeros(conv) || (conv->given.upsample && !aw_upsample_folds(conv)))
        return AW_REFUSE("it takes zero padding, and upsampling that can be folded");
    const aw_tensor_desc *statistics = aw_fusion_tensor(conv, AW_CONV_Y_STATISTICS);
    plan->whole = conv;
    plan->prepares = conv->given.norm_groups || conv->given.input_activation;
    plan->groups = statistics ? statistics->shape[2] : 0;
    AW_TRY(aw_fusion_core(conv, aw_fusion_tensor(conv, AW_CONV_X), &plan->core));
    AW_TRY(aw_hopper_accepts(&plan->core, device));
    aw_gather gather = aw_gather_of(&plan->core);
    AW_TRY(check_window(&plan->core, &gather));
    AW_TRY(check_ends(plan, &gather));
    aw_conv_spec sample = plan->core;
    sample.batch = 1;
    if (!aw_gather_source_of(&sample, AW_NO_COPY, 0, &plan->source))
        return AW_REFUSE("bulk copies cannot read x");
    return AW_OK;
}

/* The weights get whatever room is left. */
static void divide_memory(aw_fused_scheme *plan, int room) {
    aw_gather_memory *memory = &plan->memory;
    memory->inputs.stage_bytes = (int)plan->layout.patch.bytes;
    room -= INPUT_STAGES * memory->inputs.stage_bytes;
    memory->weights.stages = (int)aw_min(room / memory->weights.stage_bytes, AW_MAX_STAGES);
    aw_ring_args *rings[RINGS] = {&memory->inputs, &memory->weights, &memory->parked,
                                  &memory->landing};
    int offset = 0;
    for (int i = 0; i < RINGS; i++) {
        rings[i]->offset = offset;
        offset += rings[i]->stages * rings[i]->stage_bytes;
    }
    for (int i = 0; i < RINGS; i++, offset += AW_RING_BARRIER_BYTES)
        rings[i]->barrier_offset = offset;
    plan->shared_bytes = offset;
}

bool aw_fused_scheme_fit(aw_fused_scheme *plan, const aw_gather_variant *variant,
                         const aw_device_info *device) {
    aw_gather_layout *layout = &plan->layout;
    int tap_bytes = variant->columns * variant->slot_bytes;
    int parked_bytes = variant->blocks * AW_BLOCK_ROWS * AW_DRAINED_PITCH(variant->columns);
    int room = (int)device->shared_bytes - 2 * parked_bytes - RINGS * AW_RING_BARRIER_BYTES;
    plan->variant = *variant;
    plan->memory = (aw_gather_memory){.inputs = {.stages = INPUT_STAGES},
                                      .landing = {.stages = INPUT_STAGES},
                                      .weights = {.stage_bytes = tap_bytes},
                                      .parked = {.stage_bytes = parked_bytes, .stages = 2},
                                      .bundle = 1};
    layout->request =
        (aw_patch_request){.taps = &layout->taps,
                           .batch = 1,
                           .blocks = 2 * variant->blocks,
                           .slot_bytes = variant->slot_bytes,
                           .staging = variant->staging,
                           .most_bytes = (room - LEAST_WEIGHT_STAGES * tap_bytes) / INPUT_STAGES};
    plan->column_tiles = aw_ceil_div(plan->source.gather.out_channels, variant->columns);
    if (!aw_variant_reads(variant, &plan->source) || plan->column_tiles > device->processors ||
        !aw_taps_count(&plan->source.conv, 2, &layout->taps) ||
        !aw_patch_choose(&layout->request, &layout->patch))
        return false;
    divide_memory(plan, room);
    plan->tiles = layout->patch.tiles * layout->taps.phases * plan->column_tiles;
    plan->blocks =
        aw_min(plan->tiles, device->processors / plan->column_tiles * plan->column_tiles);
    return plan->tiles < 1 << 30;
}

/* A patch's products overlap the landing and the preparation of the next, and a tile's overlap the
 * draining of the one before. */
double aw_fused_scheme_microseconds(const aw_fused_scheme *plan, const aw_device_info *device) {
    const double between_taps_cycles = 20, parking_cycles = 800, landing_cycles = 2000;
    const double preparing_cycles_per_slot = 15, hindering_cycles_per_slot = 3;
    const double draining_cycles = 7000, merge_microseconds = 3;
    const aw_gather_layout *layout = &plan->layout;
    const aw_taps *taps = &layout->taps;
    double patches = (double)(plan->source.gather.in_channels * taps->slabs) /
                     (double)(SLOT_CHANNELS * taps->phases);
    double each = (double)taps->taps / fmax(taps->slabs, 1);
    double prepared = plan->prepares ? (double)(layout->patch.rows * layout->patch.pitch) : 0;
    double supply = landing_cycles + preparing_cycles_per_slot * prepared;
    double fetch =
        aw_fetch_cycles(each * plan->memory.weights.stage_bytes + layout->patch.fetched_bytes,
                        (double)plan->blocks, device);
    double multiply = each * (aw_tap_cycles(&plan->variant) + between_taps_cycles) +
                      hindering_cycles_per_slot * prepared;
    double tile = patches * fmax(aw_overlapped(multiply, fetch), supply) + parking_cycles;
    double cycles = (double)aw_ceil_div(plan->tiles, plan->blocks) * fmax(tile, draining_cycles) +
                    supply + draining_cycles;
    double total =
        (double)plan->core.batch * aw_kernel_microseconds(&plan->source.conv, cycles, device) +
        merge_microseconds * ((plan->whole->given.norm_groups > 0) + (plan->groups > 0));
    if (!plan->source.raw_weights[plan->variant.weights_transposed])
        total += aw_relayout_microseconds(&plan->source.weight_copy, device);
    return plan->whole->given.upsample ? total + aw_upsample_microseconds(plan->whole, device)
                                       : total;
}
