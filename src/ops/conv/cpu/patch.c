#include "ops/conv/cpu/patch.h"

aw_gather_axis aw_patch_axis(const aw_cpu_job *job, int axis, int64_t first, int64_t end) {
    bool backward = job->pass == AW_CONV_GRAD_INPUT;
    aw_conv_spec line = {.pass = backward ? AW_CONV_GRAD_INPUT : AW_CONV_FORWARD,
                         .axis = {job->axis[axis]}};
    aw_gather_axis gather = aw_gather_phase(&line, 0, first);
    if (!backward)
        gather.in_start += first * gather.in_step;
    gather.outputs = aw_ceil_div(end - first, gather.out_step);
    gather.out_start = 0;
    return gather;
}

aw_patch aw_patch_of(const aw_cpu_job *job, const aw_region *region) {
    aw_patch patch;
    for (int i = 0; i < 3; i++) {
        int64_t first = region->begin.at[AW_SPACE + i];
        patch.axis[i] = aw_patch_axis(job, i, first, first + region->count.at[AW_SPACE + i]);
        patch.axis[i].taps = aw_ceil_div(job->axis[i].filter, aw_abs(patch.axis[i].tap_step));
    }
    return patch;
}

aw_patch aw_patch_taps(aw_patch patch, const aw_region *taps) {
    for (int i = 0; i < 3; i++) {
        aw_gather_axis *axis = &patch.axis[i];
        axis->taps = taps->count.at[AW_SPACE + i];
        axis->tap_start += taps->begin.at[AW_SPACE + i] * axis->tap_step;
        axis->in_start += taps->begin.at[AW_SPACE + i] * axis->in_tap_step;
    }
    return patch;
}

/* The outputs from `first` on that meet the same taps within an input of `size`, and those taps,
 * which may be none. Outputs and taps are counted from the axis's own first. */
static aw_gather_axis inside(const aw_gather_axis *axis, int64_t size, int64_t first) {
    int64_t at = axis->in_start + first * axis->in_step, step = axis->in_tap_step;
    int64_t begin = aw_ceil_div(aw_max(-at, 0), step);
    int64_t end = aw_min(aw_ceil_div(aw_max(size - at, 0), step), axis->taps), outputs = 1;
    if (!begin && end == axis->taps)
        outputs = aw_ceil_div(size - at - (end - 1) * step, axis->in_step);
    return (aw_gather_axis){.outputs = aw_min(outputs, axis->outputs - first),
                            .out_start = first,
                            .out_step = 1,
                            .taps = aw_max(end - begin, 0),
                            .tap_start = begin,
                            .tap_step = 1,
                            .in_start = at + begin * step,
                            .in_step = axis->in_step,
                            .in_tap_step = step};
}

/* The longest stretch of a row goes first, since it reads memory in order. */
void aw_visit_inside(const aw_patch *patch, const aw_block *input, aw_patch_visitor visit,
                     void *context) {
    const aw_gather_axis *axis = patch->axis;
    const int64_t *size = &input->count.at[AW_SPACE];
    int64_t middle = aw_ceil_div(aw_max(-axis[2].in_start, 0), axis[2].in_step) % axis[2].outputs;
    aw_patch part;
    for (int64_t d = 0; d < axis[0].outputs; d += part.axis[0].outputs) {
        part.axis[0] = inside(&axis[0], size[0], d);
        for (int64_t h = 0; h < axis[1].outputs; h += part.axis[1].outputs) {
            part.axis[1] = inside(&axis[1], size[1], h);
            for (int64_t w = 0; w < axis[2].outputs; w += part.axis[2].outputs) {
                part.axis[2] = inside(&axis[2], size[2], (middle + w) % axis[2].outputs);
                visit(context, &part, false);
            }
        }
    }
}

typedef struct walk {
    const aw_cpu_job *job;
    const aw_region *region;
    aw_patch_visitor visit;
    void *context;
    aw_patch patch;
} walk;

/* On each axis the phases come before the padding, so an output is set before it is added to. */
static void walk_axis(walk *state, int axis, bool folds) {
    if (axis == 3) {
        state->visit(state->context, &state->patch, folds);
        return;
    }
    const aw_conv_axis *given = &state->job->axis[axis];
    aw_gather_axis *gather = &state->patch.axis[axis];
    bool backward = state->job->pass == AW_CONV_GRAD_INPUT;
    int64_t first = state->region->begin.at[AW_SPACE + axis];
    int64_t count = state->region->count.at[AW_SPACE + axis];
    for (int64_t phase = 0; phase < (backward ? aw_min(given->stride, count) : 1); phase++) {
        *gather = aw_patch_axis(state->job, axis, first + phase, first + count);
        gather->out_start = phase;
        walk_axis(state, axis + 1, folds);
    }
    if (!backward || given->pad_mode == AW_PAD_ZERO)
        return;
    for (int64_t i = 0; i < given->pad_low + given->pad_high; i++) {
        int64_t at = i - given->pad_low + (i < given->pad_low ? 0 : given->in);
        int64_t image = aw_conv_source(given, at) - first;
        if (image < 0 || image >= count)
            continue;
        *gather = aw_patch_axis(state->job, axis, at, at + 1);
        gather->out_start = image;
        walk_axis(state, axis + 1, true);
    }
}

void aw_visit_patches(const aw_cpu_job *job, const aw_region *region, aw_patch_visitor visit,
                      void *context) {
    walk state = {.job = job, .region = region, .visit = visit, .context = context};
    walk_axis(&state, 0, false);
}
