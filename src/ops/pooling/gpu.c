/* gpu_pooling: runs of channels, runs along a row for the usual windows, or single elements. */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/pooling/gpu_args.h"
#include "ops/pooling/pooling.h"
#include "tile/divide.h"

enum { X = AW_POOLING_X, Y = AW_POOLING_Y };
enum { CHANNELS, POSITIONS, TEAM }; /* in a run, twice; threads that share a window's row */
enum { LARGEST_TEAM = 32 };

typedef struct row_window {
    int window, stride, pad;
} row_window;

static const row_window row_windows[] = {{2, 2, 0}, {3, 2, 1}, {3, 1, 1}};

static aw_kernel_spec any_kernel(int pass, int dtype, int width) {
    static const aw_kernel_spec both[] = {{"ops/pooling/forward.cu", "pooling_forward"},
                                          {"ops/pooling/backward.cu", "pooling_backward"}};
    aw_kernel_spec kernel = both[pass];
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "WIDTH", width);
    return kernel;
}

static aw_kernel_spec row_kernel(int pass, int dtype, row_window along) {
    static const aw_kernel_spec both[] = {{"ops/pooling/row_forward.cu", "pooling_row_forward"},
                                          {"ops/pooling/row_backward.cu", "pooling_row_backward"}};
    aw_kernel_spec kernel = both[pass];
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    aw_kernel_define(&kernel, "WINDOW", along.window);
    aw_kernel_define(&kernel, "STRIDE", along.stride);
    aw_kernel_define(&kernel, "PAD", along.pad);
    return kernel;
}

/* Whether an axis of a tensor is whole groups that are adjacent and aligned, at 32-bit offsets. */
static bool has_groups(const aw_tensor_desc *tensor, int axis, int64_t group) {
    int64_t begin = 0, end = 0, steps = tensor->shape[axis];
    aw_tensor_span(tensor, &begin, &end);
    for (int i = 0; i < tensor->rank; i++)
        steps |= i == axis ? 0 : tensor->strides[i];
    return tensor->strides[axis] == 1 && steps % group == 0 &&
           tensor->alignment >= AW_VECTOR_BYTES &&
           aw_max(end - begin, aw_tensor_elements(tensor)) < INT32_MAX;
}

/* Runs of x, and groups of so many in y and the indices. */
static bool all_have_groups(const aw_spec *spec, int axis, int64_t group) {
    bool all = true;
    for (int t = 0; t < AW_POOLING_OPERANDS; t++)
        all = all && (!aw_spec_has(spec, t) ||
                      has_groups(aw_spec_tensor(spec, t), axis, t == X ? AW_RUN : group));
    return all;
}

static bool has_row_kernel(const aw_spec *spec, const aw_pooling_axis *row) {
    for (const row_window *known = row_windows; known < row_windows + AW_COUNT(row_windows);
         known++)
        if (known->window == row->window && known->stride == row->stride && known->pad == row->pad)
            return row->size[X] == row->size[Y] * row->stride &&
                   all_have_groups(spec, aw_spec_tensor(spec, X)->rank - 1, AW_RUN / row->stride);
    return false;
}

static bool has_channels_inside(const aw_pooling_shape *shape) {
    return shape->channels > 1 && (shape->axis[2].size[X] == 1 ||
                                   aw_abs(shape->channel_step[X]) < aw_abs(shape->axis[2].step[X]));
}

/* A team reads a long row's neighbours together, or makes up for too few outputs. */
static int team_for(const aw_spec *spec, const aw_device_info *device, int channels) {
    aw_pooling_shape shape = aw_pooling_shape_of(spec);
    int64_t turns = aw_tensor_elements(aw_spec_tensor(spec, Y)) / channels;
    int team = 1;
    while (spec->pass == AW_POOLING_FORWARD && team < LARGEST_TEAM &&
           8 * team <= shape.axis[2].window &&
           (!has_channels_inside(&shape) || turns * team < 2048 * (int64_t)device->processors))
        team *= 2;
    return team;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_pooling_shape shape = aw_pooling_shape_of(spec);
    double bytes = (double)aw_dtype_size((aw_dtype)shape.dtype) *
                   ((double)aw_tensor_elements(aw_spec_tensor(spec, X)) +
                    (double)aw_tensor_elements(aw_spec_tensor(spec, Y)));
    double with_runs = aw_gpu_pass_microseconds(device, 1, bytes);
    if (all_have_groups(spec, 1, AW_RUN))
        aw_offers_add(offers, (aw_offer){{{AW_RUN, 1, team_for(spec, device, AW_RUN)}}, with_runs});
    if (has_row_kernel(spec, &shape.axis[2]))
        aw_offers_add(offers, (aw_offer){{{1, AW_RUN, 1}}, with_runs});
    aw_offers_add(offers, (aw_offer){{{1, 1, team_for(spec, device, 1)}},
                                     aw_gpu_pass_microseconds(device, 1, 3 * bytes)});
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    const aw_spec *spec = aw_spec_of(problem);
    aw_pooling_shape shape = aw_pooling_shape_of(spec);
    const aw_pooling_axis *row = &shape.axis[2];
    int pass = (int)spec->pass, written = aw_problem_output(problem);
    bool along_rows = config->value[POSITIONS] > 1;
    int64_t channel_turns = shape.channels / config->value[CHANNELS];
    aw_pooling_args args = {.shape = shape,
                            .turns = shape.samples * channel_turns,
                            .channel_turns = aw_divisor64_of(channel_turns),
                            .channels_inside = has_channels_inside(&shape),
                            .team_shift = __builtin_ctz((unsigned)config->value[TEAM])};
    for (int i = 0; i < 3; i++) {
        int64_t turns = i == 2 && along_rows ? row->size[X] / AW_RUN : shape.axis[i].size[written];
        args.axis_turns[i] = aw_divisor64_of(turns);
        args.stride[i] = aw_divisor_of(shape.axis[i].stride);
        args.turns *= turns;
    }
    aw_step step = {
        along_rows ? row_kernel(pass, shape.dtype, (row_window){row->window, row->stride, row->pad})
                   : any_kernel(pass, shape.dtype, config->value[CHANNELS]),
        aw_pass_shape(aw_ceil_div(args.turns, AW_PASS_THREADS / config->value[TEAM]), 0),
        .arguments = &args, .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.x, aw_spec_place(spec, X));
    aw_step_bind(&step, &args.y, aw_spec_place(spec, Y));
    aw_step_bind(&step, &args.indices, aw_spec_place(spec, AW_POOLING_INDICES));
    return aw_program_add(program, &step);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (int dtype = AW_F32; dtype <= AW_BF16; dtype++)
        for (int variant = 0; variant < 2 * (2 + AW_COUNT(row_windows)); variant++) {
            int pass = variant % 2, kind = variant / 2;
            aw_kernel_spec kernel = kind < 2 ? any_kernel(pass, dtype, kind ? AW_RUN : 1)
                                             : row_kernel(pass, dtype, row_windows[kind - 2]);
            AW_TRY(visit(context, &kernel));
        }
    return AW_OK;
}

const aw_solver aw_pooling_gpu_solver = {
    .name = "gpu_pooling",
    .revision = 1,
    .gpu = true,
    .parameters = {[CHANNELS] = "channels", [POSITIONS] = "positions", [TEAM] = "team"},
    .offer = offer,
    .build = build,
    .kernels = kernels};
