/* Winograd's method: a few outputs along height and width form a tile, and take one product for
 * each point of the tile's transform instead of one for each output and tap.
 *
 * A long filter is cut into pieces, which are summed like further input channels; so are the taps
 * in depth. A stride splits the problem into phases, each with a stride of 1 and fewer taps.
 * With a dilation, the outputs of one tile lie that far apart.
 */
#ifndef AW_OPS_CONV_CPU_TILES_H
#define AW_OPS_CONV_CPU_TILES_H

#include "ops/conv/cpu/cost.h"
#include "ops/conv/cpu/window.h"

/* One axis of one phase. With one point, it is not transformed. */
typedef struct aw_tile_axis {
    int points, outputs, taps; /* of one tile and one piece */
    int64_t spacing;           /* between a tile's outputs */
} aw_tile_axis;

/* The tiles of one phase of a box. */
typedef struct aw_tiles {
    aw_patch patch;
    aw_tile_axis axis[3];
    aw_dims count; /* over samples and space */
    aw_dims pieces;
    int points;
} aw_tiles;

/* Refuses problems that the method cannot take, or cannot speed up. */
aw_status aw_tiles_require(const aw_conv_spec *conv);

/* The points along height and width. */
typedef struct aw_points {
    int32_t height, width;
} aw_points;

enum { AW_MAX_POINT_CHOICES = 4 };

/* Those that are worth estimating; gives how many. */
int aw_list_points(const aw_cpu_job *job, aw_points choices[AW_MAX_POINT_CHOICES]);

/* Boxes that are cut at multiples of these hold whole tiles, and have the same phases. */
aw_dims aw_tiles_unit(const aw_cpu_job *job, aw_points points);

aw_dims aw_tiles_phases(const aw_cpu_job *job);
aw_tiles aw_tiles_of(const aw_cpu_job *job, aw_points points, const aw_region *box,
                     const aw_dims *phase);

/* For estimates: a box's phases, with those that have the same taps as one. */
typedef struct aw_phase_kind {
    aw_tiles tiles;
    aw_dims window; /* its counts, but for the channels */
    int64_t phases;
    double boxes; /* how many such boxes would hold all the problem's tiles */
} aw_phase_kind;

typedef struct aw_phases {
    int count;
    aw_phase_kind kind[8]; /* an axis's phases have one of two numbers of taps */
} aw_phases;

void aw_phases_of(const aw_cpu_job *job, aw_points points, const aw_dims *box, aw_phases *phases);

int aw_list_tile_boxes(aw_box_choice boxes[AW_MAX_BOXES], const aw_cpu_job *job, aw_points points);

/* The counts of transformed tiles: [point][tile][piece][channel], with the points as samples, the
 * tiles as width and the pieces as groups. */
aw_dims aw_tiles_counts(const aw_tiles *tiles, int64_t pieces, int64_t channels);

#endif
