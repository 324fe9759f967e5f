/* Windows: the inputs that a box of outputs meets, with their padding filled in.
 *
 * Staging a window deals with the input's type, layout and borders at once, so that the kernels
 * behind it see none of them.
 */
#ifndef AW_OPS_CONV_CPU_WINDOW_H
#define AW_OPS_CONV_CPU_WINDOW_H

#include "ops/conv/cpu/patch.h"

/* Along one axis, tap t lies t % runs * run_stride + t / runs * shift bytes from tap 0. */
typedef struct aw_window_taps {
    int64_t count, runs, run_stride, shift;
} aw_window_taps;

typedef struct aw_window {
    aw_block first; /* what tap 0 meets: counts and strides are the outputs' */
    aw_window_taps taps[3];
    aw_dims staged; /* what was laid out, borders and all */
} aw_window;

typedef enum aw_spacing {
    AW_SMALLEST,
    AW_ADJACENT_OUTPUTS, /* for vectors along pixels */
    AW_EVEN_TAPS,        /* one run on each axis */
} aw_spacing;

/* The counts of the block that staging lays out. `input` gives all but those of space. */
aw_dims aw_window_counts(const aw_dims *input, const aw_patch *patch, aw_spacing spacing);

/* With `pairs`, the window stays in bf16, and each two channels are one of AW_PRODUCT_PAIRS. */
typedef struct aw_staging {
    aw_order order;
    aw_spacing spacing;
    bool pairs;
} aw_staging;

/* `input` is whole in space, and narrowed in the rest. */
aw_window aw_window_stage(const aw_cpu_job *job, const aw_block *input, const aw_patch *patch,
                          aw_staging staging, char **memory);

/* The input itself as a window, unless the patch reaches its padding. */
bool aw_window_unstaged(const aw_block *input, const aw_patch *patch, aw_window *window);

static inline int64_t aw_window_tap(const aw_window_taps *taps, int64_t tap) {
    return taps->runs == 1 ? tap * taps->shift
                           : tap % taps->runs * taps->run_stride + tap / taps->runs * taps->shift;
}

/* Lists each tap and channel, as offsets in the window and in a filter; gives their number. */
int64_t aw_list_taps(aw_offsets *list, const aw_window *window, const aw_dims *filter_stride);

#endif
