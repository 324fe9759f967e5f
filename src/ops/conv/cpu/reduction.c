#include "ops/conv/cpu/reduction.h"

#include "ops/conv/cpu/finish.h"

#include <string.h>

/* Rounding errors grow with the number of additions in a row, so this many boxes at a time are
 * summed from zero and then added to the total. */
enum { BOXES_IN_A_ROW = 512 };

aw_reduction aw_reduction_of(const aw_conv_spec *conv, const aw_device_info *device) {
    aw_reduction reduction = {.job = aw_cpu_job_of(conv, device), .lanes = AW_CHANNEL};
    reduction.filter.size = reduction.job.filter.count;
    reduction.boxes.size = reduction.job.output.count;
    reduction.boxes.size.at[AW_GROUP] = reduction.boxes.size.at[AW_CHANNEL] = 1;
    return reduction;
}

static aw_order order_of(const aw_reduction *reduction) {
    return reduction->lanes == AW_GROUP     ? AW_FILTER_BY_GROUP
           : reduction->lanes == AW_CHANNEL ? AW_FILTER_BY_CHANNEL
                                            : AW_FILTER_BY_INPUT;
}

static int64_t sum_bytes(const aw_reduction *reduction) {
    return aw_block_bytes(reduction->job.work, &reduction->filter.piece, order_of(reduction));
}

/* Room for the total, and for a row of boxes or for the weights' earlier values. */
int64_t aw_reduction_room(const aw_reduction *reduction) {
    return AW_CPU_SCRATCH_BYTES - 2 * sum_bytes(reduction);
}

aw_region aw_reduction_box(const aw_reduction *reduction, const aw_region *filter, int64_t box) {
    aw_region region = aw_tiling_region(&reduction->boxes, box);
    for (int dim = AW_GROUP; dim <= AW_CHANNEL; dim++) {
        region.begin.at[dim] = filter->begin.at[dim];
        region.count.at[dim] = filter->count.at[dim];
    }
    return region;
}

aw_lookahead aw_look_past_box(const aw_reduction *reduction, const aw_region *filter, int64_t box,
                              int64_t end, double products) {
    const aw_cpu_job *job = &reduction->job;
    aw_lookahead lookahead = {0};
    if (box + 1 == end)
        return lookahead;
    aw_region next = aw_reduction_box(reduction, filter, box + 1);
    lookahead.output = aw_sweep_output(job, &next, products);
    if (job->pass == AW_CONV_GRAD_WEIGHT)
        lookahead.input = aw_sweep_input(job, &next, filter->begin.at[AW_FILTER_INPUT],
                                         filter->count.at[AW_FILTER_INPUT], products);
    return lookahead;
}

static aw_block sums_at(const aw_reduction *reduction, const aw_region *filter, char *memory) {
    return aw_block_take(&memory, reduction->job.work, &filter->count, order_of(reduction));
}

static char *partial_of(const aw_reduction *reduction, int64_t piece, int64_t split) {
    return aw_line_start(reduction->partials) +
           (piece * reduction->splits + split) * sum_bytes(reduction);
}

static void finish(const aw_reduction *reduction, const aw_region *filter, const aw_block *sums,
                   char *scratch) {
    aw_target target = aw_target_of(&reduction->job, &reduction->job.filter, filter);
    aw_finish(&reduction->job, sums, reduction->lanes, &target, scratch);
}

void aw_reduction_run(const aw_reduction *reduction, int64_t task, char *scratch,
                      aw_sum_boxes_fn sum_boxes) {
    int64_t pieces = aw_tiling_count(&reduction->filter),
            boxes = aw_tiling_count(&reduction->boxes);
    int64_t piece = task % pieces, split = task / pieces, bytes = sum_bytes(reduction);
    int64_t first = boxes * split / reduction->splits,
            end = boxes * (split + 1) / reduction->splits;
    aw_region filter = aw_tiling_region(&reduction->filter, piece);
    char *home = reduction->splits > 1 ? partial_of(reduction, piece, split) : scratch;
    aw_block total = sums_at(reduction, &filter, home);
    aw_block row = sums_at(reduction, &filter, scratch + bytes);

    memset(total.data, 0, (size_t)bytes);
    for (int64_t box = first; box < end; box += BOXES_IN_A_ROW) {
        if (box > first)
            memset(row.data, 0, (size_t)bytes);
        sum_boxes(reduction, &filter, box, aw_min(box + BOXES_IN_A_ROW, end),
                  box > first ? &row : &total, scratch + 2 * bytes);
        if (box > first)
            reduction->job.simd->add(total.data, row.data, total.dtype, bytes);
    }
    if (reduction->splits == 1)
        finish(reduction, &filter, &total, row.data);
}

static void add_splits_task(const void *arguments, int64_t piece, void *scratch) {
    const aw_reduction *reduction = arguments;
    aw_region filter = aw_tiling_region(&reduction->filter, piece);
    aw_block total = sums_at(reduction, &filter, partial_of(reduction, piece, 0));
    for (int64_t split = 1; split < reduction->splits; split++)
        reduction->job.simd->add(total.data, partial_of(reduction, piece, split), total.dtype,
                                 sum_bytes(reduction));
    finish(reduction, &filter, &total, scratch);
}

static double estimate(const aw_reduction *reduction, int64_t splits, aw_effort effort,
                       const aw_effort *each_split) {
    int64_t count = aw_tiling_count(&reduction->filter);
    int64_t boxes = aw_max(aw_tiling_count(&reduction->boxes), 1);
    double pieces = aw_whole_pieces(&reduction->filter);
    double lines = (double)(count * splits * sum_bytes(reduction)) / AW_LINE_BYTES;
    double share = (double)aw_ceil_div(boxes, splits) / (double)boxes / pieces;
    for (int cost = 0; cost < AW_COSTS; cost++)
        effort.count[cost] += (double)splits * each_split->count[cost];
    aw_effort adding = {effort.job, effort.device};
    aw_count_copy(splits > 1 ? &adding : &effort, pieces, &reduction->job.filter,
                  &reduction->filter.piece, reduction->lanes);
    effort.count[splits > 1 ? AW_COST_PACKED : AW_COST_COPY] += lines;
    adding.count[AW_COST_LINE] += lines;
    return aw_step_microseconds(&effort, count * splits, share) +
           (splits > 1 ? aw_step_microseconds(&adding, count, 1 / pieces) : 0);
}

/* One split, and the fewest that give each thread the same number of tasks, or nearly. */
void aw_offer_splits(aw_shortlist *offers, const aw_reduction *reduction, const aw_effort *summing,
                     const aw_effort *each_split, aw_config config, int parameter) {
    int64_t pieces = aw_tiling_count(&reduction->filter), threads = offers->device->processors;
    int64_t boxes = aw_max(aw_tiling_count(&reduction->boxes), 1), tried = 0;
    int64_t even = threads / aw_gcd(threads, pieces);
    const int64_t wanted[] = {1, threads / pieces, even, threads > 1 ? 3 * even : 1};
    for (int i = 0; i < AW_COUNT(wanted); i++) {
        int64_t splits = aw_min(wanted[i], boxes);
        if (splits <= tried)
            continue;
        tried = splits;
        config.value[parameter] = (int32_t)splits;
        aw_offer_best(splits > 1 ? &offers->other : &offers->lean, config,
                      estimate(reduction, splits, *summing, each_split));
    }
}

aw_status aw_reduction_build(const aw_conv_spec *conv, const aw_reduction *reduction,
                             size_t argument_bytes, aw_task_fn task, aw_program *program) {
    int64_t pieces = aw_tiling_count(&reduction->filter), tasks = pieces * reduction->splits;
    aw_step step = aw_cpu_step(conv, &reduction->job, argument_bytes, task, tasks);
    if (reduction->splits == 1)
        return aw_program_add(program, &step);
    aw_step_bind(&step, &reduction->partials,
                 aw_program_workspace(program, tasks * sum_bytes(reduction) + AW_LINE_BYTES));
    AW_TRY(aw_program_add(program, &step));
    step.task = add_splits_task;
    step.tasks = pieces;
    return aw_program_add(program, &step);
}
