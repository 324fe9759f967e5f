/* gpu_group_norm: measure.cu, merge.cu and apply.cu, for any layout and any size of group. */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/norm/gpu_args.h"
#include "ops/norm/merge.h"
#include "ops/norm/norm.h"
#include "tile/divide.h"

enum { X = AW_GROUP_NORM_X, Y = AW_GROUP_NORM_Y, STATISTICS = AW_GROUP_NORM_STATISTICS };
enum { WIDTH, BLOCKS }; /* of a run; for each processor */

/* A team reads 256 bytes or more at a position. Longer chains of updates would drift. */
enum { RUN_TEAMS = 16, ELEMENT_TEAMS = 64, LONGEST_CHAIN = 4096, TRIPLE_BYTES = 3 * sizeof(float) };

/* The shape, with `positions` and `tracks` counted in runs. */
typedef struct sweep {
    aw_norm_shape shape;
    aw_loop tracks;
    int width;
    bool across_channels;
} sweep;

/* Whether `inner` is whole runs in x and y, wherever the other loops put it. */
static bool has_runs(const aw_spec *spec, aw_loop inner, const aw_loops *others) {
    bool runs = inner.size % AW_RUN == 0;
    for (int t = X; t <= Y && aw_spec_has(spec, t); t++)
        runs = runs && inner.stride[t] == 1 &&
               aw_loops_keep_aligned(others, t, aw_spec_tensor(spec, t));
    return runs;
}

/* With single elements where runs are not possible. */
static sweep sweep_of(const aw_spec *spec, int width) {
    aw_norm_shape shape = aw_norm_shape_of(spec);
    sweep plan = {shape, shape.channels, 1};
    aw_loops others = shape.positions;
    aw_loops_insert(&others, others.count, shape.samples);
    if (width > 1 && has_runs(spec, shape.channels, &others))
        return (sweep){shape, aw_loop_in_steps(shape.channels, AW_RUN), AW_RUN, true};
    aw_loop line = aw_loops_take(&others, 0);
    aw_loops_insert(&others, 0, shape.channels);
    if (width > 1 && shape.positions.count && has_runs(spec, line, &others)) {
        plan.shape.positions.loop[0] = aw_loop_in_steps(line, AW_RUN);
        plan.width = AW_RUN;
    }
    return plan;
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

static aw_norm_sweep_args share_out(const aw_spec *spec, const sweep *plan, int64_t blocks) {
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
        .sample_stride = {shape->samples.stride[X], shape->samples.stride[Y]},
        .track_stride = {plan->tracks.stride[X], plan->tracks.stride[Y]},
        .slabs = aw_divisor64_of(slabs),
        .parts = aw_divisor64_of(parts),
        .teams = aw_divisor_of(teams),
        .members = (int)members,
        .across_channels = plan->across_channels,
        .activation = spec->desc.norm.activation,
        .leaky_slope = (float)spec->desc.norm.leaky_slope,
    };
}

static aw_kernel_spec sweep_kernel(bool applies, aw_dtype dtype, int width) {
    static const aw_kernel_spec both[] = {{"ops/norm/measure.cu", "norm_measure"},
                                          {"ops/norm/apply.cu", "norm_apply"}};
    aw_kernel_spec kernel = both[applies];
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "WIDTH", width);
    return kernel;
}

/* `triples` is where the moments go, or where the coefficients are. */
static aw_status add_sweep(aw_program *program, const aw_spec *spec, aw_norm_sweep_args args,
                           int width, bool applies, aw_place triples) {
    int64_t blocks = args.samples * (int64_t)(args.parts.value * args.slabs.value);
    aw_step step = {.kernel = sweep_kernel(applies, aw_spec_tensor(spec, X)->dtype, width),
                    .shape =
                        aw_pass_shape(blocks, applies ? 0 : AW_PASS_THREADS * width * TRIPLE_BYTES),
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.x, aw_spec_place(spec, X));
    if (applies) {
        aw_step_bind(&step, &args.y, aw_spec_place(spec, Y));
        aw_step_bind(&step, &args.coefficients, triples);
    } else {
        aw_step_bind(&step, &args.moments, triples);
    }
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_spec *spec = aw_spec_of(problem);
    sweep plan = sweep_of(spec, config->value[WIDTH]);
    aw_norm_sweep_args args =
        share_out(spec, &plan, (int64_t)config->value[BLOCKS] * device->processors);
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
                                                          plan.width * TRIPLE_BYTES);
        AW_TRY(add_sweep(program, spec, args, plan.width, false, merge.moments));
    }
    if (spec->pass == AW_GROUP_NORM_MEASURE) {
        merge.statistics = aw_spec_place(spec, STATISTICS);
        return aw_norm_merge_add(program, &merge);
    }
    merge.coefficients = aw_program_workspace(program, args.samples * args.channels * TRIPLE_BYTES);
    for (int i = 0; i < AW_COUNT(merge.affine); i++) {
        merge.affine[i] = aw_spec_tensor(spec, AW_GROUP_NORM_WEIGHT + i);
        merge.affine_places[i] = aw_spec_place(spec, AW_GROUP_NORM_WEIGHT + i);
    }
    AW_TRY(aw_norm_merge_add(program, &merge));
    return add_sweep(program, spec, args, plan.width, true, merge.coefficients);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (aw_dtype dtype = AW_F32; dtype <= AW_BF16; dtype++)
        for (int variant = 0; variant < 4; variant++) {
            aw_kernel_spec kernel = sweep_kernel(variant % 2, dtype, variant / 2 ? AW_RUN : 1);
            AW_TRY(visit(context, &kernel));
        }
    return visit(context, &aw_norm_merge_kernel);
}

const aw_solver aw_norm_gpu_solver = {.name = "gpu_group_norm",
                                      .revision = 1,
                                      .gpu = true,
                                      .parameters = {[WIDTH] = "width", [BLOCKS] = "blocks"},
                                      .offer = offer,
                                      .build = build,
                                      .kernels = kernels};
