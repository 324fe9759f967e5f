#include "ops/norm/sweep.h"

#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "tile/divide.h"

enum { X, Y, DY };

/* A team reads 256 bytes or more at a position. Longer chains of updates would drift. */
enum { RUN_TEAMS = 16, ELEMENT_TEAMS = 64, LONGEST_CHAIN = 4096 };

const aw_sweep_kernel aw_norm_measure = {"ops/norm/measure.cu", "norm_measure", 3},
                      aw_norm_apply = {"ops/norm/apply.cu", "norm_apply", 0};

/* Whether `inner` is whole runs in every tensor, wherever the other loops put it. */
static bool has_runs(const aw_tensor_desc *const *tensors, aw_loop inner, const aw_loops *others) {
    bool runs = inner.size % AW_RUN == 0;
    for (int t = 0; t < AW_SWEEP_TENSORS; t++)
        if (tensors[t])
            runs = runs && inner.stride[t] == 1 && aw_loops_keep_aligned(others, t, tensors[t]);
    return runs;
}

aw_norm_sweep aw_norm_sweep_of(aw_norm_shape shape,
                               const aw_tensor_desc *const tensors[AW_SWEEP_TENSORS], int width) {
    aw_norm_sweep plan = {shape, shape.channels, 1, false, tensors[X]->dtype};
    aw_loops others = shape.positions;
    aw_loops_insert(&others, others.count, shape.samples);
    if (width > 1 && has_runs(tensors, shape.channels, &others))
        return (aw_norm_sweep){shape, aw_loop_in_steps(shape.channels, AW_RUN), AW_RUN, true,
                               plan.dtype};
    aw_loop line = aw_loops_take(&others, 0);
    aw_loops_insert(&others, 0, shape.channels);
    if (width > 1 && shape.positions.count && has_runs(tensors, line, &others)) {
        plan.shape.positions.loop[0] = aw_loop_in_steps(line, AW_RUN);
        plan.width = AW_RUN;
    }
    return plan;
}

aw_norm_sweep_args aw_norm_share_out(const aw_norm_sweep *plan, int64_t blocks) {
    const aw_norm_shape *shape = &plan->shape;
    int64_t tracks = plan->tracks.size, positions = aw_loops_volume(&shape->positions);
    bool interleaved =
        aw_abs(shape->channels.stride[X]) < aw_abs(shape->positions.loop[0].stride[X]) &&
        !(plan->width > 1 && !plan->across_channels);
    int64_t neighbours = !interleaved ? 1 : plan->width > 1 ? RUN_TEAMS : ELEMENT_TEAMS;
    int64_t slabs = aw_ceil_div(tracks, aw_max(neighbours, AW_PASS_THREADS / positions));
    int64_t teams = aw_ceil_div(tracks, slabs),
            members = aw_min(AW_PASS_THREADS / teams, positions);
    int64_t parts =
        aw_min(blocks / (slabs * shape->samples.size), positions / (members * AW_NORM_LOADS));
    parts = aw_max(parts, aw_ceil_div(positions, members * LONGEST_CHAIN));
    return (aw_norm_sweep_args){
        .positions = aw_walk_of(&shape->positions),
        .samples = shape->samples.size,
        .channels = shape->channels.size,
        .tracks = tracks,
        .sample_stride = {shape->samples.stride[X], shape->samples.stride[Y],
                          shape->samples.stride[DY]},
        .track_stride = {plan->tracks.stride[X], plan->tracks.stride[Y], plan->tracks.stride[DY]},
        .slabs = aw_divisor64_of(slabs),
        .parts = aw_divisor64_of(parts),
        .teams = aw_divisor_of(teams),
        .members = (int)members,
        .across_channels = plan->across_channels,
    };
}

static aw_kernel_spec variant_of(aw_sweep_kernel kernel, aw_dtype dtype, int width) {
    aw_kernel_spec variant = {kernel.file, kernel.entry};
    aw_kernel_define(&variant, "ELEMENT", dtype);
    aw_kernel_define(&variant, "WIDTH", width);
    return variant;
}

aw_status aw_norm_add_sweep(aw_program *program, aw_sweep_kernel kernel, const aw_norm_sweep *plan,
                            aw_norm_sweep_args args, const aw_sweep_places *places) {
    int64_t blocks = args.samples * (int64_t)(args.parts.value * args.slabs.value);
    int shared_bytes = AW_PASS_THREADS * plan->width * kernel.shared_floats * (int)sizeof(float);
    aw_step step = {.kernel = variant_of(kernel, plan->dtype, plan->width),
                    .shape = aw_pass_shape(blocks, shared_bytes),
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.x, places->x);
    aw_step_bind(&step, &args.y, places->y);
    aw_step_bind(&step, &args.dy, places->dy);
    aw_step_bind(&step, &args.moments, places->moments);
    aw_step_bind(&step, &args.coefficients, places->coefficients);
    return aw_program_add(program, &step);
}

aw_status aw_norm_visit_sweeps(aw_sweep_kernel kernel, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F32; dtype <= AW_BF16; dtype++)
        for (int width = 1; width <= AW_RUN; width *= AW_RUN) {
            aw_kernel_spec variant = variant_of(kernel, dtype, width);
            AW_TRY(visit(context, &variant));
        }
    return AW_OK;
}
