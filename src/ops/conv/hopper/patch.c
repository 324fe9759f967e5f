#include "ops/conv/hopper/patch.h"

#include "base/arithmetic.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"

#include <math.h>

enum { GROUP = 8, BOX_ALIGNMENT = 128 };

typedef struct search {
    const aw_patch_request *request;
    aw_patch best;
    double cost;
} search;

/* Sets the pitch, which is at least `least`, and the boxes that cover a row. */
static void set_pitch(const aw_patch_request *request, aw_patch *patch, int64_t least) {
    int64_t step = request->taps->axis[2].step;
    patch->pitch = least;
    if (AW_STAGES_PIXELS(request->staging)) {
        patch->box_width = AW_BLOCK_ROWS;
        patch->boxes_across = aw_ceil_div(least, AW_BLOCK_ROWS);
        patch->pitch = patch->boxes_across * AW_BLOCK_ROWS;
    } else if (request->staging == AW_STAGE_PICKED_PLANES) {
        patch->pitch = patch->width;
        patch->boxes_across = AW_PLANE_BOXES;
        patch->box_width =
            aw_round_up(patch->width + GROUP - 1, GROUP) + AW_PLANE_LEAD(AW_PLANE_BOXES - 1);
    } else if (request->staging == AW_STAGE_PICKED_ROWS) {
        /* An odd count of groups spreads the channels over the banks. */
        const aw_tap_axis *x = &request->taps->axis[2];
        int64_t pixels = x->skip + (patch->width + x->border - 1) * step + request->taps->layers;
        patch->pitch = patch->width;
        patch->boxes_across = 1;
        patch->box_width = (aw_ceil_div(pixels, GROUP) | 1) * GROUP;
    } else if (request->staging == AW_STAGE_CHANNEL_BOXES) {
        int64_t unit = BOX_ALIGNMENT / request->slot_bytes;
        patch->boxes_across = aw_ceil_div(least, aw_longest_box_side(step) / unit * unit);
        patch->box_width = aw_round_up(aw_ceil_div(least, patch->boxes_across), unit);
        patch->pitch = patch->boxes_across * patch->box_width;
    } else {
        /* A box starts on a group of pixels. An odd count of them spreads it over the banks. */
        int64_t groups = aw_ceil_div((least - 1) * step + request->taps->layers - 1 + GROUP, GROUP);
        int64_t most =
            aw_min(AW_LANDING_BYTES / request->slot_bytes, aw_longest_box_side(1)) / GROUP;
        patch->boxes_across = aw_ceil_div(groups, most - 1);
        patch->box_width = (aw_ceil_div(groups, patch->boxes_across) | 1) * GROUP;
    }
}

static void set_box_rows(const aw_patch_request *request, aw_patch *patch) {
    int64_t most = patch->stacked ? 1 : aw_longest_box_side(request->taps->axis[1].step);
    if (request->staging == AW_STAGE_TURNED_BOXES)
        most = aw_min(most, AW_LANDING_BYTES / (patch->box_width * request->slot_bytes));
    else if (AW_STAGES_PIXELS(request->staging) || patch->boxes_across > 1 || most < patch->rows)
        most = 1;
    int64_t down = aw_ceil_div(patch->rows, most);
    patch->box_rows = aw_ceil_div(patch->rows, down);
    patch->boxes = down * patch->boxes_across;
}

/* A tile's cost in slots: its products first, then its loads, and stores in short runs. */
static double tile_cost(const aw_patch_request *request, const aw_patch *patch) {
    double slots = request->blocks * AW_BLOCK_ROWS;
    if (request->vector) {
        double run =
            patch->arrangement == AW_SQUARES ? GROUP : (double)aw_min(patch->width, AW_BLOCK_ROWS);
        slots *= (patch->vector == GROUP ? 1 : patch->vector == 2 ? 1.05 : 1.15) + 4 / run;
    }
    double weight = request->staging == AW_STAGE_CHANNEL_BOXES ? 0.03 : 0.1;
    double box_slots = fmin(12.0 / request->taps->most, 2);
    return slots + box_slots * (double)patch->boxes +
           weight * patch->fetched_bytes / request->slot_bytes;
}

/* Puts the layers so far apart that 8 neighbouring pixels go to different banks. */
static int64_t layer_pitch(const aw_taps *taps, int64_t slots) {
    return taps->layers == 1 ? 0
                             : aw_round_up(slots, GROUP) + GROUP / taps->layers +
                                   (taps->layers == 2 && taps->axis[2].origin % 2);
}

/* Sets the rows and their bytes. False where the patch is too large. */
static bool set_rows(const aw_patch_request *request, aw_patch *patch) {
    const aw_tap_axis *x = &request->taps->axis[2];
    bool picked = AW_PICKS(request->staging);
    patch->rows = patch->height + request->taps->axis[1].border +
                  (!picked && patch->pitch < patch->width + x->border);
    patch->layer_pitch = picked ? 0 : layer_pitch(request->taps, patch->rows * patch->pitch);
    int64_t slots = (request->taps->layers - 1) * patch->layer_pitch +
                    patch->rows * (picked ? patch->box_width : patch->pitch);
    patch->bytes = aw_round_up(slots * request->slot_bytes, AW_STAGE_ALIGNMENT);
    return patch->bytes <= request->most_bytes &&
           !(picked && patch->box_width * request->element_bytes > AW_LONGEST_WORD_BOX);
}

/* Completes a patch whose width, height and pitch are set, and keeps it if it is the best yet. */
static void consider(search *found, aw_patch patch, bool may_stack) {
    const aw_patch_request *request = found->request;
    const aw_tap_axis *y = &request->taps->axis[1], *x = &request->taps->axis[2];
    if (request->staging == AW_STAGE_PICKED_PLANES) /* a tile is a strip of one */
        patch.height = 1;
    int64_t planes = request->batch * request->taps->axis[0].outputs;
    int64_t apart = planes * aw_ceil_div(y->outputs, patch.height);
    int64_t stacked = aw_ceil_div((planes - 1) * y->period + y->outputs, patch.height);
    patch.stacked = may_stack && stacked < apart;
    patch.period = patch.stacked ? y->period : apart / planes * patch.height;
    patch.strips = aw_ceil_div(x->outputs, patch.width);
    patch.tiles = patch.strips * (patch.stacked ? stacked : apart);
    if ((double)patch.tiles * request->blocks * AW_BLOCK_ROWS >= found->cost ||
        !set_rows(request, &patch))
        return;
    patch.vector = aw_store_vector(request->vector | patch.width |
                                   (patch.arrangement == AW_RUNNING ? patch.pitch : 0));
    set_box_rows(request, &patch);
    int64_t fetched = patch.rows * patch.pitch;
    if (request->staging == AW_STAGE_PICKED_PLANES)
        fetched = patch.box_width;
    else if (request->staging != AW_STAGE_CHANNEL_BOXES)
        fetched = patch.boxes * patch.box_rows * (patch.box_width + GROUP);
    patch.fetched_bytes = (double)(fetched * request->slot_bytes);

    double cost = (double)patch.tiles * tile_cost(request, &patch);
    if (cost < found->cost && patch.vector >= request->least_vector) {
        found->cost = cost;
        found->best = patch;
    }
    if (patch.stacked && !patch.planes) /* apart, a patch takes fewer boxes */
        consider(found, patch, false);
}

static void try_grid(search *found, aw_arrangement arrangement, int across) {
    const aw_patch_request *request = found->request;
    int side = arrangement == AW_SQUARES ? GROUP : AW_BLOCK_ROWS;
    aw_patch patch = {.arrangement = arrangement,
                      .width = (int64_t)across * side,
                      .height = (int64_t)request->blocks / across * (AW_BLOCK_ROWS / side)};
    set_pitch(request, &patch, patch.width + request->taps->axis[2].border);
    consider(found, patch, true);
}

/* What the width of a strip must be a multiple of. */
static int64_t strip_multiple(const aw_patch_request *request) {
    return request->staging == AW_STAGE_PIXEL_WORDS ? AW_WORD_PIXELS
           : AW_PICKS(request->staging)             ? GROUP
                                                    : 1;
}

/* Gives the bits of its width and pitch together, or 0 where it is too wide. */
static int64_t try_running(search *found, int64_t strips, int64_t multiple) {
    const aw_patch_request *request = found->request;
    const aw_tap_axis *x = &request->taps->axis[2];
    int64_t slots = (int64_t)request->blocks * AW_BLOCK_ROWS;
    multiple = aw_max(multiple, strips > 1 ? strip_multiple(request) : 1);
    aw_patch patch = {.arrangement = AW_RUNNING,
                      .width = aw_round_up(aw_ceil_div(x->outputs, strips), multiple)};
    if (patch.width > slots)
        return 0;
    int64_t pitch = strips == 1 ? aw_max(x->period, patch.width) : patch.width + x->border;
    set_pitch(request, &patch, aw_round_up(pitch, multiple));
    patch.height = (slots - patch.width) / patch.pitch + 1;
    consider(found, patch, true);
    return patch.width | patch.pitch;
}

bool aw_patch_of_runs(const aw_patch_request *request, aw_patch *patch) {
    const aw_tap_axis *y = &request->taps->axis[1], *x = &request->taps->axis[2];
    int64_t slots = (int64_t)request->blocks * AW_BLOCK_ROWS;
    int64_t strips = aw_ceil_div(x->outputs, slots);
    int64_t unit = strips > 1 ? strip_multiple(request) : 1;
    aw_patch runs = {.arrangement = AW_RUNNING,
                     .width = aw_round_up(aw_ceil_div(x->outputs, strips), unit)};
    set_pitch(request, &runs, strips == 1 ? aw_max(x->period, runs.width) : runs.width + x->border);
    runs.height = strips == 1 ? (slots - runs.width) / runs.pitch + 1 : 1;
    if (strips == 1 && runs.height >= y->outputs) {
        int64_t most = request->staging == AW_STAGE_PICKED_PLANES ? 1 : request->batch;
        runs.planes = aw_min((runs.height - y->outputs) / y->period + 1, most);
        runs.height = runs.planes > 1 ? runs.planes * y->period : y->outputs;
    }
    search found = {.request = request, .cost = INFINITY};
    consider(&found, runs, runs.planes > 1);
    *patch = found.best;
    return found.cost < INFINITY && patch->stacked == (runs.planes > 1);
}

bool aw_patch_choose(const aw_patch_request *request, aw_patch *patch) {
    search found = {.request = request, .cost = INFINITY};
    bool any_shape = !AW_STAGES_PIXELS(request->staging);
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
        int64_t sides = try_running(&found, strips, 1);
        for (int multiple = 2; multiple <= request->vector; multiple *= 4)
            if (sides % multiple)
                sides = try_running(&found, strips, multiple);
    }
    *patch = found.best;
    return found.cost < INFINITY;
}

aw_patch_args aw_patch_arguments(const aw_patch_request *request, const aw_patch *patch) {

    aw_patch_args args = {
        .width = (int)patch->width,
        .height = (int)patch->height,
        .pitch = aw_divisor_of(patch->pitch),
        .period = aw_divisor_of(patch->period),
        .depths = aw_divisor_of(request->taps->axis[0].outputs),
        .stacked = patch->stacked,
        .layers = request->taps->layers,
        .layer_pitch = (int)patch->layer_pitch,
        .group_step = patch->arrangement == AW_SQUARES ? (int)patch->pitch : GROUP,
        .boxes = (int)patch->boxes,
        .box_width = (int)patch->box_width,
        .box_rows = (int)patch->box_rows,
        .boxes_across = aw_divisor_of(patch->boxes_across),
        .box_groups = aw_divisor_of(aw_ceil_div(patch->box_width, GROUP)),
        .rows = (int)patch->rows,
    };
    int side = patch->arrangement == AW_SQUARES ? GROUP : AW_BLOCK_ROWS;
    int across = patch->arrangement == AW_RUNNING ? request->blocks : args.width / side;
    for (int block = 0; block < request->blocks; block++)
        args.block_start[block] =
            block / across * (AW_BLOCK_ROWS / side) * (int)patch->pitch + block % across * side;
    return args;
}
