/* The window kernels' time: the slowest of memory, the processors' work and a thread's waits. The
 * constants are fitted to an H100, as docs/grouped-kernels.md describes. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/fitted.h"
#include "ops/conv/grouped/window/layout.h"
#include "tile/family.h"

#include <math.h>

aw_window_fitted aw_window_costs = {AW_WINDOW_COSTS(AW_FITTED_VALUE)};

/* What one thread does. */
typedef struct work {
    double patches, steps;
    double loads, accesses; /* of the input, and of both tensors, in a step */
    double products;        /* multiply-adds or matrix instructions, in all */
} work;

static work work_of(const aw_window_layout *layout) {
    const aw_window *window = layout->window;
    const aw_window_args *args = &layout->args;
    double pieces = window->job == AW_WINDOW_PIECES ? args->piece_count : 1;
    int64_t steps =
        args->band_rows / window->up + (window->height - 1) / (window->down * window->up);
    int span = ((window->columns - 1) * window->down + window->width - 1) / window->up + 1;
    work thread = {.patches = 1, .loads = window->down * span};
    if (window->job == AW_WINDOW_WEIGHTS)
        thread.patches =
            (double)aw_ceil_div(args->patches, layout->splits * args->teams.members.value);
    thread.steps = thread.patches * pieces * (double)steps;
    thread.accesses = thread.loads + window->columns * window->up / pieces;
    double outputs = (double)args->band_rows * window->columns *
                     (double)aw_window_lanes(window, layout->slide->conv->dtype);
    double in_instruction = window->product == AW_WINDOW_FMA   ? 1
                            : window->product == AW_WINDOW_MIX ? 4
                                                               : 14;
    thread.products = thread.patches * pieces * outputs * window->height * window->width /
                      (window->up * window->up * in_instruction);
    return thread;
}

/* The 128-byte lines that 32 neighbouring threads touch in one access. */
static double lines_of(const aw_window_layout *layout) {
    const aw_window *window = layout->window;
    if (layout->args.teams.interleaved)
        return fmax(32.0 / layout->args.teams.teams.value, window->words);
    return window->columns * window->down;
}

/* Borders, and the sectors beside a block's own, are fetched again once the cache has lost them. */
static double memory_microseconds(const aw_window_layout *layout, const aw_device_info *device,
                                  const work *thread) {
    const aw_window *window = layout->window;
    const aw_window_args *args = &layout->args;
    bool weights = window->job == AW_WINDOW_WEIGHTS;
    double reads = thread->steps * window->up / (thread->patches * args->band_rows);
    double pieces = weights ? args->piece_count : 1;
    double sectors = 4.0 * window->words * args->teams.teams.value / 32;
    double scattered = args->teams.interleaved ? 1 / (sectors * sectors) : 0;
    double misses = aw_window_costs.border_misses * (reads * pieces - 1) +
                    aw_window_costs.sector_misses * scattered *
                        (1 + aw_window_costs.piece_misses * (fmin(pieces, 8) - 1));
    misses += args->foresight ? aw_window_costs.prefetch_misses * scattered +
                                    aw_window_costs.gradient_prefetch_misses * weights
                              : aw_window_costs.unprefetched_loss;
    if (args->foresight && window->down > 1)
        misses += aw_window_costs.strided_prefetch_misses;

    /* Long walks drift apart in memory, which slows writing most, and the last leave it idle. */
    double drift_loss =
        window->up > 1 ? aw_window_costs.spread_drift_loss : aw_window_costs.drift_loss;
    double rounds =
        (double)(layout->blocks * layout->splits) / (device->processors * window->resident);
    misses += drift_loss * sqrt(thread->steps / thread->patches) +
              aw_window_costs.last_round_loss * ceil(rounds) / (rounds * (1 + rounds));
    double once = aw_slide_memory_microseconds(layout->slide, device);
    double cache = (double)device->cache_bytes / aw_bytes_per_microsecond(device);
    return aw_window_costs.memory_share * once *
           (1 + misses * once / (once + aw_window_costs.cache_reach * cache));
}

/* Staging the filters, or adding up the threads' sums. */
static double weight_cycles(const aw_window_layout *layout) {
    const aw_window *window = layout->window;
    const aw_window_args *args = &layout->args;
    double weights = (double)(aw_window_lanes(window, layout->slide->conv->dtype) * window->height *
                              window->width);
    if (window->job != AW_WINDOW_WEIGHTS)
        return weights * args->piece_count * args->teams.teams.value *
               aw_window_costs.per_staged_weight;
    if (window->product != AW_WINDOW_FMA)
        return weights * aw_window_costs.per_kept_sum;
    return weights * (log2(args->teams.members.value) + 1) * aw_window_costs.per_summed_weight;
}

/* What a wave asks of its scheduler, or of the unit that multiplies where that is the slower. */
static double wave_cycles(const aw_window_layout *layout, const aw_device_info *device,
                          const work *thread) {
    bool fma = layout->window->product == AW_WINDOW_FMA;
    double accesses = thread->accesses + 2 * layout->args.foresight;
    double stepping =
        accesses * (fma ? aw_window_costs.per_access : aw_window_costs.per_matrix_access) +
        (layout->window->job == AW_WINDOW_PIECES ? aw_window_costs.per_piece : 0);
    double others = aw_window_costs.per_thread + weight_cycles(layout) +
                    aw_window_costs.per_patch * thread->patches + stepping * thread->steps;
    aw_matrix_unit unit =
        aw_matrix_unit_of(device, fma ? AW_F32 : layout->slide->conv->dtype, false);
    double in_block =
        AW_TEAM_THREADS * (fma ? 1 : 64); /* multiply-adds in one product of each thread */
    double multiplying = thread->products * in_block * aw_cycles_per_microsecond(device) /
                         unit.products_per_microsecond;
    return fma ? others + aw_window_costs.fma_slowness * multiplying
               : aw_slower_of(others, aw_window_costs.matrix_slowness * multiplying);
}

double aw_window_microseconds(const aw_window_layout *layout, const aw_device_info *device) {
    const aw_slide *slide = layout->slide;
    work thread = work_of(layout);
    double clock = aw_cycles_per_microsecond(device);
    double issuing = wave_cycles(layout, device, &thread) / clock;
    double caching =
        aw_window_costs.per_line * thread.steps * thread.accesses * lines_of(layout) / clock;
    double waits = aw_window_costs.patch_wait * thread.patches +
                   (layout->args.foresight ? aw_window_costs.prefetched_step_wait
                                           : aw_window_costs.step_wait) *
                       thread.steps;
    double life = waits + aw_window_costs.stalls * issuing;

    double blocks = (double)aw_ceil_div(layout->blocks * layout->splits, device->processors);
    double running = aw_slower_of(blocks * aw_slower_of(issuing, caching),
                                  ceil(blocks / layout->window->resident) * life);
    double summing =
        slide->weight_gradient ? aw_partials_microseconds(slide->conv, device, layout->splits) : 0;
    return aw_window_costs.launch +
           aw_slower_of(memory_microseconds(layout, device, &thread), running) +
           aw_window_costs.tail * life + summing;
}
