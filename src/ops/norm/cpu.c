/* cpu_group_norm. A task takes one sample, a slab of channels and a part of the positions, and goes
 * through them in patches. The parts depend on the shape alone, so any number of threads gives the
 * same bits. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "ops/common/strided.h"
#include "ops/norm/norm.h"

#include <math.h>

enum {
    X = AW_GROUP_NORM_X,
    Y = AW_GROUP_NORM_Y,
    WEIGHT = AW_GROUP_NORM_WEIGHT,
    BIAS = AW_GROUP_NORM_BIAS
};
enum { WIDEST_SLAB = 512, LONGEST_ROW = 2048, MOST_PARTS = 256, FEWEST_PATCHES = 4 };

/* Four times the usual, because each channel of a patch costs a merge. */
enum { PATCH_ELEMENTS = 4 * AW_PATCH_ELEMENTS };

typedef struct job {
    const aw_simd *simd;
    aw_group_norm_desc desc;
    aw_norm_shape shape; /* its positions lack the innermost loop, which is `line` */
    aw_loop line;
    bool channel_columns;
    int64_t slab, patch_positions, parts;
    char *address[AW_GROUP_NORM_OPERANDS];
    aw_dtype dtype[AW_GROUP_NORM_OPERANDS];
    int64_t affine_stride[AW_GROUP_NORM_OPERANDS];

    float *moments; /* [moment_parts, samples, groups, moment_channels, 3] */
    int64_t moment_parts, moment_channels;
    float *coefficients; /* NULL where the merge writes statistics */
} job;

typedef struct moments {
    double count, mean, squares;
} moments;

/* Chan's update, which subtracts nothing large. */
static void merge(moments *total, moments part) {
    if (part.count == 0)
        return;
    double share = part.count / (total->count + part.count), distance = part.mean - total->mean;
    total->mean += distance * share;
    total->squares += part.squares + distance * distance * total->count * share;
    total->count += part.count;
}

static void store_moments(float *to, moments given) {
    to[0] = (float)given.count;
    to[1] = (float)given.mean;
    to[2] = (float)(given.squares / given.count);
}

typedef struct share {
    int64_t sample, part;
    int64_t channel, channels;
    int64_t first_patch, end_patch;
} share;

static int64_t slabs_of(const job *all) {
    return aw_ceil_div(all->shape.channels.size, all->slab);
}

static int64_t patches_of(const job *all) {
    return aw_ceil_div(all->line.size, all->patch_positions) *
           aw_loops_volume(&all->shape.positions);
}

static share share_of(const job *all, int64_t task) {
    int64_t slabs = slabs_of(all), channel = task % slabs * all->slab;
    int64_t part = task / slabs % all->parts, patches = patches_of(all);
    return (share){task / slabs / all->parts,
                   part,
                   channel,
                   aw_min(all->slab, all->shape.channels.size - channel),
                   part * patches / all->parts,
                   (part + 1) * patches / all->parts};
}

static aw_strided patch_of(const job *all, const share *mine, int64_t patch, int t) {
    int64_t along = aw_ceil_div(all->line.size, all->patch_positions), offsets[AW_LOOP_TENSORS];
    int64_t first = patch % along * all->patch_positions;
    int64_t positions = aw_min(all->patch_positions, all->line.size - first);
    int64_t channel_stride = all->shape.channels.stride[t], position_stride = all->line.stride[t];
    aw_loops_offsets(&all->shape.positions, patch / along, offsets);
    int64_t offset = offsets[t] + mine->sample * all->shape.samples.stride[t] +
                     mine->channel * channel_stride + first * position_stride;
    if (all->channel_columns)
        return (aw_strided){all->address[t], all->dtype[t],   offset,        positions,
                            mine->channels,  position_stride, channel_stride};
    return (aw_strided){all->address[t], all->dtype[t],  offset,         mine->channels,
                        positions,       channel_stride, position_stride};
}

static void measure_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    share mine = share_of(all, task);
    moments totals[WIDEST_SLAB] = {0};
    for (int64_t patch = mine.first_patch; patch < mine.end_patch; patch++) {
        float mean[WIDEST_SLAB], squares[WIDEST_SLAB];
        aw_strided x = patch_of(all, &mine, patch, X);
        double positions = (double)(all->channel_columns ? x.rows : x.columns);
        all->simd->rows->moments(aw_strided_read(all->simd, &x, scratch), all->channel_columns,
                                 mean, squares);
        for (int64_t c = 0; c < mine.channels; c++)
            merge(&totals[c], (moments){positions, mean[c], squares[c]});
    }
    int64_t row = mine.part * all->shape.samples.size + mine.sample;
    for (int64_t c = 0; c < mine.channels; c++)
        store_moments(all->moments + 3 * (row * all->shape.channels.size + mine.channel + c),
                      totals[c]);
}

static double affine(const job *all, int operand, int64_t channel, double absent) {
    if (!all->address[operand])
        return absent;
    return aw_element(all->dtype[operand], all->address[operand],
                      channel * all->affine_stride[operand]);
}

/* A task is one group of one sample. */
static void merge_task(const void *arguments, int64_t task, void *scratch) {
    (void)scratch;
    const job *all = arguments;
    const aw_norm_shape *shape = &all->shape;
    moments total = {0};
    for (int64_t part = 0; part < all->moment_parts; part++) {
        const float *given =
            all->moments +
            3 * (part * shape->samples.size * shape->groups + task) * all->moment_channels;
        for (int64_t c = 0; c < all->moment_channels; c++, given += 3)
            merge(&total, (moments){given[0], given[1], (double)given[0] * given[2]});
    }
    if (!all->coefficients) {
        store_moments((float *)all->address[AW_GROUP_NORM_STATISTICS] + 3 * task, total);
        return;
    }
    double scale = 1 / sqrt(total.squares / total.count + all->desc.epsilon);
    int64_t plane = shape->samples.size * shape->channels.size;
    for (int64_t i = task * shape->group_channels; i < (task + 1) * shape->group_channels; i++) {
        all->coefficients[i] = (float)total.mean;
        all->coefficients[plane + i] =
            (float)(scale * affine(all, WEIGHT, i % shape->channels.size, 1));
        all->coefficients[2 * plane + i] = (float)affine(all, BIAS, i % shape->channels.size, 0);
    }
}

static void apply_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    share mine = share_of(all, task);
    int64_t plane = all->shape.samples.size * all->shape.channels.size;
    const float *mean = all->coefficients + mine.sample * all->shape.channels.size + mine.channel;
    aw_rows_norm norm = {all->channel_columns, mean,
                         mean + plane,         mean + 2 * plane,
                         all->desc.activation, (float)all->desc.leaky_slope};
    for (int64_t patch = mine.first_patch; patch < mine.end_patch; patch++) {
        aw_strided x = patch_of(all, &mine, patch, X), y = patch_of(all, &mine, patch, Y);
        aw_rows staged = aw_strided_stage(&y, scratch);
        all->simd->rows->normalize(&norm, staged, aw_strided_read(all->simd, &x, scratch));
        aw_strided_write(all->simd, &y, staged);
    }
}

static job job_of(const aw_spec *spec, const aw_device_info *device) {
    job all = {aw_simd_for(device->target), spec->desc.norm, aw_norm_shape_of(spec)};
    const aw_loop *channels = &all.shape.channels;
    all.line = aw_loops_take(&all.shape.positions, 0);
    all.channel_columns =
        all.line.size == 1 ||
        (channels->size > 1 && aw_abs(channels->stride[X]) < aw_abs(all.line.stride[X]));
    all.slab = aw_min(channels->size, all.channel_columns ? WIDEST_SLAB : 8);
    all.patch_positions =
        aw_min(all.channel_columns ? LONGEST_ROW / 8 : LONGEST_ROW, PATCH_ELEMENTS / all.slab);
    all.parts = aw_min(aw_ceil_div(patches_of(&all), FEWEST_PATCHES), MOST_PARTS);
    for (int i = 0; i < AW_GROUP_NORM_OPERANDS; i++) {
        all.dtype[i] = aw_spec_tensor(spec, i)->dtype;
        all.affine_stride[i] = aw_spec_tensor(spec, i)->strides[0];
    }
    return all;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    double elements = aw_norm_traffic(aw_spec_of(problem));
    aw_offers_add(
        offers, (aw_offer){.microseconds = aw_cpu_pass_microseconds(elements, device->processors)});
    return AW_OK;
}

static aw_status add_step(aw_program *program, aw_step step, aw_task_fn task, int64_t tasks) {
    step.task = task;
    step.tasks = tasks;
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    (void)config;
    const aw_spec *spec = aw_spec_of(problem);
    job all = job_of(spec, device);
    bool measures = spec->pass != AW_GROUP_NORM_APPLY,
         applies = spec->pass != AW_GROUP_NORM_MEASURE;
    int64_t samples = all.shape.samples.size, tasks = samples * slabs_of(&all) * all.parts;
    int64_t triples = 3 * samples * all.shape.channels.size * (int64_t)sizeof(float);
    all.moment_parts =
        measures ? all.parts : aw_spec_tensor(spec, AW_GROUP_NORM_STATISTICS)->shape[0];
    all.moment_channels = measures ? all.shape.group_channels : 1;
    aw_step step = {.arguments = &all, .argument_bytes = sizeof all};
    for (int i = 0; i < AW_GROUP_NORM_OPERANDS; i++)
        aw_step_bind(&step, &all.address[i], aw_spec_place(spec, i));
    aw_step_bind(&step, &all.moments,
                 measures ? aw_program_workspace(program, all.parts * triples)
                          : aw_spec_place(spec, AW_GROUP_NORM_STATISTICS));
    if (applies)
        aw_step_bind(&step, &all.coefficients, aw_program_workspace(program, triples));
    if (measures)
        AW_TRY(add_step(program, step, measure_task, tasks));
    AW_TRY(add_step(program, step, merge_task, samples * all.shape.groups));
    return applies ? add_step(program, step, apply_task, tasks) : AW_OK;
}

const aw_solver aw_norm_cpu_solver = {
    .name = "cpu_group_norm", .revision = 1, .offer = offer, .build = build};
