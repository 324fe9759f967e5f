/* gpu_bias: the bias gradient on a GPU, for every float type and layout. */
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/grouped/bias_args.h"
#include "ops/conv/grouped/team.h"
#include "plan/solver.h"
#include "tile/family.h"

#include <math.h>

enum { SPLITS };
enum { BLOCKS_PER_PROCESSOR = 5, MOST_SPLITS = 1024 };

/* A tensor as channels, and up to four axes to sum over, innermost first. */
typedef struct summand {
    aw_place place;
    int load, rank;
    int64_t channels, channel_stride, channels_in_load;
    int64_t size[AW_BIAS_AXES], stride[AW_BIAS_AXES];
} summand;

static void add_outer_axis(summand *sum, int64_t size, int64_t stride) {
    int last = sum->rank - 1;
    if (size == 1)
        return;
    if (last >= 0 && stride == sum->size[last] * sum->stride[last]) {
        sum->size[last] *= size;
        return;
    }
    sum->size[sum->rank] = size;
    sum->stride[sum->rank++] = stride;
}

static bool has_position_chunks(const summand *sum, const aw_conv_view *y, int64_t chunk) {
    int64_t steps = sum->size[0] | (sum->channels > 1 ? y->channel : 0);
    for (int i = 1; i < sum->rank; i++)
        steps |= sum->stride[i];
    return y->alignment >= AW_VECTOR_BYTES && sum->stride[0] == 1 && steps % chunk == 0;
}

static summand summand_of(const aw_conv_spec *conv) {
    const aw_conv_view *y = &conv->y;
    int64_t chunk = AW_VECTOR_BYTES / (int64_t)aw_dtype_size(conv->dtype);
    summand sum = {y->place, AW_BIAS_ELEMENT, 0, conv->out_channels, y->channel, 1, {1}};
    for (int i = 2; i >= 0; i--)
        add_outer_axis(&sum, conv->axis[i].out, y->space[i]);
    add_outer_axis(&sum, conv->batch, y->outer);
    sum.rank = (int)aw_max(sum.rank, 1);
    if (aw_view_has_channel_chunks(y, sum.channels)) {
        sum.load = AW_BIAS_CHANNEL_CHUNK;
        sum.channels_in_load = chunk;
    } else if (has_position_chunks(&sum, y, chunk)) {
        sum.load = AW_BIAS_POSITION_CHUNK;
        sum.size[0] /= chunk;
        sum.stride[0] = chunk;
    }
    return sum;
}

static int64_t positions_of(const summand *sum) {
    int64_t positions = 1;
    for (int i = 0; i < sum->rank; i++)
        positions *= sum->size[i];
    return positions;
}

/* Few teams in a block leave more blocks and more members, but should still read whole lines. */
static aw_teams teams_for(const summand *sum) {
    bool interleaved = sum->load != AW_BIAS_POSITION_CHUNK &&
                       aw_abs(sum->channel_stride) <= aw_abs(sum->stride[0]);
    int64_t loads = sum->channels / sum->channels_in_load;
    int64_t neighbours = !interleaved ? 1 : sum->load == AW_BIAS_ELEMENT ? 32 : 8;
    int64_t teams = aw_max(neighbours, AW_TEAM_THREADS / aw_max(positions_of(sum), 1));
    return aw_teams_of(aw_ceil_div(loads, aw_ceil_div(loads, teams)), interleaved);
}

static int64_t blocks_of(const summand *sum) {
    return aw_ceil_div(sum->channels / sum->channels_in_load, teams_for(sum).teams.value);
}

/* The turns of the kernel's loop when nothing is split. Each waits for memory once. */
static int64_t turns_of(const summand *sum) {
    return aw_ceil_div(positions_of(sum), (int64_t)teams_for(sum).members.value * AW_BIAS_LOADS);
}

static aw_offer offer_of(const aw_conv_spec *conv, const aw_device_info *device, const summand *sum,
                         int64_t splits) {
    double bytes = (double)(conv->batch * aw_conv_out_pixels(conv)) *
                   (double)(conv->out_channels * (int64_t)aw_dtype_size(conv->dtype));
    int64_t rounds =
        aw_ceil_div(blocks_of(sum) * splits, (int64_t)device->processors * BLOCKS_PER_PROCESSOR);
    double waiting = 0.9 * (double)(rounds * aw_ceil_div(turns_of(sum), splits));
    double launches = splits > 1 ? 6.5 : 4.5;
    return (aw_offer){{{(int32_t)splits}},
                      launches + fmax(waiting, 1.15 * bytes / aw_bytes_per_microsecond(device))};
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    if (conv->pass != AW_CONV_GRAD_BIAS)
        return AW_REFUSE("it computes only the bias gradient");
    summand sum = summand_of(conv);
    if (blocks_of(&sum) > UINT32_MAX / AW_TEAM_THREADS)
        return AW_REFUSE("%lld channels are too many for one launch", (long long)sum.channels);
    int64_t room = (int64_t)device->processors * BLOCKS_PER_PROCESSOR / blocks_of(&sum);
    int64_t splits = aw_min(aw_min(room, turns_of(&sum)), MOST_SPLITS);
    aw_offers_add(offers, offer_of(conv, device, &sum, 1));
    if (splits > 1)
        aw_offers_add(offers, offer_of(conv, device, &sum, splits));
    return AW_OK;
}

static aw_kernel_spec kernel_of(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/grouped/bias.cu", "bias_gradient"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    return kernel;
}

/* Sums into `partials`, or into the bias where that is AW_SLOT_NONE. */
static aw_status add_step(aw_program *program, const aw_conv_spec *conv, const summand *sum,
                          int splits, aw_place partials) {
    aw_bias_args args = {.channels = sum->channels,
                         .channel_stride = sum->channel_stride,
                         .positions = positions_of(sum),
                         .load = sum->load,
                         .splits = splits,
                         .teams = teams_for(sum),
                         .rank = sum->rank};
    for (int i = 0; i < sum->rank; i++)
        args.stride[i] = sum->stride[i];
    for (int i = 0; i < sum->rank - 1; i++)
        args.size[i] = aw_divisor64_of(sum->size[i]);
    aw_step step = {.kernel = kernel_of(conv->dtype),
                    .shape = {.grid = {(uint32_t)blocks_of(sum), (uint32_t)splits, 1},
                              .threads = AW_TEAM_THREADS,
                              .shared_bytes = AW_TEAM_THREADS * 2 * AW_VECTOR_BYTES,
                              .early_start = true},
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_epilogue_bind(&step, &args.epilogue, conv);
    aw_step_bind(&step, &args.input, sum->place);
    aw_step_bind(&step, &args.partials, partials);
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)device;
    const aw_conv_spec *conv = aw_conv_of(problem);
    summand sum = summand_of(conv);
    int splits = config->value[SPLITS];
    if (splits > 1) {
        int64_t channels = sum.channels, sum_bytes = conv->dtype == AW_F64 ? 8 : 4;
        aw_place partials = aw_program_workspace(program, splits * channels * sum_bytes);
        AW_TRY(add_step(program, conv, &sum, splits, partials));
        sum = (summand){partials, AW_BIAS_PARTIAL_SUM, 1, channels, 1, 1, {splits}, {channels}};
    }
    return add_step(program, conv, &sum, 1, (aw_place){AW_SLOT_NONE});
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    (void)device;
    for (aw_dtype dtype = AW_F32; dtype <= AW_F64; dtype++) {
        aw_kernel_spec kernel = kernel_of(dtype);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

const aw_solver aw_conv_gpu_bias_solver = {.name = "gpu_bias",
                                           .revision = 1,
                                           .gpu = true,
                                           .parameters = {"splits"},
                                           .offer = offer,
                                           .build = build,
                                           .kernels = kernels};
