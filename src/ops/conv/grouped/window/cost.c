/* The window kernels' time: the slowest of memory, the processors' work and a thread's waits. The
 * constants are fitted to an H100, as docs/grouped-kernels.md describes. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/window/layout.h"
#include "tile/family.h"

#include <math.h>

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
    return fmin(32, window->columns * window->down * (1 + 32 / row_bytes));
}

/* Borders and parts of sectors are read again, mostly from the cache. */
static double rereading_of(const aw_window_layout *layout, const work *thread) {
    const aw_window *window = layout->window;
    double steps = thread->steps * window->up / (thread->patches * layout->args.band_rows);
    double pieces = window->job == AW_WINDOW_WEIGHTS ? layout->args.piece_count : 1;
    double run_bytes = 4.0 * window->words * layout->args.teams.teams.value;
    double scattered = layout->args.teams.interleaved ? 32 / run_bytes : 0;
    return 1 + 0.1 * (steps * pieces - 1) + 0.05 * scattered * scattered;
}

double aw_window_microseconds(const aw_window_layout *layout, const aw_device_info *device) {
    const aw_window *window = layout->window;
    const aw_slide *slide = layout->slide;
    work thread = work_of(layout);
    bool fma = window->product == AW_WINDOW_FMA;
    double weights = (double)window->height * window->width *
                     (double)aw_window_lanes(window, slide->conv->dtype);
    double staged =
        slide->weight_gradient
            ? weights * (fma ? log2(layout->args.teams.members.value) + 1 : 2) * 3
            : weights * layout->args.piece_count * layout->args.teams.teams.value * 0.15;
    double per_step =
        (window->job == AW_WINDOW_PIECES ? 100 : 40) + 6 * thread.accesses +
        (slide->weight_gradient ? 1 * window->height * window->columns * window->words : 0);
    double issue = 300 + staged + 200 * thread.patches + thread.steps * per_step +
                   thread.products * (fma ? 1.2 : 6);
    double cache = 4 * thread.steps * thread.accesses * lines_of(layout);
    double clock = aw_cycles_per_microsecond(device);
    double blocks = (double)aw_ceil_div(layout->blocks * layout->splits, device->processors);
    double busy = blocks * aw_slower_of(issue, cache) / clock;
    double alone = 1 + 0.5 * thread.patches + 0.2 * thread.steps + 1 * issue / clock;
    double waiting = ceil(blocks / window->resident) * alone;
    double memory = aw_slide_memory_microseconds(slide, device) * rereading_of(layout, &thread);
    double summing =
        slide->weight_gradient ? aw_partials_microseconds(slide->conv, device, layout->splits) : 0;
    return 6 + aw_slower_of(memory, aw_slower_of(busy, waiting)) + summing;
}
