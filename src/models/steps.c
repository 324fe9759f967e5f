/* A convolution measures its result for the norm that reads it, unless it runs in bands. It takes
 * in the norm before it where a solver does that without a copy of x; elsewhere a norm of its own
 * needs less memory, since it can overwrite its input. */
#include "models/steps.h"

#include "base/memory.h"

#include <anywave/attention.h>
#include <anywave/conv.h>
#include <anywave/norm.h>

#include <string.h>

enum { SLIGHT_WORKSPACE = 1 << 20, MODEST_WORKSPACE = 1 << 26, AMPLE_WORKSPACE = 1 << 30 };

typedef struct planner {
    aw_layer_steps *steps;
    const aw_schedule *schedule;
    const aw_setup *setup;
    const aw_candidate *known; /* unless NULL, the choice to try first */
} planner;

static aw_status create_plan(const planner *to, const aw_problem *problem, aw_plan **plan) {
    aw_status status = AW_UNSUPPORTED;
    if (to->known) {
        aw_plan_options same = {sizeof same, to->known->solver, to->known->config};
        status = aw_plan_create(to->setup->device, problem, &same, plan);
    }
    for (size_t most = to->steps->workspace;
         most && most < AMPLE_WORKSPACE && status == AW_UNSUPPORTED; most *= 4) {
        aw_plan_options frugal = {sizeof frugal, .limit_workspace = true, .workspace_limit = most};
        status = aw_plan_create(to->setup->device, problem, &frugal, plan);
    }
    return status == AW_UNSUPPORTED ? aw_plan_create(to->setup->device, problem, NULL, plan)
                                    : status;
}

static aw_status find_plan(const planner *to, const aw_problem *problem,
                           const aw_shared_plan **found) {
    aw_shared_plan fresh = {to->steps->plans, .choice.size = sizeof fresh.choice,
                            .problem.size = sizeof fresh.problem};
    AW_TRY(aw_problem_describe(problem, &fresh.problem));
    for (*found = to->steps->plans; *found; *found = (*found)->next)
        if (!strcmp((*found)->problem.line, fresh.problem.line))
            return AW_OK;
    AW_TRY(create_plan(to, problem, &fresh.plan));
    aw_plan_describe(fresh.plan, &fresh.choice);
    aw_shared_plan *kept = aw_host_copy(&fresh, sizeof fresh);
    if (!kept) {
        aw_plan_destroy(fresh.plan);
        return AW_OUT_OF_MEMORY;
    }
    *found = to->steps->plans = kept;
    return AW_OK;
}

/* Destroys the problem. */
static aw_status solve(const planner *to, aw_problem *problem, const aw_shared_plan **found) {
    aw_status status = find_plan(to, problem, found);
    aw_problem_destroy(problem);
    return status;
}

static aw_tensor_desc image_of(const planner *to, int layer, int64_t rows) {
    int64_t channels = to->schedule->net->layers[layer].channels,
            width = to->schedule->width[layer];
    return (aw_tensor_desc){sizeof(aw_tensor_desc),
                            to->setup->options.dtype,
                            4,
                            {1, channels, rows, width},
                            {rows * width * channels, 1, width * channels, channels}};
}

/* The first input of a layer, which may be its stretch's crop of an earlier one's result. */
static aw_tensor_desc input_of(const planner *to, int layer) {
    const aw_stretch *stretch = to->steps->of[layer].stretch;
    int input = aw_layer_input(to->schedule->net, layer, 0);
    return image_of(to, input, aw_stretch_rows(to->schedule, stretch, input, stretch->rows));
}

static aw_tensor_desc vector_of(const aw_layer *layer) {
    return (aw_tensor_desc){sizeof(aw_tensor_desc), AW_F32, 1, {layer->channels}, {1}};
}

static aw_tensor_desc statistics_of(const aw_layer *measured, int64_t parts) {
    int64_t groups = measured->measured_groups;
    return (aw_tensor_desc){sizeof(aw_tensor_desc),         AW_F32,       4, {parts, 1, groups, 3},
                            {3 * groups, 3 * groups, 3, 1}, sizeof(float)};
}

static aw_tensor_desc statistics_for(const planner *to, int norm) {
    int measured = aw_layer_input(to->schedule->net, norm, 0);
    return statistics_of(&to->schedule->net->layers[measured],
                         to->steps->of[measured].stretch->bands);
}

static aw_conv_desc describe_conv(const aw_layer *layer, const aw_vae_options *options,
                                  bool cropped) {
    aw_conv_desc conv = {sizeof conv, .activation = layer->activation,
                         .allow_tf32 = options->allow_tf32,
                         .upsample = layer->kind == AW_LAYER_UPSAMPLE};
    for (int axis = 0; axis < 2 && layer->window > 1; axis++) {
        bool wraps = options->circular[axis] && (axis || !cropped); /* a crop has its border */
        conv.stride[axis] = layer->halves ? 2 : 1;
        conv.pad_low[axis] = !layer->pads_end_only;
        conv.pad_high[axis] = 1;
        conv.pad_mode[axis] = wraps ? AW_PAD_CIRCULAR : AW_PAD_ZERO;
    }
    return conv;
}

static aw_status plan_conv(const planner *to, int i) {
    const aw_layer *layer = &to->schedule->net->layers[i], *norm = layer->inputs[0];
    aw_layer_step *step = &to->steps->of[i];
    bool cropped = step->stretch->bands > 1;
    aw_conv_desc conv = describe_conv(layer, &to->setup->options, cropped);
    aw_tensor_desc x = input_of(to, i), filter, bias = vector_of(layer), affine = vector_of(norm);
    aw_tensor_desc given, taken = statistics_of(layer, 1);
    AW_TRY(aw_weights_filter(layer, x.dtype, &filter));
    const aw_tensor_desc *tensors[AW_CONV_FUSED_OPERANDS] = {
        &x, &filter, &step->tensor, layer->unbiased ? NULL : &bias,
        layer->inputs[1] ? &step->tensor : NULL};
    if (layer->measured_groups && !cropped)
        tensors[AW_CONV_Y_STATISTICS] = &taken;
    if (step->takes_norm) {
        given = statistics_for(to, i - 1);
        conv.norm_groups = norm->groups;
        conv.norm_epsilon = norm->epsilon;
        conv.input_activation = norm->activation;
        tensors[AW_CONV_X_STATISTICS] = &given;
        tensors[AW_CONV_NORM_WEIGHT] = tensors[AW_CONV_NORM_BIAS] = &affine;
    }
    aw_problem *problem = NULL;
    AW_TRY(aw_conv_problem(AW_CONV_FORWARD, &conv, tensors, AW_COUNT(tensors), &problem));
    return solve(to, problem, &step->plan);
}

/* Plans the convolution after a norm that nothing else reads. Without the norm it keeps to the
 * choice that was made with it, whose kernels are loaded, unless the copy of x may have
 * crowded better solvers out of the workspace. */
static aw_status plan_after_norm(const planner *to, int i) {
    aw_layer_step *step = &to->steps->of[i];
    planner again = *to;
    size_t bytes = 0;
    AW_TRY(aw_tensor_bytes(&step[-1].tensor, &bytes));
    step->takes_norm = true;
    aw_status status = plan_conv(to, i);
    if (status != AW_UNSUPPORTED) { /* which a workspace limit may give */
        AW_TRY(status);
        const aw_candidate *choice = &step->plan->choice;
        size_t workspace = choice->workspace - choice->packed;
        again.known = bytes <= MODEST_WORKSPACE && !to->steps->workspace ? choice : NULL;
        if (workspace < bytes || workspace < SLIGHT_WORKSPACE)
            return AW_OK;
    }
    step->takes_norm = false;
    return plan_conv(&again, i);
}

static aw_status plan_norm(const planner *to, int i) {
    const aw_layer *layer = &to->schedule->net->layers[i];
    aw_layer_step *step = &to->steps->of[i];
    if (layer->last_reader == i + 1)
        AW_TRY(plan_after_norm(to, i + 1));
    if (step[1].takes_norm)
        return AW_OK;
    aw_group_norm_desc norm = {sizeof norm, layer->groups, layer->epsilon, layer->activation};
    aw_tensor_desc affine = vector_of(layer), statistics = statistics_for(to, i);
    const aw_tensor_desc *tensors[] = {&step->tensor, &step->tensor, &affine, &affine, &statistics};
    aw_problem *problem = NULL;
    AW_TRY(aw_group_norm_problem(AW_GROUP_NORM_APPLY, &norm, tensors, AW_COUNT(tensors), &problem));
    return solve(to, problem, &step->plan);
}

static aw_status plan_attention(const planner *to, aw_layer_step *step) {
    const int64_t *shape = step->tensor.shape;
    aw_attention_desc attention = {sizeof attention};
    aw_tensor_desc rows = {
        sizeof rows, step->tensor.dtype, 2, {shape[2] * shape[3], shape[1]}, {shape[1], 1}};
    const aw_tensor_desc *tensors[] = {&rows, &rows, &rows, &rows};
    aw_problem *problem = NULL;
    AW_TRY(aw_attention_problem(&attention, tensors, AW_COUNT(tensors), &problem));
    return solve(to, problem, &step->plan);
}

static aw_status plan_measures(const planner *to, int i) {
    const aw_layer *layer = &to->schedule->net->layers[i];
    aw_layer_step *step = &to->steps->of[i];
    int64_t band_rows = aw_stretch_rows(to->schedule, step->stretch, i, step->stretch->band_rows);
    const int64_t rows[] = {band_rows,
                            to->schedule->height[i] - (step->stretch->bands - 1) * band_rows};
    int64_t pitch = aw_schedule_row_bytes(to->schedule, i);
    for (int k = 0; k < AW_COUNT(rows); k++) {
        aw_group_norm_desc norm = {sizeof norm, layer->measured_groups};
        aw_tensor_desc band = image_of(to, i, rows[k]), statistics = statistics_of(layer, 1);
        band.alignment = (size_t)(pitch & -pitch);
        const aw_tensor_desc *tensors[] = {&band, [AW_GROUP_NORM_STATISTICS] = &statistics};
        aw_problem *problem = NULL;
        AW_TRY(aw_group_norm_problem(AW_GROUP_NORM_MEASURE, &norm, tensors, AW_COUNT(tensors),
                                     &problem));
        AW_TRY(solve(to, problem, &step->measures[k]));
    }
    return AW_OK;
}

void aw_layer_steps_begin(aw_layer_steps *steps, const aw_schedule *schedule,
                          const aw_setup *setup) {
    const planner to = {steps, schedule, setup};
    const aw_stretch *stretch = schedule->stretches;
    steps->of[0] = (aw_layer_step){stretch, image_of(&to, 0, schedule->height[0])};
    for (int i = 1; i < schedule->net->count; i++) {
        stretch += i > stretch->last;
        int64_t rows = aw_stretch_rows(schedule, stretch, i, stretch->rows);
        steps->of[i] = (aw_layer_step){stretch, image_of(&to, i, rows)};
    }
}

aw_status aw_layer_steps_plan(aw_layer_steps *steps, const aw_schedule *schedule,
                              const aw_setup *setup, int layer) {
    const planner to = {steps, schedule, setup};
    const aw_layer *it = &schedule->net->layers[layer];
    if (it->kind == AW_LAYER_NORM)
        AW_TRY(plan_norm(&to, layer));
    else if (it->kind == AW_LAYER_ATTENTION)
        AW_TRY(plan_attention(&to, &steps->of[layer]));
    else if (!steps->of[layer].plan)
        AW_TRY(plan_conv(&to, layer));
    return it->measured_groups && steps->of[layer].stretch->bands > 1 ? plan_measures(&to, layer)
                                                                      : AW_OK;
}

void aw_layer_steps_free(aw_layer_steps *steps) {
    while (steps->plans) {
        aw_shared_plan *first = steps->plans;
        steps->plans = first->next;
        aw_plan_destroy(first->plan);
        aw_host_free(first);
    }
}
