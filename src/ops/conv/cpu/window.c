#include "ops/conv/cpu/window.h"

/* One axis as it is staged: `runs` runs of `length` positions that lie `unit` apart in the input.
 * Run r starts at tap r. Within a run, outputs are `step` positions apart and taps `shift`. */
typedef struct spread {
    int64_t runs, length, unit, step, shift;
} spread;

/* A stride leaves a choice between one run of every position and a run for each remainder. Where
 * taps are so far apart that they share nothing, each gets a run of its own. */
static spread spread_of(const aw_gather_axis *axis, aw_spacing spacing) {
    int64_t outputs = axis->outputs, taps = axis->taps;
    int64_t unit = taps > 1 ? aw_gcd(axis->in_step, axis->in_tap_step) : axis->in_step;
    int64_t step = axis->in_step / unit, shift = taps > 1 ? axis->in_tap_step / unit : 0;
    spread whole = {1, (outputs - 1) * step + (taps - 1) * shift + 1, unit, step, shift};
    spread split = {aw_min(taps, step), outputs + (taps - 1) / step * shift, axis->in_step, 1,
                    shift};
    if (spacing == AW_EVEN_TAPS)
        return whole;
    if (split.runs * split.length > taps * outputs)
        split = (spread){taps, outputs, axis->in_step, 1, 0};
    return spacing == AW_SMALLEST && whole.length <= split.runs * split.length ? whole : split;
}

aw_dims aw_window_counts(const aw_dims *input, const aw_patch *patch, aw_spacing spacing) {
    aw_dims count = *input;
    for (int i = 0; i < 3; i++) {
        spread axis = spread_of(&patch->axis[i], spacing);
        count.at[AW_SAMPLE] *= axis.runs;
        count.at[AW_SPACE + i] = axis.length;
    }
    return count;
}

/* Copies one run of each axis, a straight stretch at a time. */
typedef struct run_copy {
    const aw_cpu_job *job;
    int64_t start[3], unit[3];
} run_copy;

static void copy_run(const run_copy *run, aw_block to, aw_block from, int axis) {
    if (axis == 3) {
        aw_block_copy(run->job->simd, &to, &from);
        return;
    }
    const aw_conv_axis *padding = &run->job->axis[axis];
    bool zeros = run->job->pass == AW_CONV_GRAD_INPUT || padding->pad_mode == AW_PAD_ZERO;
    int dim = AW_SPACE + axis;
    int64_t length = to.count.at[dim], size = from.count.at[dim], unit = run->unit[axis];
    for (int64_t done = 0, count = 0; done < length; done += count) {
        int64_t at = run->start[axis] + done * unit, source = at;
        if (at >= 0 && at < size) {
            count = aw_ceil_div(size - at, unit);
        } else if (zeros) {
            count = at < 0 ? aw_ceil_div(-at, unit) : length;
            source = -1;
        } else {
            count = 1;
            source = aw_conv_source(padding, at);
        }
        count = aw_min(count, length - done);
        aw_block stretch = aw_block_slice(to, dim, done, count), origin = from;
        if (source < 0) {
            aw_block_clear(&stretch);
            continue;
        }
        aw_block_narrow(&origin, dim, source, count, unit);
        copy_run(run, stretch, origin, axis + 1);
    }
}

static void copy_runs(const aw_cpu_job *job, aw_block staged, const aw_block *input,
                      const aw_patch *patch, const spread axes[3]) {
    int64_t samples = input->count.at[AW_SAMPLE], done = 0;
    aw_dims runs = {{axes[0].runs, axes[1].runs, axes[2].runs}}, index = {0};
    staged.count.at[AW_CHANNEL] = input->count.at[AW_CHANNEL];
    do {
        run_copy run = {.job = job};
        for (int i = 0; i < 3; i++) {
            run.start[i] = patch->axis[i].in_start + index.at[i] * patch->axis[i].in_tap_step;
            run.unit[i] = axes[i].unit;
        }
        copy_run(&run, aw_block_slice(staged, AW_SAMPLE, done++ * samples, samples), *input, 0);
    } while (aw_dims_next(&index, &runs));
}

aw_window aw_window_stage(const aw_cpu_job *job, const aw_block *input, const aw_patch *patch,
                          aw_staging staging, char **memory) {
    int64_t channels = input->count.at[AW_CHANNEL];
    aw_dims count = aw_window_counts(&input->count, patch, staging.spacing);
    count.at[AW_CHANNEL] = staging.pairs ? aw_cpu_paired(job, channels) : channels;
    aw_block staged =
        aw_block_take_clean(memory, staging.pairs ? AW_BF16 : job->work, &count, staging.order);
    aw_window window = {.first = staged, .staged = count};
    window.first.count = input->count;

    spread axes[3];
    int64_t run_stride = input->count.at[AW_SAMPLE] * staged.stride.at[AW_SAMPLE];
    for (int i = 2; i >= 0; run_stride *= axes[i--].runs) {
        int dim = AW_SPACE + i;
        axes[i] = spread_of(&patch->axis[i], staging.spacing);
        window.taps[i] = (aw_window_taps){patch->axis[i].taps, axes[i].runs, run_stride,
                                          axes[i].shift * staged.stride.at[dim]};
        window.first.count.at[dim] = patch->axis[i].outputs;
        window.first.stride.at[dim] *= axes[i].step;
    }
    if (count.at[AW_CHANNEL] > channels)
        aw_block_clear(&staged);
    copy_runs(job, staged, input, patch, axes);
    if (staging.pairs)
        aw_block_narrow(&window.first, AW_CHANNEL, 0, count.at[AW_CHANNEL] / 2, 2);
    return window;
}

bool aw_window_unstaged(const aw_block *input, const aw_patch *patch, aw_window *window) {
    *window = (aw_window){.first = *input};
    for (int i = 0; i < 3; i++) {
        const aw_gather_axis *axis = &patch->axis[i];
        int dim = AW_SPACE + i;
        int64_t reach = (axis->outputs - 1) * axis->in_step + (axis->taps - 1) * axis->in_tap_step;
        if (axis->in_start < 0 || axis->in_start + reach >= input->count.at[dim])
            return false;
        int64_t shift = axis->taps > 1 ? axis->in_tap_step * input->stride.at[dim] : 0;
        window->taps[i] = (aw_window_taps){.count = axis->taps, .runs = 1, .shift = shift};
        aw_block_narrow(&window->first, dim, axis->in_start, axis->outputs, axis->in_step);
    }
    return true;
}

int64_t aw_list_taps(aw_offsets *list, const aw_window *window, const aw_dims *filter_stride) {
    const aw_window_taps *taps = window->taps;
    const aw_offsets step = {window->first.stride.at[AW_CHANNEL],
                             filter_stride->at[AW_FILTER_INPUT]};
    aw_dims counts = {{1, taps[0].count, taps[1].count, taps[2].count}}, tap = {0};
    int64_t channels = window->first.count.at[AW_CHANNEL], all = aw_dims_space(&counts), done = 0;

    /* Neighbours in the list are neighbours in the window. */
    bool planar = step.first > window->first.stride.at[AW_WIDTH];
    int64_t spacing = planar ? all : 1;
    do {
        aw_offsets at = {0, aw_dims_dot(&tap, filter_stride)};
        for (int i = 0; i < 3; i++)
            at.first += aw_window_tap(&taps[i], tap.at[AW_SPACE + i]);
        aw_offsets *entry = list + done++ * (planar ? 1 : channels);
        for (int64_t c = 0; c < channels; c++, at.first += step.first, at.second += step.second)
            entry[c * spacing] = at;
    } while (aw_dims_next(&tap, &counts));
    return all * channels;
}
