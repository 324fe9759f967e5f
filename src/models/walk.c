#include "models/walk.h"

#include "base/arithmetic.h"

#include <anywave/attention.h>
#include <anywave/norm.h>

typedef struct walker {
    aw_pass *pass;
    const aw_layer *layers;
    aw_task_visitor visit;
    void *context;
} walker;

static char *statistics_of(const walker *walk, const aw_layer *measured) {
    return walk->pass->memory + walk->pass->layout.of[measured - walk->layers].statistics.offset;
}

static aw_task task_of(const walker *walk, int i, const aw_shared_plan *plan) {
    const aw_tenant *workspace = &walk->pass->layout.of[i].workspace;
    return (aw_task){&walk->layers[i], plan, .workspace = walk->pass->memory + workspace->offset,
                     .bytes = (size_t)workspace->bytes};
}

static aw_status visit_layer(const walker *walk, int i) {
    const aw_pass *pass = walk->pass;
    const aw_layer *layer = &walk->layers[i];
    const aw_layer_step *step = &pass->steps.of[i];
    const aw_layer_buffers *own = &pass->layout.of[i];
    if (!step->plan)
        return AW_OK;
    aw_task task = task_of(walk, i, step->plan);
    task.packed = pass->packed[i];
    task.work = (double)step->tensor.shape[2] * aw_schedule_row_work(&pass->schedule, i);
    const void **at = task.operands;
    const void *result = pass->memory + own->result.offset;
    at[0] = pass->memory + own[-step->takes_norm].inputs[0];
    if (layer->kind == AW_LAYER_ATTENTION) {
        at[AW_ATTENTION_K] = pass->memory + own->inputs[1];
        at[AW_ATTENTION_V] = pass->memory + own->inputs[2];
        at[AW_ATTENTION_Y] = result;
    } else if (layer->kind == AW_LAYER_NORM) {
        at[AW_GROUP_NORM_Y] = result;
        at[AW_GROUP_NORM_WEIGHT] = pass->weights->weight[i];
        at[AW_GROUP_NORM_BIAS] = pass->weights->bias[i];
        at[AW_GROUP_NORM_STATISTICS] = statistics_of(walk, layer->inputs[0]);
    } else {
        at[AW_CONV_W] = pass->weights->weight[i];
        at[AW_CONV_Y] = result;
        at[AW_CONV_BIAS] = pass->weights->bias[i];
        at[AW_CONV_RESIDUAL] = pass->memory + own->inputs[1];
        at[AW_CONV_Y_STATISTICS] = statistics_of(walk, layer);
    }
    if (step->takes_norm) {
        at[AW_CONV_X_STATISTICS] = statistics_of(walk, layer[-1].inputs[0]);
        at[AW_CONV_NORM_WEIGHT] = pass->weights->weight[i - 1];
        at[AW_CONV_NORM_BIAS] = pass->weights->bias[i - 1];
    }
    return walk->visit(walk->context, &task);
}

static aw_status visit_copy(const walker *walk, int i, const char *from, const char *to,
                            int64_t bytes) {
    aw_task task = {&walk->layers[i], .operands = {from, to}, .bytes = (size_t)bytes};
    return walk->visit(walk->context, &task);
}

/* Rows beyond the source, which only an image that wraps has, come from its other end. */
static aw_status visit_crop(const walker *walk, const aw_stretch *stretch, int64_t top) {
    int source = stretch->first - 1;
    aw_layer_buffers *buffers = &walk->pass->layout.of[source];
    const char *whole = walk->pass->memory + aw_whole_result(buffers)->offset;
    const char *crop = walk->pass->memory + buffers->crop.offset;
    int64_t height = walk->pass->schedule.height[source];
    int64_t pitch = aw_schedule_row_bytes(&walk->pass->schedule, source);
    for (int64_t done = 0; done < stretch->rows;) {
        int64_t row = ((top + done) % height + height) % height;
        int64_t rows = aw_min(stretch->rows - done, height - row);
        AW_TRY(visit_copy(walk, stretch->first, whole + row * pitch, crop + done * pitch,
                          rows * pitch));
        done += rows;
    }
    return AW_OK;
}

/* Runs one crop as far as `stop`. Then measures its band there, and keeps it if that is the end. */
static aw_status visit_band(const walker *walk, const aw_stretch *stretch, int stop, int64_t band) {
    const aw_schedule *schedule = &walk->pass->schedule;
    int64_t start = band * stretch->band_rows, top = start - stretch->border;
    if (!schedule->wraps)
        top = aw_max(aw_min(top, schedule->height[stretch->first - 1] - stretch->rows), 0);
    AW_TRY(visit_crop(walk, stretch, top));
    for (int i = stretch->first; i <= stop; i++)
        if (i == stop || walk->layers[i].first_reader <= stop)
            AW_TRY(visit_layer(walk, i));

    const aw_layer *layer = &walk->layers[stop];
    const aw_layer_buffers *own = &walk->pass->layout.of[stop];
    bool last = band == stretch->bands - 1;
    int64_t pitch = aw_schedule_row_bytes(schedule, stop);
    const char *rows = walk->pass->memory + own->result.offset +
                       aw_stretch_rows(schedule, stretch, stop, start - top) * pitch;
    if (layer->measured_groups) {
        aw_task task = task_of(walk, stop, walk->pass->steps.of[stop].measures[last]);
        task.operands[AW_GROUP_NORM_X] = rows;
        task.operands[AW_GROUP_NORM_STATISTICS] =
            statistics_of(walk, layer) + band * own->statistics.bytes / stretch->bands;
        AW_TRY(walk->visit(walk->context, &task));
    }
    if (stop != stretch->last)
        return AW_OK;
    int64_t each = aw_stretch_rows(schedule, stretch, stop, stretch->band_rows) * pitch;
    return visit_copy(walk, stop, rows, walk->pass->memory + own->whole.offset + band * each,
                      last ? own->whole.bytes - band * each : each);
}

aw_status aw_pass_walk(aw_pass *pass, aw_task_visitor visit, void *context) {
    const aw_network *net = pass->schedule.net;
    const walker walk = {pass, net->layers, visit, context};
    for (int i = 1; i < net->count; i++) {
        const aw_stretch *stretch = pass->steps.of[i].stretch;
        if (stretch->bands == 1)
            AW_TRY(visit_layer(&walk, i));
        else if (aw_stretch_stops(net, stretch, i))
            for (int64_t band = 0; band < stretch->bands; band++)
                AW_TRY(visit_band(&walk, stretch, i, band));
    }
    return AW_OK;
}

aw_status aw_pass_walk_layer(aw_pass *pass, int layer, aw_task_visitor visit, void *context) {
    return visit_layer(&(walker){pass, pass->schedule.net->layers, visit, context}, layer);
}

aw_status aw_task_queue(void *stream, const aw_task *task) {
    if (!task->plan)
        return aw_copy(stream, (void *)task->operands[1], task->operands[0], task->bytes);
    if (task->packed)
        return aw_packed_run(task->packed, stream, task->operands, AW_COUNT(task->operands),
                             task->workspace, task->bytes);
    return aw_plan_run(task->plan->plan, stream, task->operands, AW_COUNT(task->operands),
                       task->workspace, task->bytes);
}
