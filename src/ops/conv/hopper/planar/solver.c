/* The solver over planar.cu: weight gradients of channels-first tensors, with no copy of either. */
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/hopper/cost.h"
#include "ops/conv/hopper/pipeline.h"
#include "ops/conv/hopper/planar/division.h"

#include <math.h>

/* The parameters that are compiled in. */
static const aw_config variants[] = {
    {{32, 3, 1}}, {{32, 3, 3}},  {{64, 2, 1}},  {{64, 3, 1}},  {{64, 2, 2}},
    {{64, 3, 2}}, {{128, 2, 1}}, {{128, 3, 1}}, {{256, 2, 1}},
};

static aw_conv_spec merged(const aw_conv_spec *given) {
    aw_conv_spec conv = *given;
    aw_drop_unread(&conv, false);
    aw_merge_pixels(&conv);
    return conv;
}

static double microseconds(const aw_conv_spec *conv, const int32_t *value,
                           const aw_planar_division *cut, const aw_device_info *device) {
    double blocks = (double)(cut->blocks * value[SPLITS]), bytes = (double)cut->stage_bytes;
    double products = value[WARPGROUPS] * value[BLOCKS];
    double step = products * aw_picked_cycles(value[COLUMNS], conv->dtype, conv->axis[2].stride);
    double multiply = (double)cut->steps * aw_overlapped(step, aw_hopper.planar_step) +
                      aw_hopper.planar_fill_share * bytes / aw_hopper.shared_rate +
                      aw_hopper.planar_stage;
    double rows = (double)(cut->dy_boxes * value[COLUMNS] + cut->box_rows * cut->channels);
    double fetched = bytes + aw_hopper.planar_row_bytes * rows;
    double fetch =
        aw_overlapped(aw_hopper.planar_fetch_factor * aw_fetch_cycles(fetched, blocks, device),
                      aw_hopper.planar_row * rows);
    double stages = fmin(floor((double)device->shared_bytes / bytes), AW_MAX_STAGES);
    fetch = aw_overlapped(fetch, aw_hopper.planar_latency / (stages - 1));
    double tiles = (double)aw_ceil_div(cut->tiles, value[SPLITS]);
    return aw_split_gradient_microseconds(
        conv, device,
        (aw_split_gradient){.blocks = blocks,
                            .splits = value[SPLITS],
                            .sums_apart = true,
                            .cycles =
                                tiles * aw_overlapped(multiply, fetch) + aw_hopper.planar_start,
                            .store_cycles = products * 64 * value[COLUMNS] * sizeof(float) /
                                            aw_hopper.planar_store_rate,
                            .fetched_bytes = tiles * fetched});
}

static void offer_splits(const aw_conv_spec *conv, aw_config config, const aw_device_info *device,
                         aw_offers *offers) {
    int64_t splits[AW_SPLIT_CHOICES];
    aw_planar_division cut;
    if (!aw_planar_divide(conv, config.value, device, &cut))
        return;
    /* A few of many channels would meet in the banks, and scatter their sums. */
    if (config.value[FILTER_ROWS] > 1 && cut.channels < aw_min(conv->in_channels, 8))
        return;
    int count = aw_split_choices(cut.blocks, cut.tiles, cut.steps, device, splits);
    for (int i = 0; i < count; i++) {
        config.value[SPLITS] = (int32_t)splits[i];
        aw_offer_in_order(offers,
                          (aw_offer){config, microseconds(conv, config.value, &cut, device)});
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *given = aw_conv_of(problem);
    if (given->pass != AW_CONV_GRAD_WEIGHT)
        return AW_REFUSE("it computes weight gradients");
    AW_TRY(aw_hopper_accepts(given, device));
    if (!aw_conv_pads_with_zeros(given))
        return AW_REFUSE("it needs zero padding");
    aw_conv_result result = aw_conv_result_of(given);
    if (aw_conv_result_elements(&result) > AW_PARTIALS_MAX_ELEMENTS / 4)
        return AW_REFUSE("the weights are too many for partial sums");
    aw_conv_spec conv = merged(given);
    AW_TRY(aw_planar_reads(&conv));
    int64_t height = conv.axis[1].filter;
    for (int i = 0; i < AW_COUNT(variants); i++) {
        aw_config config = variants[i];
        if (config.value[COLUMNS] > aw_max(2 * conv.out_channels, 32) ||
            config.value[COLUMNS] < aw_min(conv.out_channels, 64))
            continue;
        for (int64_t rows = 1; rows <= height; rows += aw_max(height - 1, 1)) {
            config.value[FILTER_ROWS] = (int32_t)rows;
            offer_splits(&conv, config, device, offers);
        }
    }
    return offers->count ? AW_OK : AW_REFUSE("the filter is too wide, or no band of rows fits");
}

static aw_kernel_spec kernel_of(const int32_t *value, aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/hopper/planar/planar.cu", "hopper_planar"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "COLUMNS", value[COLUMNS]);
    aw_kernel_define(&kernel, "WARPGROUPS", value[WARPGROUPS]);
    aw_kernel_define(&kernel, "BLOCKS", value[BLOCKS]);
    return kernel;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F32; dtype <= AW_BF16 && aw_is_hopper(device); dtype++)
        for (int i = 0; i <= AW_COUNT(variants); i++) {
            aw_kernel_spec kernel = i < AW_COUNT(variants) ? kernel_of(variants[i].value, dtype)
                                                           : aw_partials_kernel(dtype);
            AW_TRY(visit(context, &kernel));
        }
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *given = aw_conv_of(problem);
    const int32_t *value = config->value;
    aw_conv_spec conv = merged(given);
    aw_planar_division cut;
    if (!aw_planar_divide(&conv, value, device, &cut))
        return AW_REFUSE("the configuration does not fit this problem");
    aw_planar_args args = aw_planar_arguments(&conv, value, &cut, device);
    aw_step step = {
        .kernel = kernel_of(value, conv.dtype),
        .shape = {.grid = {(uint32_t)(cut.blocks * value[SPLITS]), 1, 1},
                  .threads = AW_PLANAR_THREADS(value[WARPGROUPS]),
                  .shared_bytes = (uint32_t)args.places_offset + AW_PLANAR_PLACES_BYTES,
                  .early_start = true},
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    aw_planar_bind_operands(&step, &args, &conv, value, &cut);
    return aw_partials_add_split(program, given, device, value[SPLITS], &step, &args.partials,
                                 &args.partials_pitch);
}

const aw_solver aw_conv_hopper_planar_solver = {
    .name = "hopper_planar",
    .revision = 1,
    .gpu = true,
    .parameters = {"columns", "warpgroups", "blocks", "filter_rows", "splits"},
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
