/* cpu_group_norm: the steps of norm.h, over patches. */
#include "base/arithmetic.h"
#include "base/dtype.h"
#include "ops/norm/patches.h"

#include <math.h>

enum {
    X = AW_GROUP_NORM_X,
    Y = AW_GROUP_NORM_Y,
    WEIGHT = AW_GROUP_NORM_WEIGHT,
    BIAS = AW_GROUP_NORM_BIAS
};
typedef struct job {
    const aw_simd *simd;
    aw_group_norm_desc desc;
    aw_patches patches;
    char *address[AW_GROUP_NORM_OPERANDS];
    aw_dtype dtype[AW_GROUP_NORM_OPERANDS];
    int64_t affine_stride[AW_GROUP_NORM_OPERANDS];

    float *moments; /* [moment_parts, samples, groups, moment_channels, 3] */
    int64_t moment_parts, moment_channels;
    float *coefficients; /* NULL where the merge writes statistics */
} job;

static void measure_task(const void *arguments, int64_t task, void *scratch) {
    const job *all = arguments;
    aw_patches_measure(all->simd, &all->patches, task, all->address[X], all->moments, scratch);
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
    const aw_norm_shape *shape = &all->patches.shape;
    aw_moments total = {0};
    for (int64_t part = 0; part < all->moment_parts; part++) {
        const float *given =
            all->moments +
            3 * (part * shape->samples.size * shape->groups + task) * all->moment_channels;
        for (int64_t c = 0; c < all->moment_channels; c++, given += 3)
            aw_moments_merge(&total, (aw_moments){given[0], given[1], (double)given[0] * given[2]});
    }
    if (!all->coefficients) {
        aw_moments_store((float *)all->address[AW_GROUP_NORM_STATISTICS] + 3 * task, total);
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
    aw_rows_norm norm = {.mean = all->coefficients,
                         .activation = all->desc.activation,
                         .leaky_slope = (float)all->desc.leaky_slope};
    aw_patches_apply(all->simd, &all->patches, task, norm, all->address[X], all->address[Y],
                     scratch);
}

static job job_of(const aw_spec *spec, const aw_device_info *device) {
    job all = {aw_simd_for(device->target), spec->desc.norm,
               aw_patches_of(aw_norm_shape_of(spec), aw_spec_tensor(spec, X)->dtype)};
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
    int64_t samples = all.patches.shape.samples.size, tasks = aw_patches_tasks(&all.patches);
    int64_t triples = 3 * samples * all.patches.shape.channels.size * (int64_t)sizeof(float);
    all.moment_parts =
        measures ? all.patches.parts : aw_spec_tensor(spec, AW_GROUP_NORM_STATISTICS)->shape[0];
    all.moment_channels = measures ? all.patches.shape.group_channels : 1;
    aw_step step = {.arguments = &all, .argument_bytes = sizeof all};
    for (int i = 0; i < AW_GROUP_NORM_OPERANDS; i++)
        aw_step_bind(&step, &all.address[i], aw_spec_place(spec, i));
    aw_step_bind(&step, &all.moments,
                 measures ? aw_program_workspace(program, all.patches.parts * triples)
                          : aw_spec_place(spec, AW_GROUP_NORM_STATISTICS));
    if (applies)
        aw_step_bind(&step, &all.coefficients, aw_program_workspace(program, triples));
    if (measures)
        AW_TRY(add_step(program, step, measure_task, tasks));
    AW_TRY(add_step(program, step, merge_task, samples * all.patches.shape.groups));
    return applies ? add_step(program, step, apply_task, tasks) : AW_OK;
}

const aw_solver aw_norm_cpu_solver = {
    .name = "cpu_group_norm", .revision = 1, .offer = offer, .build = build};
