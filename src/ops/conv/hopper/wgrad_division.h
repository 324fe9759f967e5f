/* How hopper_wgrad's configurations read x and dy, and cut up the work. `value` is a configuration.
 */
#ifndef AW_OPS_CONV_HOPPER_WGRAD_DIVISION_H
#define AW_OPS_CONV_HOPPER_WGRAD_DIVISION_H

#include "ops/conv/hopper/relayout.h"
#include "ops/conv/hopper/wgrad_args.h"

enum { COLUMNS, WARPGROUPS, SLOT_BYTES, PIXELS_INNER, ROW_BLOCKS, OVERLAPPING, FOLDED, SPLITS };
enum { ELEMENT_BYTES = 2, STEP_PIXELS = 16 };
enum { BOTH = AW_BOTH_PIXELS_INNER, DY = AW_DY_PIXELS_INNER, WORDS = AW_BOTH_IN_WORDS };

/* The problem as the kernel meets it, after any copies of x and dy. */
typedef struct aw_wgrad_source {
    aw_conv_spec conv;
    int64_t in_size[3], out_size[3];
    int64_t samples, plane; /* of tensors that are read in words, as one long row */
    bool copies_x, copies_dy;
    aw_relayout x_copy, dy_copy;
} aw_wgrad_source;

/* How a configuration cuts up the filter and the pixels. */
typedef struct aw_wgrad_division {
    int64_t panels, sets, channel_blocks, across, down, jobs, row_tiles;
    int64_t blocks; /* for each split */
    int64_t width, height, samples, x_width, x_height, steps, tiles;
    int64_t x_boxes, dy_box_bytes, x_box_bytes, stage_bytes;
    double cost;
} aw_wgrad_division;

static inline bool aw_reads_both_in_place(int pixels_inner) {
    return pixels_inner == BOTH || pixels_inner == WORDS;
}

/* Each is false where the problem has no such form. */
bool aw_wgrad_source_of(const aw_conv_spec *given, int pixels_inner, bool folded,
                        aw_wgrad_source *from);
bool aw_wgrad_divide(const aw_conv_spec *conv, const int32_t *value, const aw_device_info *device,
                     aw_wgrad_division *cut);

#endif
