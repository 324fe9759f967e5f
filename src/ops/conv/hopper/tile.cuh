/* Where one of gather.cu's tiles lies. */
#ifndef AW_OPS_CONV_HOPPER_TILE_CUH
#define AW_OPS_CONV_HOPPER_TILE_CUH

#include "ops/conv/hopper/gather_args.h"
#include "tile/divide.cuh"
#include "tile/element.cuh"

#define SLOT_CHANNELS (SLOT_BYTES / ELEMENT_BYTES)
#define TAP_BYTES (COLUMNS * SLOT_BYTES)
#define PICKS_PLANES (STAGING == AW_STAGE_PICKED_PLANES)
#define SUMS (COLUMNS / 2) /* of one thread for one block */
#define PANEL_COLUMNS AW_PANEL_COLUMNS(COLUMNS)
#define PANELS (COLUMNS / PANEL_COLUMNS)

typedef struct tile {
    u32 number;
    int group, split, phase;
    int column;                     /* its first output channel, within the group */
    int first_channel, end_channel; /* the input channels that it sums, within the group */
    int first_slab, end_slab;
    int wave;   /* the caller's; set by consuming waves */
    int x, row; /* its first output */
} tile;

DEVICE tile tile_at(const aw_gather_args *args, u32 number) {
    tile t = {number};
    t.column = (int)take_digit(&number, args->column_tiles) * COLUMNS;
    t.group = (int)take_digit(&number, args->groups);
    t.split = (int)take_digit(&number, args->splits);
    /* Phases differ in cost. Rotating them keeps a block from always drawing the same one. */
    u32 turned = take_digit(&number, args->phases);
    turned += divide(number, args->places_per_turn);
    t.phase = (int)take_digit(&turned, args->phases);
    t.first_slab = args->tables.phases[t.phase].first_slab;
    t.end_slab = args->tables.phases[t.phase].end_slab;
    t.x = (int)take_digit(&number, args->strips) * args->patch.width;
    t.row = (int)number * args->patch.height;
    t.first_channel = t.split * args->channels_per_split;
    t.end_channel = MIN(t.first_channel + args->channels_per_split, args->in_channels);
    return t;
}

/* Every role walks the tiles, and the patches of a tile, in this order. */
#define FOR_EACH_TILE(number)                                                                      \
    ROLLED for (u32 number = block_x(); number < args->tiles; number += args->blocks)
#define FOR_EACH_PATCH(t, channel, slab)                                                           \
    ROLLED for (int channel = (t).first_channel; channel < (t).end_channel;                        \
                channel += SLOT_CHANNELS)                                                          \
        ROLLED for (int slab = (t).first_slab; slab < (t).end_slab; slab++)

DEVICE int chunks_of(const tile *t) {
    return (int)CEIL_DIV((u32)(t->end_channel - t->first_channel), SLOT_CHANNELS);
}

DEVICE int bundles_of(const aw_gather_args *args, const tile *t) {
    return args->tables.phases[t->phase].bundles * chunks_of(t);
}

DEVICE u32 slot_of_pixel(const aw_patch_args *patch, int block, int pixel) {
    return patch->block_start[block] + pixel / 8 * patch->group_step + pixel % 8;
}

/* In outputs of a phase. */
typedef struct row_place {
    int sample, z, y;
} row_place;

DEVICE row_place place_of_row(const aw_patch_args *patch, const tile *t, int row) {
    u32 plane = divide(t->row + (patch->stacked ? row : 0), patch->period);
    row_place place;
    place.y = t->row + row - (int)(plane * patch->period.value);
    place.z = (int)take_digit(&plane, patch->depths);
    place.sample = (int)plane;
    return place;
}

#endif
