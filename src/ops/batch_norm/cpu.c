/* cpu_batch_norm: the steps of batch_norm.h, on group norm's patches. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "ops/batch_norm/batch_norm.h"
#include "ops/norm/patches.h"

#include <math.h>

#define DEVICE static inline

static float inverse_root(float x) {
    return 1 / sqrtf(x);
}

static float read_vector(const aw_channel_vector *vector, int64_t channel) {
    return (float)aw_element((aw_dtype)vector->dtype, vector->base, channel * vector->stride);
}

static void write_vector(const aw_channel_vector *vector, int64_t channel, float value) {
    aw_set_element((aw_dtype)vector->dtype, vector->base, channel * vector->stride, value);
}

#include "ops/batch_norm/channel.cuh"

enum { X, OUT, DY, TENSORS }; /* as the shape's strides */
enum { TASK_CHANNELS = 64, LANES = 16 };

typedef struct job {
    const aw_simd *simd;
    aw_patches patches;
    aw_channel_args channels;
    char *address[TENSORS];
} job;

static void measure_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    aw_patches_measure(all->simd, &all->patches, task, all->address[X], all->channels.partials,
                       scratch);
}

static coefficients work_out(const aw_channel_args *args, int64_t channel) {
    aw_moments total = {0};
    double sum = 0, moment = 0;
    for (int64_t part = 0; part < args->parts && (args->measured || args->concludes); part++) {
        const float *from =
            args->partials + (args->concludes ? 2 : 3) * (part * args->channels + channel);
        if (args->concludes) {
            sum += from[0];
            moment += from[1];
        } else {
            aw_moments_merge(&total, (aw_moments){from[0], from[1], (double)from[0] * from[2]});
        }
    }
    if (args->concludes)
        return conclude_channel(args, channel, (float)sum, (float)moment);
    return prepare_channel(args, channel, (float)total.mean,
                           (float)(total.squares * args->inverse_count));
}

static void channel_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const aw_channel_args *args = &((const job *)arguments)->channels;
    int64_t end = aw_min((task + 1) * TASK_CHANNELS, args->channels);
    for (int64_t channel = task * TASK_CHANNELS; channel < end; channel++) {
        coefficients found = work_out(args, channel);
        for (int i = 0; i < AW_COEFFICIENTS; i++)
            args->coefficients[i * args->channels + channel] = found.plane[i];
    }
}

static void apply_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    aw_patches_apply(all->simd, &all->patches, task,
                     (aw_rows_norm){.mean = all->channels.coefficients}, all->address[X],
                     all->address[OUT], scratch);
}

static aw_rows read_patch(const job *all, const aw_share *mine, int64_t patch, int t,
                          float *scratch) {
    aw_strided from = aw_share_patch(&all->patches, mine, patch, t, all->address[t]);
    return aw_strided_read(all->simd, &from, scratch + t * AW_NORM_PATCH_ELEMENTS);
}

/* Adds to a sum for each column. `step` is 1 where the columns are channels, and 0 in one channel.
 */
static inline void add_columns(float *restrict sums, float *restrict moments, const float *x,
                               const float *dy, const float *mean, int step, int64_t columns) {
    for (int64_t c = 0; c < columns; c++) {
        sums[c] += dy[c];
        moments[c] += dy[c] * (x[c] - mean[c * step]);
    }
}

/* A patch is summed in f32, and the patches in f64. */
static void sum_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    aw_share mine = aw_share_of(&all->patches, task);
    const float *mean = all->channels.coefficients + mine.channel;
    int64_t lanes = all->patches.channel_columns ? 1 : LANES;
    double totals[AW_WIDEST_SLAB][2] = {{0}};
    for (int64_t patch = mine.first_patch; patch < mine.end_patch; patch++) {
        aw_rows x = read_patch(all, &mine, patch, X, scratch);
        aw_rows dy = read_patch(all, &mine, patch, DY, scratch);
        float sums[AW_WIDEST_SLAB] = {0}, moments[AW_WIDEST_SLAB] = {0};
        for (int64_t r = 0; r < x.count; r++) {
            const float *x_row = x.at + r * x.pitch, *dy_row = dy.at + r * dy.pitch;
            if (lanes == 1)
                add_columns(sums, moments, x_row, dy_row, mean, 1, x.columns);
            for (int64_t c = 0; c < x.columns && lanes > 1; c += LANES)
                add_columns(sums + r * LANES, moments + r * LANES, x_row + c, dy_row + c, mean + r,
                            0, aw_min(LANES, x.columns - c));
        }
        for (int64_t i = 0; i < mine.channels * lanes; i++) {
            totals[i / lanes][0] += sums[i];
            totals[i / lanes][1] += moments[i];
        }
    }
    float *to = all->channels.partials + 2 * (mine.part * all->channels.channels + mine.channel);
    for (int64_t i = 0; i < 2 * mine.channels; i++)
        to[i] = (float)totals[i / 2][i % 2];
}

/* `own` is the first column's mean, and the other coefficients are planes apart. */
static inline void distribute_row(float *restrict dx, const float *x, const float *dy,
                                  const float *own, int64_t plane, int step, int64_t columns) {
    for (int64_t c = 0; c < columns; c++, own += step)
        dx[c] = dy[c] * own[AW_GAINS * plane] +
                ((x[c] - own[AW_MEANS * plane]) * own[AW_SLOPES * plane] + own[AW_SHIFTS * plane]);
}

/* Each row goes through a buffer, since dx may be x or dy. */
static void distribute_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    aw_share mine = aw_share_of(&all->patches, task);
    const float *own = all->channels.coefficients + mine.channel;
    float *row = (float *)scratch + TENSORS * AW_NORM_PATCH_ELEMENTS;
    for (int64_t patch = mine.first_patch; patch < mine.end_patch; patch++) {
        aw_rows x = read_patch(all, &mine, patch, X, scratch);
        aw_rows dy = read_patch(all, &mine, patch, DY, scratch);
        aw_strided to = aw_share_patch(&all->patches, &mine, patch, OUT, all->address[OUT]);
        aw_rows dx = aw_strided_stage(&to, scratch);
        for (int64_t r = 0; r < x.count; r++) {
            const float *x_row = x.at + r * x.pitch, *dy_row = dy.at + r * dy.pitch;
            if (all->patches.channel_columns)
                distribute_row(row, x_row, dy_row, own, all->channels.channels, 1, x.columns);
            else
                distribute_row(row, x_row, dy_row, own + r, all->channels.channels, 0, x.columns);
            memcpy(dx.at + r * dx.pitch, row, (size_t)x.columns * sizeof *row);
        }
        aw_strided_write(all->simd, &to, dx);
    }
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = aw_batch_norm_traffic(aw_spec_of(problem));
    aw_offers_add(
        offers, (aw_offer){.microseconds = aw_cpu_pass_microseconds(elements, device->processors)});
    return AW_OK;
}

static aw_status add_step(aw_program *program, aw_step step, aw_task_fn task) {
    const job *all = step.arguments;
    step.task = task;
    step.tasks = task == channel_task ? aw_ceil_div(all->channels.channels, TASK_CHANNELS)
                                      : aw_patches_tasks(&all->patches);
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    const int operands[TENSORS] = {AW_BATCH_NORM_X, aw_problem_output(problem), AW_BATCH_NORM_DY};
    job all = {aw_simd_for(device->target),
               aw_patches_of(aw_batch_norm_shape_of(spec), aw_spec_tensor(spec, X)->dtype)};
    all.channels = (aw_channel_args){.parts = all.patches.parts, .copies = 1};
    aw_step step = {.arguments = &all, .argument_bytes = sizeof all};
    aw_batch_norm_bind(&step, &all.channels, spec);
    int64_t plane_bytes = all.channels.channels * (int64_t)sizeof(float);
    aw_step_bind(&step, &all.channels.coefficients,
                 aw_program_workspace(program, AW_COEFFICIENTS * plane_bytes));
    if (spec->pass != AW_BATCH_NORM_INFERENCE)
        aw_step_bind(&step, &all.channels.partials,
                     aw_program_workspace(program, 3 * all.patches.parts * plane_bytes));
    for (int t = 0; t < TENSORS; t++)
        if (aw_spec_has(spec, operands[t]))
            aw_step_bind(&step, &all.address[t], aw_spec_place(spec, operands[t]));
    if (all.channels.measured)
        AW_TRY(add_step(program, step, measure_task));
    AW_TRY(add_step(program, step, channel_task));
    if (spec->pass != AW_BATCH_NORM_BACKWARD)
        return add_step(program, step, apply_task);
    AW_TRY(add_step(program, step, sum_task));
    all.channels.concludes = true;
    AW_TRY(add_step(program, step, channel_task));
    return add_step(program, step, distribute_task);
}

const aw_solver aw_batch_norm_cpu_solver = {
    .name = "cpu_batch_norm", .revision = 1, .offer = offer, .build = build};
