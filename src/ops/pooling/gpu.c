/* gpu_pooling: tiles for the usual square windows, whole planes, or else any window. */
#include "base/arithmetic.h"
#include "ops/common/walk.h"
#include "ops/pooling/gpu_args.h"
#include "ops/pooling/pooling.h"
#include "tile/divide.h"

#include <string.h>

enum { X = AW_POOLING_X, Y = AW_POOLING_Y };
enum {
    METHOD,
    CHANNELS,
    TEAM
}; /* a method below; channels in a run; threads that share a window */
enum { ANY_WINDOW, TILES, PLANES };
enum { LARGEST_TEAM = 32, GATHERED_POSITIONS = 4 };

typedef struct square {
    int window, stride, pad;
} square;

static const square squares[] = {{2, 2, 0}, {3, 2, 1}, {3, 1, 1}};

static aw_kernel_spec kernel_of(int pass, int dtype, int method, int channels, square side,
                                bool selects) {
    static const aw_kernel_spec files[][2] = {
        [ANY_WINDOW] = {{"ops/pooling/forward.cu", "pooling_forward"},
                        {"ops/pooling/backward.cu", "pooling_backward"}},
        [TILES] = {{"ops/pooling/tile_forward.cu", "pooling_tile_forward"},
                   {"ops/pooling/tile_backward.cu", "pooling_tile_backward"}},
        [PLANES] = {{"ops/pooling/plane_forward.cu", "pooling_plane_forward"},
                    {"ops/pooling/plane_backward.cu", "pooling_plane_backward"}}};
    aw_kernel_spec kernel = files[method][pass];
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    if (method != PLANES)
        aw_kernel_define(&kernel, method == TILES ? "LANES" : "WIDTH", channels);
    if (method == TILES) {
        aw_kernel_define(&kernel, "WINDOW", side.window);
        aw_kernel_define(&kernel, "STRIDE", side.stride);
        aw_kernel_define(&kernel, "PAD", side.pad);
    }
    if (method == TILES && side.stride == 1)
        aw_kernel_define(&kernel, "SELECTS", selects);
    return kernel;
}

static int chunk_elements(int dtype) {
    return AW_VECTOR_BYTES / (int)aw_dtype_size((aw_dtype)dtype);
}

/* The channels of a tile that has them adjacent: a chunk, or what overlapping maxima have the
 * registers for. */
static int tile_channels(int dtype, int stride, bool selects) {
    return stride == 1 && selects ? 4 : chunk_elements(dtype);
}

/* With runs of channels, a tile of one output is no better than the kernel for any window. */
static bool tiles_pay(int pass, int channels, square side) {
    return pass == AW_POOLING_BACKWARD || channels == 1 || side.stride == 1;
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

/* Groups of `run` in x, and of `group` in y and the indices. */
static bool all_have_groups(const aw_spec *spec, int axis, int64_t run, int64_t group) {
    bool all = true;
    for (int t = 0; t < AW_POOLING_OPERANDS; t++)
        all = all && (!aw_spec_has(spec, t) ||
                      has_groups(aw_spec_tensor(spec, t), axis, t == X ? run : group));
    return all;
}

static square side_of(const aw_pooling_axis *axis) {
    return (square){axis->window, axis->stride, axis->pad};
}

static bool has_tiles(const aw_spec *spec, const aw_pooling_shape *shape, int channels) {
    const aw_pooling_axis *row = &shape->axis[2];
    square along = side_of(row), down = side_of(&shape->axis[1]);
    bool known = false;
    for (int i = 0; i < AW_COUNT(squares); i++)
        known = known || !memcmp(&squares[i], &along, sizeof along);
    if (!known || memcmp(&along, &down, sizeof along) != 0 ||
        !tiles_pay((int)spec->pass, channels, along))
        return false;
    if (channels > 1)
        return all_have_groups(spec, 1, channels, channels);
    return row->size[X] == row->size[Y] * row->stride &&
           all_have_groups(spec, aw_spec_tensor(spec, X)->rank - 1, AW_RUN, AW_RUN / row->stride);
}

/* Whether each window is a whole plane of a dense x, which is whole runs. */
static bool has_planes(const aw_spec *spec, const aw_pooling_shape *shape) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X);
    int64_t elements = aw_tensor_elements(x), planes = shape->samples * shape->channels;
    return shape->volume >= AW_RUN && shape->axis[2].window == shape->volume &&
           !shape->axis[2].pad && shape->axis[2].size[X] == shape->volume &&
           aw_tensor_elements(aw_spec_tensor(spec, Y)) == planes &&
           elements == planes * shape->volume && elements % AW_RUN == 0 &&
           elements < INT32_MAX / 2 && x->alignment >= AW_VECTOR_BYTES &&
           aw_tensor_has_layout(x, AW_CHANNELS_FIRST) &&
           aw_tensor_has_layout(aw_spec_tensor(spec, Y), AW_CHANNELS_FIRST) &&
           (!shape->index_bytes ||
            aw_tensor_has_layout(aw_spec_tensor(spec, AW_POOLING_INDICES), AW_CHANNELS_FIRST));
}

static bool has_channels_inside(const aw_pooling_shape *shape) {
    return shape->channels > 1 && (shape->axis[2].size[X] == 1 ||
                                   aw_abs(shape->channel_step[X]) < aw_abs(shape->axis[2].step[X]));
}

/* A team reads a long row's neighbours together, or makes up for too few outputs. Each member
 * takes at least so many elements of a row. */
static int team_for(const aw_spec *spec, const aw_device_info *device, int channels,
                    int least_share) {
    aw_pooling_shape shape = aw_pooling_shape_of(spec);
    int64_t turns = aw_tensor_elements(aw_spec_tensor(spec, Y)) / channels;
    int team = 1;
    while (spec->pass == AW_POOLING_FORWARD && team < LARGEST_TEAM &&
           2 * least_share * team <= shape.axis[2].window &&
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
    for (int channels =
             tile_channels(shape.dtype, shape.axis[2].stride, shape.mode == AW_POOLING_MAX);
         channels; channels = channels > 1)
        if (has_tiles(spec, &shape, channels))
            aw_offers_add(offers, (aw_offer){{{TILES, channels, 1}}, with_runs});
    if (has_planes(spec, &shape))
        aw_offers_add(offers,
                      (aw_offer){{{PLANES, 1, team_for(spec, device, 1, 3 * AW_RUN)}}, with_runs});
    if (all_have_groups(spec, 1, AW_RUN, AW_RUN))
        aw_offers_add(offers, (aw_offer){{{ANY_WINDOW, AW_RUN, team_for(spec, device, AW_RUN, 4)}},
                                         1.2 * with_runs});
    aw_offers_add(offers, (aw_offer){{{ANY_WINDOW, 1, team_for(spec, device, 1, 4)}},
                                     aw_gpu_pass_microseconds(device, 1, 3 * bytes)});
    return AW_OK;
}

/* The positions of the tensor that is written which a turn takes along axis i. */
static int positions_of(const aw_spec *spec, const aw_config *config, int i, int stride) {
    if (config->value[METHOD] == ANY_WINDOW && spec->pass == AW_POOLING_BACKWARD && i == 2)
        return GATHERED_POSITIONS;
    if (config->value[METHOD] != TILES || i == 0)
        return 1;
    int of_x = i == 2 && config->value[CHANNELS] == 1 ? AW_RUN : AW_POOLING_TILE;
    return spec->pass == AW_POOLING_FORWARD ? of_x / stride : of_x;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    const aw_spec *spec = aw_spec_of(problem);
    aw_pooling_shape shape = aw_pooling_shape_of(spec);
    int pass = (int)spec->pass, method = config->value[METHOD];
    int64_t channel_turns = shape.channels / config->value[CHANNELS];
    aw_pooling_args args = {.shape = shape,
                            .turns = shape.samples * channel_turns,
                            .channel_turns = aw_divisor64_of(channel_turns),
                            .volume = aw_divisor_of(shape.volume),
                            .channels_inside = has_channels_inside(&shape),
                            .team_shift = __builtin_ctz((unsigned)config->value[TEAM])};
    for (int i = 0; i < 3; i++) {
        int64_t turns = aw_ceil_div(shape.axis[i].size[aw_problem_output(problem)],
                                    positions_of(spec, config, i, shape.axis[i].stride));
        args.axis_turns[i] = aw_divisor64_of(turns);
        args.stride[i] = aw_divisor_of(shape.axis[i].stride);
        args.turns *= turns;
    }
    if (method == PLANES && pass == AW_POOLING_BACKWARD)
        args.turns = aw_ceil_div(args.turns, AW_POOLING_PLANE_CHUNKS * chunk_elements(shape.dtype));
    aw_step step = {
        kernel_of(pass, shape.dtype, method, config->value[CHANNELS], side_of(&shape.axis[2]),
                  shape.mode == AW_POOLING_MAX),
        aw_pass_shape(aw_ceil_div(args.turns, AW_PASS_THREADS / config->value[TEAM]), 0),
        .arguments = &args, .argument_bytes = sizeof args};
    aw_step_bind(&step, &args.x, aw_spec_place(spec, X));
    aw_step_bind(&step, &args.y, aw_spec_place(spec, Y));
    aw_step_bind(&step, &args.indices, aw_spec_place(spec, AW_POOLING_INDICES));
    return aw_program_add(program, &step);
}

static aw_status visit_pass(int pass, int dtype, aw_kernel_visitor visit, void *context) {
    const aw_kernel_spec plain[] = {kernel_of(pass, dtype, ANY_WINDOW, 1, (square){0}, false),
                                    kernel_of(pass, dtype, ANY_WINDOW, AW_RUN, (square){0}, false),
                                    kernel_of(pass, dtype, PLANES, 1, (square){0}, false)};
    for (int i = 0; i < AW_COUNT(plain); i++)
        AW_TRY(visit(context, &plain[i]));
    for (int i = 0; i < 4 * AW_COUNT(squares); i++) {
        square side = squares[i / 4];
        bool selects = i / 2 % 2;
        int channels = i % 2 ? tile_channels(dtype, side.stride, selects) : 1;
        aw_kernel_spec kernel = kernel_of(pass, dtype, TILES, channels, side, selects);
        if (tiles_pay(pass, channels, side) && (side.stride == 1 || !selects))
            AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (int dtype = AW_F32; dtype <= AW_BF16; dtype++)
        for (int pass = AW_POOLING_FORWARD; pass <= AW_POOLING_BACKWARD; pass++)
            AW_TRY(visit_pass(pass, dtype, visit, context));
    return AW_OK;
}

const aw_solver aw_pooling_gpu_solver = {
    .name = "gpu_pooling",
    .revision = 1,
    .gpu = true,
    .parameters = {[METHOD] = "method", [CHANNELS] = "channels", [TEAM] = "team"},
    .offer = offer,
    .build = build,
    .kernels = kernels};
