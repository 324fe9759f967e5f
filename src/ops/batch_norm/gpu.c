/* gpu_batch_norm: the steps of batch_norm.h, on group norm's sweeps. */
#include "base/arithmetic.h"
#include "ops/batch_norm/batch_norm.h"
#include "ops/common/walk.h"
#include "ops/norm/sweep.h"
#include "tile/divide.h"

enum { X = AW_BATCH_NORM_X, DY = AW_BATCH_NORM_DY };
enum { WIDTH, BLOCKS }; /* of a run; for each processor */
enum { FEWEST_FLAT_POSITIONS = 8 };

static const aw_sweep_kernel sum_kernel = {"ops/batch_norm/sum.cu", "batch_norm_sum", 2},
                             distribute_kernel = {"ops/batch_norm/distribute.cu",
                                                  "batch_norm_distribute", 0};
static const aw_kernel_spec channel_kernel = {"ops/batch_norm/channel.cu", "batch_norm_channel"};

/* Channels-first planes such as 7 x 7 are not whole runs, but a sample is. Then each element of a
 * plane is swept as a channel of its own, with a copy of the coefficients. */
static aw_norm_sweep sweep_of(const aw_spec *spec, int width) {
    const aw_tensor_desc *tensors[AW_SWEEP_TENSORS] = {
        aw_spec_tensor(spec, X), aw_spec_tensor(spec, aw_problem_output(&spec->base)),
        aw_spec_has(spec, DY) ? aw_spec_tensor(spec, DY) : NULL};
    aw_norm_shape shape = aw_batch_norm_shape_of(spec);
    aw_norm_sweep plain = aw_norm_sweep_of(shape, tensors, width);
    aw_loop plane = aw_loops_take(&shape.positions, 0);
    bool flattens =
        plain.width < width && aw_loops_volume(&shape.positions) >= FEWEST_FLAT_POSITIONS;
    for (int t = 0; t < AW_SWEEP_TENSORS; t++)
        flattens = flattens && shape.channels.stride[t] == plane.size * plane.stride[t];
    if (!flattens)
        return plain;
    shape.group_channels = plane.size;
    plane.size *= shape.channels.size;
    shape.channels = plane;
    aw_norm_sweep flat = aw_norm_sweep_of(shape, tensors, width);
    return flat.across_channels ? flat : plain;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    static const int blocks[] = {6, 3, 12}; /* the first is preferred */
    const aw_spec *spec = aw_spec_of(problem);
    aw_norm_sweep widest = sweep_of(spec, AW_RUN);
    double bytes = aw_batch_norm_traffic(spec) * (double)aw_dtype_size(widest.dtype);
    int launches = aw_batch_norm_measures(spec) + (spec->pass == AW_BATCH_NORM_BACKWARD ? 4 : 2);
    double with_runs = aw_gpu_pass_microseconds(device, launches, bytes);
    for (int i = 0; i < AW_COUNT(blocks) && widest.width > 1; i++)
        aw_offers_add(offers, (aw_offer){{{AW_RUN, blocks[i]}}, with_runs});
    aw_offers_add(offers,
                  (aw_offer){{{1, 12}}, aw_gpu_pass_microseconds(device, launches, 3 * bytes)});
    return AW_OK;
}

static aw_status add_channels(aw_program *program, const aw_spec *spec, aw_channel_args args,
                              const aw_sweep_places *places) {
    aw_step step = {channel_kernel, .arguments = &args, .argument_bytes = sizeof args};
    aw_batch_norm_bind(&step, &args, spec);
    int64_t items =
        args.measured || args.concludes ? args.parts * (int64_t)args.each.value : args.copies;
    args.members = 1;
    while (args.members < AW_PASS_THREADS && 4 * args.members < items)
        args.members *= 2;
    step.shape = aw_pass_shape(aw_ceil_div(args.channels, AW_PASS_THREADS / args.members),
                               AW_PASS_THREADS * AW_COEFFICIENTS * sizeof(float));
    aw_step_bind(&step, &args.partials, places->moments);
    aw_step_bind(&step, &args.coefficients, places->coefficients);
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_norm_sweep plan = sweep_of(spec, config->value[WIDTH]);
    aw_norm_sweep_args sweep =
        aw_norm_share_out(&plan, (int64_t)config->value[BLOCKS] * device->processors);
    int64_t lanes = sweep.tracks * plan.width;
    aw_channel_args channels = {.parts = (int64_t)sweep.parts.value,
                                .copies = plan.shape.group_channels,
                                .each = aw_divisor64_of(lanes / plan.shape.groups)};
    aw_sweep_places places = {aw_spec_place(spec, X),
                              aw_spec_place(spec, aw_problem_output(problem)),
                              aw_spec_place(spec, DY)};
    places.coefficients =
        aw_program_workspace(program, AW_COEFFICIENTS * sweep.channels * (int64_t)sizeof(float));
    if (spec->pass != AW_BATCH_NORM_INFERENCE)
        places.moments = aw_program_workspace(program, channels.parts * lanes * AW_TRIPLE_BYTES);
    if (aw_batch_norm_measures(spec))
        AW_TRY(aw_norm_add_sweep(program, aw_norm_measure, &plan, sweep, &places));
    AW_TRY(add_channels(program, spec, channels, &places));
    if (spec->pass != AW_BATCH_NORM_BACKWARD)
        return aw_norm_add_sweep(program, aw_norm_apply, &plan, sweep, &places);
    AW_TRY(aw_norm_add_sweep(program, sum_kernel, &plan, sweep, &places));
    channels.concludes = true;
    AW_TRY(add_channels(program, spec, channels, &places));
    return aw_norm_add_sweep(program, distribute_kernel, &plan, sweep, &places);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    const aw_sweep_kernel sweeps[] = {aw_norm_measure, aw_norm_apply, sum_kernel,
                                      distribute_kernel};
    for (int i = 0; i < AW_COUNT(sweeps); i++)
        AW_TRY(aw_norm_visit_sweeps(sweeps[i], visit, context));
    return visit(context, &channel_kernel);
}

const aw_solver aw_batch_norm_gpu_solver = {.name = "gpu_batch_norm",
                                            .revision = 1,
                                            .gpu = true,
                                            .parameters = {[WIDTH] = "width", [BLOCKS] = "blocks"},
                                            .offer = offer,
                                            .build = build,
                                            .kernels = kernels};
