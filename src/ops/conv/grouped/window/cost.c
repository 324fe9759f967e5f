/* The window kernels' time: the slowest of memory, the processors' work and a thread's waits. The
 * constants are fitted to an H100, as docs/grouped-kernels.md describes. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/window/layout.h"
#include "tile/family.h"

#include <math.h>

/* Cycles of a wave's scheduler. */
static const double per_thread = 450, per_patch = 280, per_step = 4.7, per_piece = 130,
                    per_access = 13, per_matrix_access = 25, per_kept_sum = 3.1,
                    per_kept_gradient = 0.1, per_fma = 1.4, per_mix = 2.8, per_band = 1.3,
                    per_summed_weight = 12, per_staged_weight = 0.25;

/* Cycles of the first cache for a line, and the bytes by which a row's ends spill into others. */
static const double per_line = 2.7, ragged_bytes = 4.1;

/* Shares of the traffic that come from memory again. */
static const double border_misses = 0.018, sector_misses = 0.21, prefetch_misses = 0.34,
                    gradient_prefetch_misses = 0.14, cache_reach = 0.28, piece_misses = 3.1,
                    unprefetched_loss = 0.12;

/* Microseconds; how much slower a lone wave runs; the share of a block's life that overlaps
 * nothing. */
static const double launch = 5.1, block_wait = 0.04, patch_wait = 0.64, step_wait = 0.097,
                    prefetched_step_wait = 0.035, stalls = 1.1, tail = 0.091;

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
    const aw_slide *slide = layout->slide;
    if (layout->args.teams.interleaved)
        return fmax(32.0 / layout->args.teams.teams.value, window->words);
    double row_bytes = 4.0 * slide->axis[2].in;
    return fmin(32, window->columns * window->down * (1 + ragged_bytes / row_bytes));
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
    double misses = border_misses * (reads * pieces - 1) +
                    sector_misses * scattered * (1 + piece_misses * (fmin(pieces, 8) - 1));
    misses += args->foresight ? prefetch_misses * scattered + gradient_prefetch_misses * weights
                              : unprefetched_loss;
    double once = aw_slide_memory_microseconds(layout->slide, device);
    double cache = (double)device->cache_bytes / aw_bytes_per_microsecond(device);
    return once * (1 + misses * once / (once + cache_reach * cache));
}

double aw_window_microseconds(const aw_window_layout *layout, const aw_device_info *device) {
    const aw_window *window = layout->window;
    const aw_slide *slide = layout->slide;
    work thread = work_of(layout);
    bool fma = window->product == AW_WINDOW_FMA;
    double weights = (double)window->height * window->width *
                     (double)aw_window_lanes(window, slide->conv->dtype);
    double staged = slide->weight_gradient
                        ? weights * (fma ? log2(layout->args.teams.members.value) + 1 : 2) *
                              (fma ? per_summed_weight : per_kept_sum)
                        : weights * layout->args.piece_count * layout->args.teams.teams.value *
                              per_staged_weight;
    double stepping =
        (window->job == AW_WINDOW_PIECES ? per_piece : per_step) +
        (fma ? per_access : per_matrix_access) * (thread.accesses + 2 * layout->args.foresight) +
        (slide->weight_gradient
             ? per_kept_gradient * window->height * window->columns * window->words
             : 0);
    double issue = per_thread + staged + per_patch * thread.patches + thread.steps * stepping +
                   thread.products * (fma                                ? per_fma
                                      : window->product == AW_WINDOW_MIX ? per_mix
                                                                         : per_band);
    double cache = per_line * thread.steps * thread.accesses * lines_of(layout);
    double clock = aw_cycles_per_microsecond(device);
    double blocks = (double)aw_ceil_div(layout->blocks * layout->splits, device->processors);
    double busy = blocks * aw_slower_of(issue, cache) / clock;
    double alone = block_wait + patch_wait * thread.patches +
                   (layout->args.foresight ? prefetched_step_wait : step_wait) * thread.steps +
                   stalls * issue / clock;
    double waiting = ceil(blocks / window->resident) * alone;
    double memory = memory_microseconds(layout, device, &thread);
    double summing =
        slide->weight_gradient ? aw_partials_microseconds(slide->conv, device, layout->splits) : 0;
    return launch + aw_slower_of(memory, aw_slower_of(busy, waiting)) + tail * alone + summing;
}
