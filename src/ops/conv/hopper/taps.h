/* Sorts a filter's taps into slabs: the sets that one staged patch of the input can feed.
 *
 * Taps share a patch when they read the same depth and the same remainder by the stride along both
 * other axes. A wide dilation makes the border larger than the tile; taps are then kept apart.
 */
#ifndef AW_OPS_CONV_HOPPER_TAPS_H
#define AW_OPS_CONV_HOPPER_TAPS_H

#include "ops/conv/gather.h"
#include "ops/conv/hopper/gather_args.h"

/* Over all phases of one axis, in outputs. */
typedef struct aw_tap_axis {
    int64_t outputs, step; /* the most outputs of a phase, and the input positions between them */
    int64_t origin;        /* the input position of the first tap, for output 0 */
    int64_t skip;          /* the most that a slab's origin lies past a multiple of 8 */
    int64_t border;        /* the largest shift of a tap */
    int64_t period; /* the least distance between images laid end to end, sharing their padding */
} aw_tap_axis;

typedef struct aw_taps {
    int shared_axes; /* taps share patches along this many of the innermost axes: 0 to 2 */
    int phases, slabs, taps;
    int most;   /* taps in a slab */
    int layers; /* of a patch: 1, or one for each remainder by the innermost stride */
    aw_tap_axis axis[3];
} aw_taps;

/* False where the kernel's tables are too small. */
bool aw_taps_count(const aw_conv_spec *conv, int shared_axes, aw_taps *taps);

/* Lets taps share a patch across the innermost stride, where waves can deal its pixels out to
 * layers. False where that joins no slabs. */
bool aw_taps_layer(const aw_conv_spec *conv, aw_taps *taps);

/* The bytes of a patch between its rows, between its outputs, and between its layers. Where rows
 * start on a multiple of 8 pixels, `skipped` lie between those before the origin; else it is 0. */
typedef struct aw_patch_steps {
    int64_t row, output, layer, skipped;
} aw_patch_steps;

/* A bundle has at most `bundle` taps. `tables` starts as zeros. */
void aw_taps_fill(const aw_conv_spec *conv, const aw_taps *taps, aw_patch_steps steps, int bundle,
                  aw_tap_tables *tables);

#endif
