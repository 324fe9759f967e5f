#include "ops/conv/cpu/tiles.h"

#include <inttypes.h>

enum {
    FEWEST_CHANNELS = 8,
    MOST_PHASES = 64,
    MOST_TAPS = 1024,
    WIDEST_SPACING = 256,
    FEWEST_POINTS = 4,
    LONGEST_PIECE = 5,
    FEWEST_TILES = 12,
    MOST_TILES = 192,

    /* Rounding errors grow with the points. Eight on both axes would leave too little margin. */
    MOST_POINTS_TOGETHER = 15,
};

static int64_t phases_of(const aw_conv_axis *axis, bool backward) {
    return backward ? axis->stride
                    : aw_min(axis->stride / aw_gcd(axis->stride, axis->dilation), axis->filter);
}

aw_status aw_tiles_require(const aw_conv_spec *conv) {
    AW_TRY(aw_cpu_require_f32_sums(conv));
    AW_TRY(aw_cpu_require_no_folding(conv));
    if (aw_min(conv->in_channels, conv->out_channels) < FEWEST_CHANNELS)
        return AW_REFUSE("it needs at least %d channels in and out of a group, got %" PRId64
                         " and %" PRId64,
                         FEWEST_CHANNELS, conv->in_channels, conv->out_channels);
    bool backward = conv->pass == AW_CONV_GRAD_INPUT, saves = false;
    int64_t phases = 1;
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        if (backward && (axis->filter < axis->stride || aw_gcd(axis->stride, axis->dilation) > 1))
            return AW_REFUSE("with stride %" PRId64 ", some outputs meet no tap", axis->stride);
        phases *= aw_min(phases_of(axis, backward), MOST_PHASES + 1);
        saves |= i > 0 && axis->filter > phases_of(axis, backward);
        if (axis->dilation > WIDEST_SPACING)
            return AW_REFUSE("it takes dilations up to %d, got %" PRId64, WIDEST_SPACING,
                             axis->dilation);
    }
    if (!saves)
        return AW_REFUSE("it needs a filter that is longer than its stride in height or width");
    if (phases > MOST_PHASES || aw_conv_taps(conv) > MOST_TAPS)
        return AW_REFUSE("it takes at most %d taps, in %d phases of the stride", MOST_TAPS,
                         MOST_PHASES);
    return AW_OK;
}

aw_dims aw_tiles_phases(const aw_cpu_job *job) {
    aw_dims phases = aw_any_cut;
    for (int i = 0; i < 3; i++)
        phases.at[AW_SPACE + i] = phases_of(&job->axis[i], job->pass == AW_CONV_GRAD_INPUT);
    return phases;
}

static int64_t longest_phase(const aw_cpu_job *job, int axis) {
    const aw_conv_axis *given = &job->axis[axis];
    return aw_ceil_div(given->filter, phases_of(given, job->pass == AW_CONV_GRAD_INPUT));
}

/* The length of piece that takes the fewest products for each output. */
static aw_tile_axis axis_of(const aw_cpu_job *job, int axis, int points) {
    const aw_conv_axis *given = &job->axis[axis];
    int64_t taps = longest_phase(job, axis);
    aw_tile_axis best = {1, 1, 1, 1};
    for (int length = 2; length <= aw_min(aw_min(taps, points - 1), LONGEST_PIECE); length++) {
        int outputs = points - length + 1;
        if (best.points == 1 ||
            aw_ceil_div(taps, length) * best.outputs <= aw_ceil_div(taps, best.taps) * outputs)
            best = (aw_tile_axis){points, outputs, length,
                                  given->dilation / aw_gcd(given->stride, given->dilation)};
    }
    return best;
}

/* The last outputs, where fewer are left than the spacing, make fewer tiles. */
static int64_t tiles_along(const aw_tile_axis *axis, int64_t outputs) {
    int64_t span = axis->spacing * axis->outputs;
    return outputs / span * axis->spacing + aw_min(outputs % span, axis->spacing);
}

static int64_t products_along(const aw_cpu_job *job, int axis, int points) {
    aw_tile_axis tile = axis_of(job, axis, points);
    int64_t outputs = aw_patch_axis(job, axis, 0, job->output.count.at[AW_SPACE + axis]).outputs;
    return tiles_along(&tile, outputs) * tile.points *
           aw_ceil_div(longest_phase(job, axis), tile.taps);
}

static int best_points(const aw_cpu_job *job, int axis, int most) {
    int best = 1;
    for (int points = FEWEST_POINTS; points <= most && longest_phase(job, axis) > 1; points++)
        if (best == 1 || products_along(job, axis, points) < products_along(job, axis, best))
            best = points;
    return best;
}

/* More points save arithmetic, and fewer save on transformed weights. */
int aw_list_points(const aw_cpu_job *job, aw_points choices[AW_MAX_POINT_CHOICES]) {
    static const aw_points limits[AW_MAX_POINT_CHOICES] = {{8, 8}, {6, 6}, {4, 4}, {1, 8}};
    int count = 0;
    for (int i = 0; i < AW_MAX_POINT_CHOICES; i++) {
        int width = best_points(job, 2, limits[i].width);
        int most = (int)aw_min(limits[i].height, MOST_POINTS_TOGETHER - width);
        aw_points points = {best_points(job, 1, most), width};
        bool fresh = points.height * points.width > 1;
        for (int j = 0; j < count; j++)
            fresh &= choices[j].height != points.height || choices[j].width != points.width;
        if (fresh)
            choices[count++] = points;
    }
    return count;
}

static int points_along(aw_points points, int axis) {
    return axis == 2 ? points.width : axis == 1 ? points.height : 1;
}

aw_dims aw_tiles_unit(const aw_cpu_job *job, aw_points points) {
    aw_dims unit = aw_any_cut;
    for (int i = 0; i < 3; i++) {
        aw_tile_axis axis = axis_of(job, i, points_along(points, i));
        unit.at[AW_SPACE + i] = axis.outputs * axis.spacing *
                                (job->pass == AW_CONV_GRAD_INPUT ? job->axis[i].stride : 1);
    }
    return unit;
}

/* A data gradient's phase is some of the outputs, and a forward pass's is some of the taps. */
static aw_gather_axis phase_of(const aw_cpu_job *job, int axis, const aw_region *box,
                               int64_t phase) {
    int64_t first = box->begin.at[AW_SPACE + axis], end = first + box->count.at[AW_SPACE + axis];
    if (job->pass == AW_CONV_GRAD_INPUT) {
        aw_gather_axis gather = aw_patch_axis(job, axis, first + phase, aw_max(end, first + phase));
        gather.out_start = phase;
        return gather;
    }
    aw_gather_axis gather = aw_patch_axis(job, axis, first, end);
    gather.tap_start = phase;
    gather.tap_step = gather.in_step / aw_gcd(gather.in_step, gather.in_tap_step);
    gather.taps = aw_ceil_div(gather.taps - phase, gather.tap_step);
    gather.in_start += phase * gather.in_tap_step;
    gather.in_tap_step *= gather.tap_step;
    return gather;
}

aw_tiles aw_tiles_of(const aw_cpu_job *job, aw_points points, const aw_region *box,
                     const aw_dims *phase) {
    aw_tiles tiles = {.count = aw_any_cut, .pieces = aw_any_cut, .points = 1};
    tiles.count.at[AW_SAMPLE] = box->count.at[AW_SAMPLE];
    for (int i = 0; i < 3; i++) {
        aw_gather_axis *gather = &tiles.patch.axis[i];
        *gather = phase_of(job, i, box, phase->at[AW_SPACE + i]);
        tiles.axis[i] = axis_of(job, i, gather->taps > 1 ? points_along(points, i) : 1);
        tiles.count.at[AW_SPACE + i] = tiles_along(&tiles.axis[i], gather->outputs);
        tiles.pieces.at[AW_SPACE + i] = aw_ceil_div(gather->taps, tiles.axis[i].taps);
        tiles.points *= tiles.axis[i].points;
    }
    return tiles;
}

static bool same_taps(const aw_patch *a, const aw_patch *b) {
    return a->axis[0].taps == b->axis[0].taps && a->axis[1].taps == b->axis[1].taps &&
           a->axis[2].taps == b->axis[2].taps;
}

/* The first phase of a kind has the most outputs. */
void aw_phases_of(const aw_cpu_job *job, aw_points points, const aw_dims *box, aw_phases *phases) {
    aw_dims counts = aw_tiles_phases(job), phase = {0};
    phases->count = 0;
    do {
        aw_tiles tiles = aw_tiles_of(job, points, &(aw_region){.count = *box}, &phase);
        if (!aw_dims_pixels(&tiles.count))
            tiles.count = aw_any_cut;
        aw_phase_kind *kind = phases->kind;
        while (kind < phases->kind + phases->count && !same_taps(&kind->tiles.patch, &tiles.patch))
            kind++;
        if (kind == phases->kind + phases->count) {
            aw_tiles all =
                aw_tiles_of(job, points, &(aw_region){.count = job->output.count}, &phase);
            aw_dims one_group = aw_dims_with(*box, AW_GROUP, 1);
            *kind =
                (aw_phase_kind){tiles, aw_window_counts(&one_group, &tiles.patch, AW_EVEN_TAPS)};
            kind->boxes = (double)aw_dims_pixels(&all.count) / (double)aw_dims_pixels(&tiles.count);
            phases->count++;
        }
        kind->phases++;
    } while (aw_dims_next(&phase, &counts));
}

int aw_list_tile_boxes(aw_box_choice boxes[AW_MAX_BOXES], const aw_cpu_job *job, aw_points points) {
    aw_dims unit = aw_tiles_unit(job, points);
    int64_t pixels = axis_of(job, 1, points.height).outputs * axis_of(job, 2, points.width).outputs;
    if (job->pass == AW_CONV_GRAD_INPUT)
        pixels *= job->axis[0].stride * job->axis[1].stride * job->axis[2].stride;
    return aw_list_boxes(boxes, &job->output.count, &unit, FEWEST_TILES * pixels,
                         MOST_TILES * pixels);
}

/* An odd number of tiles keeps the points of one from sharing a set of the cache. */
aw_dims aw_tiles_counts(const aw_tiles *tiles, int64_t pieces, int64_t channels) {
    return (aw_dims){{tiles->points, 1, 1, aw_dims_pixels(&tiles->count) | 1, pieces,
                      aw_round_up(channels, AW_LINE_FLOATS)}};
}
