#include "ops/conv/hopper/patch.h"

#include "base/arithmetic.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"

#include <math.h>

enum { GROUP = 8, SECTOR_PIXELS = 16, BOX_ALIGNMENT = 128 };

typedef struct search {
    const aw_patch_request *request;
    aw_patch best;
    double cost;
} search;

/* Sets the pitch, which is at least `least`, and the width of the boxes that fill a row. */
static void set_pitch(const aw_patch_request *request, aw_patch *patch, int64_t least) {
    patch->pitch = patch->box_width = least;
    if (request->staging == AW_STAGE_PIXEL_BOXES) {
        patch->box_width = AW_BLOCK_ROWS;
    } else if (request->staging == AW_STAGE_CHANNEL_BOXES) {
        int64_t unit = BOX_ALIGNMENT / request->slot_bytes;
        int64_t longest = aw_longest_box_side(request->taps->axis[2].step) / unit * unit;
        int64_t across = aw_ceil_div(least, longest);
        patch->box_width = aw_round_up(aw_ceil_div(least, across), unit);
        patch->pitch = across * patch->box_width;
    }
}

/* Completes a patch whose width, height and pitch are set, and keeps it if it is the best yet. */
static void consider(search *found, aw_patch patch) {
    const aw_patch_request *request = found->request;
    const aw_tap_axis *y = &request->taps->axis[1], *x = &request->taps->axis[2];
    patch.rows = patch.height + y->border + (patch.pitch < patch.width + x->border);
    patch.bytes = aw_round_up(patch.rows * patch.pitch * request->slot_bytes, AW_STAGE_ALIGNMENT);
    if (patch.bytes > request->most_bytes)
        return;
    int64_t planes = request->batch * request->taps->axis[0].outputs;
    int64_t apart = planes * aw_ceil_div(y->outputs, patch.height);
    int64_t stacked = aw_ceil_div((planes - 1) * y->period + y->outputs, patch.height);
    patch.stacked = stacked < apart;
    patch.period = patch.stacked ? y->period : apart / planes * patch.height;
    patch.strips = aw_ceil_div(x->outputs, patch.width);
    patch.tiles = patch.strips * aw_min(stacked, apart);
    patch.whole_chunks = request->pixel_chunks && patch.width % GROUP == 0 &&
                         (patch.arrangement != AW_RUNNING || patch.pitch % GROUP == 0);
    bool one_box = !patch.stacked && patch.box_width == patch.pitch &&
                   request->staging == AW_STAGE_CHANNEL_BOXES &&
                   patch.rows <= aw_longest_box_side(y->step);
    patch.box_rows = one_box ? patch.rows : 1;

    int64_t span = (patch.pitch - 1) * x->step + 1; /* of a row, in the input */
    patch.runs = aw_ceil_div(span + request->vector - 1, request->vector);
    int64_t fetched = patch.pitch;
    if (request->staging != AW_STAGE_CHANNEL_BOXES)
        fetched = span + (patch.strips > 1 ? SECTOR_PIXELS : 0);
    patch.fetched_bytes = (double)(patch.rows * fetched * request->slot_bytes);

    /* Products come first. Fetching matters more through threads, and so do element stores. */
    double slots = request->blocks * AW_BLOCK_ROWS;
    double fetch_weight = request->staging == AW_STAGE_THREADS ? 0.1 : 0.03;
    double store_weight = request->pixel_chunks && !patch.whole_chunks ? 1.2 : 1;
    if (request->pixel_chunks && patch.arrangement == AW_SQUARES)
        store_weight = 1.05;
    double cost = (double)patch.tiles *
                  (slots * store_weight + fetch_weight * (double)(patch.rows * fetched));
    if (cost < found->cost) {
        found->cost = cost;
        found->best = patch;
    }
}

static void try_grid(search *found, aw_arrangement arrangement, int across) {
    const aw_patch_request *request = found->request;
    int side = arrangement == AW_SQUARES ? GROUP : AW_BLOCK_ROWS;
    aw_patch patch = {.arrangement = arrangement,
                      .width = (int64_t)across * side,
                      .height = (int64_t)request->blocks / across * (AW_BLOCK_ROWS / side)};
    set_pitch(request, &patch, patch.width + request->taps->axis[2].border);
    consider(found, patch);
}

static void try_running(search *found, int64_t strips, int64_t multiple) {
    const aw_patch_request *request = found->request;
    const aw_tap_axis *x = &request->taps->axis[2];
    int64_t slots = (int64_t)request->blocks * AW_BLOCK_ROWS;
    aw_patch patch = {.arrangement = AW_RUNNING,
                      .width = aw_round_up(aw_ceil_div(x->outputs, strips), multiple)};
    if (patch.width > slots)
        return;
    int64_t pitch = strips == 1 ? aw_max(x->period, patch.width) : patch.width + x->border;
    set_pitch(request, &patch, aw_round_up(pitch, multiple));
    patch.height = (slots - patch.width) / patch.pitch + 1;
    consider(found, patch);
}

bool aw_patch_choose(const aw_patch_request *request, aw_patch *patch) {
    search found = {.request = request, .cost = INFINITY};
    bool any_shape = request->staging != AW_STAGE_PIXEL_BOXES;
    for (int across = request->blocks; across >= 1; across /= 2) {
        try_grid(&found, AW_LINES, across);
        if (any_shape)
            try_grid(&found, AW_SQUARES, across);
    }
    /* Running blocks waste least when the patch is wide, so try only the fewest strips. */
    int64_t fewest = aw_ceil_div(request->taps->axis[2].outputs, (int64_t)request->blocks * 64);
    for (int64_t more = 0; any_shape && more < 7; more++) {
        int64_t strips = fewest * (1 + more);
        if (more && request->taps->axis[2].outputs < strips * GROUP)
            break;
        try_running(&found, strips, 1);
        if (request->pixel_chunks)
            try_running(&found, strips, GROUP);
    }
    *patch = found.best;
    return found.cost < INFINITY;
}

aw_patch_args aw_patch_arguments(const aw_patch_request *request, const aw_patch *patch) {
    int64_t boxes_across = patch->pitch / patch->box_width;
    aw_patch_args args = {
        .width = (int)patch->width,
        .height = (int)patch->height,
        .pitch = aw_divisor_of(patch->pitch),
        .period = aw_divisor_of(patch->period),
        .depths = aw_divisor_of(request->taps->axis[0].outputs),
        .stacked = patch->stacked,
        .group_step = patch->arrangement == AW_SQUARES ? (int)patch->pitch : GROUP,
        .boxes = (int)(boxes_across * patch->rows / patch->box_rows),
        .box_width = (int)patch->box_width,
        .box_rows = (int)patch->box_rows,
        .boxes_across = aw_divisor_of(boxes_across),
        .vector = request->vector,
        .rows = (int)patch->rows,
        .runs = aw_divisor_of(patch->runs),
    };
    int side = patch->arrangement == AW_SQUARES ? GROUP : AW_BLOCK_ROWS;
    int across = patch->arrangement == AW_RUNNING ? request->blocks : args.width / side;
    for (int block = 0; block < request->blocks; block++)
        args.block_start[block] =
            block / across * (AW_BLOCK_ROWS / side) * (int)patch->pitch + block % across * side;
    return args;
}
