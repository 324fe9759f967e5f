/* gpu_group_norm: measure.cu, merge.cu and apply.cu, for any layout and any size of group. */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/norm/merge.h"
#include "ops/norm/sweep.h"

enum { X = AW_GROUP_NORM_X, Y = AW_GROUP_NORM_Y, STATISTICS = AW_GROUP_NORM_STATISTICS };
enum { WIDTH, BLOCKS }; /* of a run; for each processor */

static aw_norm_sweep sweep_of(const aw_spec *spec, int width) {
    const aw_tensor_desc *tensors[AW_SWEEP_TENSORS] = {
        aw_spec_tensor(spec, X), aw_spec_has(spec, Y) ? aw_spec_tensor(spec, Y) : NULL};
    return aw_norm_sweep_of(aw_norm_shape_of(spec), tensors, width);
}

static int launches_of(const aw_spec *spec) {
    return spec->pass == AW_GROUP_NORM_FORWARD ? 3 : 2;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    static const int blocks[] = {6, 3, 12}; /* the first is preferred */
    const aw_spec *spec = aw_spec_of(problem);
    double bytes = aw_norm_traffic(spec) * (double)aw_dtype_size(aw_spec_tensor(spec, X)->dtype);
    for (int i = 0; i < AW_COUNT(blocks) && sweep_of(spec, AW_RUN).width > 1; i++)
        aw_offers_add(offers,
                      (aw_offer){{{[WIDTH] = AW_RUN, [BLOCKS] = blocks[i]}},
                                 aw_gpu_pass_microseconds(device, launches_of(spec), bytes)});
    aw_offers_add(offers,
                  (aw_offer){{{[WIDTH] = 1, [BLOCKS] = 12}},
                             aw_gpu_pass_microseconds(device, launches_of(spec), 3 * bytes)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_norm_sweep plan = sweep_of(spec, config->value[WIDTH]);
    aw_norm_sweep_args args =
        aw_norm_share_out(&plan, (int64_t)config->value[BLOCKS] * device->processors);
    args.activation = spec->desc.norm.activation;
    args.leaky_slope = (float)spec->desc.norm.leaky_slope;
    aw_sweep_places places = {aw_spec_place(spec, X), aw_spec_place(spec, Y)};
    aw_norm_merge merge = {.samples = args.samples,
                           .groups = plan.shape.groups,
                           .moments = aw_spec_place(spec, STATISTICS),
                           .parts = aw_spec_tensor(spec, STATISTICS)->shape[0],
                           .triples = 1,
                           .group_channels = plan.shape.group_channels,
                           .epsilon = spec->desc.norm.epsilon};
    if (spec->pass != AW_GROUP_NORM_APPLY) {
        merge.parts = (int64_t)args.parts.value;
        merge.triples = args.tracks * plan.width / plan.shape.groups;
        merge.moments = aw_program_workspace(program, merge.parts * args.samples * args.tracks *
                                                          plan.width * AW_TRIPLE_BYTES);
        places.moments = merge.moments;
        AW_TRY(aw_norm_add_sweep(program, aw_norm_measure, &plan, args, &places));
    }
    if (spec->pass == AW_GROUP_NORM_MEASURE) {
        merge.statistics = aw_spec_place(spec, STATISTICS);
        return aw_norm_merge_add(program, &merge);
    }
    merge.coefficients =
        aw_program_workspace(program, args.samples * args.channels * AW_TRIPLE_BYTES);
    for (int i = 0; i < AW_COUNT(merge.affine); i++) {
        merge.affine[i] = aw_spec_tensor(spec, AW_GROUP_NORM_WEIGHT + i);
        merge.affine_places[i] = aw_spec_place(spec, AW_GROUP_NORM_WEIGHT + i);
    }
    AW_TRY(aw_norm_merge_add(program, &merge));
    places.coefficients = merge.coefficients;
    return aw_norm_add_sweep(program, aw_norm_apply, &plan, args, &places);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    AW_TRY(aw_norm_visit_sweeps(aw_norm_measure, visit, context));
    AW_TRY(aw_norm_visit_sweeps(aw_norm_apply, visit, context));
    return visit(context, &aw_norm_merge_kernel);
}

const aw_solver aw_norm_gpu_solver = {.name = "gpu_group_norm",
                                      .revision = 1,
                                      .gpu = true,
                                      .parameters = {[WIDTH] = "width", [BLOCKS] = "blocks"},
                                      .offer = offer,
                                      .build = build,
                                      .kernels = kernels};
