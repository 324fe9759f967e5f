#include "ops/conv/cpu/job.h"

#include "base/os_cpu.h"
#include "plan/solver.h"

#include <inttypes.h>
#include <string.h>

enum { SMALL_GROUP = 16, USUAL_CACHE_BYTES = 512 << 10 };

static aw_block block_of(const aw_conv_view *view, aw_dims count, int64_t outer, int64_t group,
                         int64_t channel) {
    aw_block block = {.dtype = view->dtype, .count = count};
    block.stride =
        (aw_dims){{outer, view->space[0], view->space[1], view->space[2], group, channel}};
    for (int dim = 0; dim < AW_DIMS; dim++)
        block.stride.at[dim] *= (int64_t)aw_dtype_size(view->dtype);
    return block;
}

static aw_block image_of(const aw_conv_spec *conv, const aw_conv_view *view, const int64_t size[3],
                         int64_t channels) {
    aw_dims count = {{conv->batch, size[0], size[1], size[2], conv->groups, channels}};
    return block_of(view, count, view->outer, channels * view->channel, view->channel);
}

static aw_gather gather_of(const aw_conv_spec *conv, aw_conv_spec *forward) {
    if (aw_cpu_gathers(conv))
        return aw_gather_of(conv);
    *forward = *conv;
    forward->pass = AW_CONV_FORWARD;
    return aw_gather_of(forward);
}

aw_cpu_job aw_cpu_job_of(const aw_conv_spec *conv, const aw_device_info *device) {
    aw_conv_spec forward;
    aw_gather gather = gather_of(conv, &forward);
    const aw_conv_axis *axis = conv->axis;
    aw_dims filter = {{gather.in_channels, axis[0].filter, axis[1].filter, axis[2].filter,
                       conv->groups, gather.out_channels}};
    aw_cpu_job job = {
        .simd = aw_simd_for(device->target),
        .cache_room = (device->cache_bytes ? device->cache_bytes : USUAL_CACHE_BYTES) * 3 / 4,
        .intel = strstr(device->name, "Intel"),
        .pass = conv->pass,
        .axis = {axis[0], axis[1], axis[2]},
        .work = conv->dtype == AW_F64 || conv->dtype == AW_I8 ? AW_F64 : AW_F32,
        .input = image_of(conv, gather.input, gather.in_size, gather.in_channels),
        .filter = block_of(&conv->w, filter, gather.w_in, gather.w_group, gather.w_out),
        .output = image_of(conv, gather.output, gather.out_size, gather.out_channels),
        .bias = image_of(conv, &conv->bias, gather.out_size, gather.out_channels),
        .residual = image_of(conv, &conv->residual, gather.out_size, gather.out_channels),
        .activation = conv->activation,
        .alpha = conv->alpha,
        .beta = conv->beta,
        .leaky_slope = conv->leaky_slope,
    };
    if (conv->pass == AW_CONV_GRAD_BIAS)
        job.filter = block_of(&conv->bias, filter, 0, 0, conv->bias.channel);
    return job;
}

static aw_status enable_amx(aw_device *device, void *arguments) {
    (void)device, (void)arguments;
    return aw_os_enable_amx();
}

aw_step aw_cpu_step(const aw_conv_spec *conv, const aw_cpu_job *job, size_t argument_bytes,
                    aw_task_fn task, int64_t tasks) {
    aw_step step = {
        .task = task, .tasks = tasks, .arguments = job, .argument_bytes = argument_bytes};
    bool backward = conv->pass == AW_CONV_GRAD_INPUT, sums_bias = conv->pass == AW_CONV_GRAD_BIAS;
    aw_step_bind(&step, &job->input.data, backward ? conv->y.place : conv->x.place);
    aw_step_bind(&step, &job->output.data, backward ? conv->x.place : conv->y.place);
    aw_step_bind(&step, &job->filter.data, sums_bias ? conv->bias.place : conv->w.place);
    if (!sums_bias)
        aw_step_bind(&step, &job->bias.data, conv->bias.place);
    aw_step_bind(&step, &job->residual.data, conv->residual.place);
    if (aw_cpu_has_pairs(job) && job->simd->pairs == AW_PAIRS_IN_RUNS)
        step.prepare = enable_amx;
    return step;
}

aw_status aw_cpu_add_packing(aw_program *program, aw_step *step, char *const *packed,
                             aw_task_fn task, int64_t tasks, int64_t bytes) {
    aw_step_bind(step, packed, aw_program_packed(program, tasks * bytes + AW_LINE_BYTES));
    aw_step packing = *step;
    packing.task = task;
    packing.tasks = tasks;
    packing.packs = true;
    return aw_program_add(program, &packing);
}

aw_order aw_factor_order(const aw_cpu_job *job) {
    const aw_block *input = &job->input;
    bool few = input->count.at[AW_GROUP] * input->count.at[AW_CHANNEL] < aw_cpu_lanes(job);
    return aw_cpu_in_planes(job) && few ? AW_BY_PIXEL : AW_BY_CHANNEL;
}

bool aw_cpu_whole_vectors(const aw_cpu_job *job, const aw_block *tensor, int lanes) {
    bool zeros = !(job->axis[0].pad_mode | job->axis[1].pad_mode | job->axis[2].pad_mode);
    return zeros && tensor->stride.at[lanes] == (int64_t)aw_dtype_size(tensor->dtype) &&
           tensor->count.at[lanes] % aw_cpu_lanes(job) == 0;
}

bool aw_cpu_vectors_in_place(const aw_cpu_job *job, const aw_block *tensor, int lanes) {
    return tensor->dtype == AW_F32 && aw_cpu_whole_vectors(job, tensor, lanes);
}

aw_block aw_cpu_input_for(const aw_cpu_job *job, const aw_region *output, int64_t first,
                          int64_t count) {
    aw_block input = aw_block_slice(job->input, AW_CHANNEL, first, count);
    aw_block_narrow(&input, AW_SAMPLE, output->begin.at[AW_SAMPLE], output->count.at[AW_SAMPLE], 1);
    aw_block_narrow(&input, AW_GROUP, output->begin.at[AW_GROUP], output->count.at[AW_GROUP], 1);
    return input;
}

aw_region aw_cpu_filter_for(const aw_cpu_job *job, const aw_region *output, int64_t first,
                            int64_t count) {
    aw_region filter = {.begin = {{first}},
                        aw_dims_with(job->filter.count, AW_FILTER_INPUT, count)};
    for (int dim = AW_GROUP; dim <= AW_CHANNEL; dim++) {
        filter.begin.at[dim] = output->begin.at[dim];
        filter.count.at[dim] = output->count.at[dim];
    }
    return filter;
}

aw_status aw_cpu_require_gather(const aw_conv_spec *conv) {
    return aw_cpu_gathers(conv) ? AW_OK : AW_REFUSE("it computes no weight or bias gradients");
}

aw_status aw_cpu_require_no_folding(const aw_conv_spec *conv) {
    if (conv->pass == AW_CONV_GRAD_INPUT && !aw_conv_pads_with_zeros(conv))
        return AW_REFUSE("its data gradient and transposed forward pass need zero padding");
    return AW_OK;
}

aw_status aw_cpu_require_f32_sums(const aw_conv_spec *conv) {
    if (conv->dtype == AW_F64 || conv->dtype == AW_I8)
        return AW_REFUSE("it takes f32, f16 or bf16, got %s", aw_dtype_name(conv->dtype));
    return AW_OK;
}

aw_status aw_cpu_require_small_groups(const aw_conv_spec *conv) {
    AW_TRY(aw_cpu_require_f32_sums(conv));
    if (conv->groups == 1 || aw_max(conv->in_channels, conv->out_channels) > SMALL_GROUP)
        return AW_REFUSE("it needs several groups of at most %d channels, got %" PRId64
                         " of %" PRId64 " in and %" PRId64 " out",
                         SMALL_GROUP, conv->groups, conv->in_channels, conv->out_channels);
    return AW_OK;
}
