/* Chooses the shape of gather.cu's tiles, and with it the patch of input that each one stages.
 *
 * A wgmma reads a block of 64 slots, as 8 groups of 8 at an even spacing. Blocks can be 8x8 squares
 * or lines of 64, which waste nothing where the image divides by them. Or they can simply follow
 * each other through the patch, at any width; the outputs that fall on its border are then
 * discarded.
 */
#ifndef AW_OPS_CONV_HOPPER_PATCH_H
#define AW_OPS_CONV_HOPPER_PATCH_H

#include "ops/conv/hopper/taps.h"

typedef enum aw_arrangement { AW_SQUARES, AW_LINES, AW_RUNNING } aw_arrangement;

typedef struct aw_patch_request {
    const aw_taps *taps;
    int64_t batch;
    int blocks, slot_bytes, element_bytes, staging;
    int vector;       /* the pixels that one store could take, 8, 2 or 1; or 0 for channels last */
    int least_vector; /* that a patch must keep of those */
    int most_bytes;
} aw_patch_request;

typedef struct aw_patch {
    aw_arrangement arrangement;
    int64_t width, height, pitch, layer_pitch, period;
    bool stacked;
    int64_t planes; /* whole ones in a tile of runs; or 0 */
    int vector;     /* the same where each such run of slots is aligned, and all outputs or none */
    int64_t rows, box_width, box_rows, boxes_across, boxes;
    int64_t strips, tiles;
    int64_t bytes;
    double fetched_bytes; /* from the L2 cache, which delivers whole sectors */
} aw_patch;

/* The widest store that the kernel has for runs of a multiple of `pixels`. */
static inline int aw_store_vector(int64_t pixels) {
    return pixels % 8 == 0 ? 8 : pixels % 2 == 0 ? 2 : 1;
}

/* False where no patch is small enough. */
bool aw_patch_choose(const aw_patch_request *request, aw_patch *patch);

/* A tile whose outputs are one run in each plane: whole planes, whole rows, or a part of one row.
 */
bool aw_patch_of_runs(const aw_patch_request *request, aw_patch *patch);

aw_patch_args aw_patch_arguments(const aw_patch_request *request, const aw_patch *patch);

#endif
