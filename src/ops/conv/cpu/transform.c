#include "ops/conv/cpu/transform.h"

#include <stdalign.h>
#include <string.h>

/* A strip of this many bytes of channels goes through both axes, in the first-level cache. */
enum { STRIP = 256 };

/* One tile or piece along height or width: which of its values exist, and how far apart. */
typedef struct side {
    int points, values, first, end;
    int64_t step;
} side;

typedef struct square {
    char *data; /* the first value that exists */
    side rows, columns;
    bool taps;
} square;

static void expand(const aw_simd *simd, const square *from, char *to, int64_t point_stride,
                   int64_t bytes) {
    const side *rows = &from->rows, *columns = &from->columns;
    if (rows->first >= rows->end || columns->first >= columns->end) {
        for (int point = 0; point < rows->points * columns->points; point++)
            memset(to + point * point_stride, 0, (size_t)bytes);
        return;
    }
    alignas(AW_LINE_BYTES) char between[AW_MOST_POINTS][AW_MOST_POINTS][STRIP];
    aw_transform down = {.to = between[0][0],
                         .to_step = sizeof between[0],
                         .from_step = rows->step,
                         .lines = {columns->end - columns->first, STRIP, columns->step},
                         .first = rows->first,
                         .end = rows->end,
                         .scaled = from->taps};
    aw_transform across = {
        .from = between[0][0],
        .to_step = point_stride,
        .from_step = STRIP,
        .lines = {rows->points, columns->points * point_stride, sizeof between[0]},
        .first = columns->first,
        .end = columns->end,
        .scaled = from->taps};
    if (rows->points == 1) {
        across.to = to;
        across.from = from->data;
        across.from_step = columns->step;
        across.bytes = bytes;
        simd->winograd->expand[columns->points][columns->values](&across);
        return;
    }
    for (int64_t at = 0; at < bytes; at += STRIP) {
        down.from = from->data + at;
        across.to = to + at;
        down.bytes = across.bytes = aw_min(bytes - at, STRIP);
        simd->winograd->expand[rows->points][rows->values](&down);
        simd->winograd->expand[columns->points][columns->values](&across);
    }
}

static void contract(const aw_simd *simd, const char *from, int64_t point_stride, const square *to,
                     int64_t bytes, bool accumulate) {
    const side *rows = &to->rows, *columns = &to->columns;
    alignas(AW_LINE_BYTES) char between[AW_MOST_POINTS][AW_MOST_POINTS][STRIP];
    aw_transform down = {.to = between[0][0],
                         .to_step = sizeof between[0],
                         .from_step = columns->points * point_stride,
                         .lines = {columns->points, STRIP, point_stride},
                         .end = rows->values,
                         .scaled = to->taps};
    aw_transform across = {.from = between[0][0],
                           .to_step = columns->step,
                           .from_step = STRIP,
                           .lines = {rows->end, rows->step, sizeof between[0]},
                           .end = columns->end,
                           .scaled = to->taps,
                           .accumulate = accumulate};
    if (rows->points == 1) {
        across.to = to->data;
        across.from = from;
        across.from_step = point_stride;
        across.bytes = bytes;
        simd->winograd->contract[columns->points][columns->values](&across);
        return;
    }
    for (int64_t at = 0; at < bytes; at += STRIP) {
        down.from = from + at;
        across.to = to->data + at;
        across.bytes = aw_min(bytes - at, STRIP);
        down.bytes = (across.bytes + simd->vector_bytes - 1) & -simd->vector_bytes;
        simd->winograd->contract[rows->points][rows->values](&down);
        simd->winograd->contract[columns->points][columns->values](&across);
    }
}

static int64_t first_output(const aw_tile_axis *axis, int64_t tile) {
    return axis->spacing == 1
               ? tile * axis->outputs
               : tile / axis->spacing * axis->spacing * axis->outputs + tile % axis->spacing;
}

/* How many values, `spacing` apart, lie in a `distance` from the first; at most `values`. */
static int values_within(int64_t distance, int64_t spacing, int values) {
    if (distance <= 0)
        return 0;
    return distance > (values - 1) * spacing ? values : (int)aw_ceil_div(distance, spacing);
}

/* The square whose first value is at `position` of a block, which it may overhang. */
static square square_at(const aw_tiles *tiles, const aw_block *block, aw_dims position,
                        bool inputs) {
    square at = {0};
    for (int dim = AW_HEIGHT; dim <= AW_WIDTH; dim++) {
        const aw_tile_axis *axis = &tiles->axis[dim - AW_SPACE];
        side *along = dim == AW_HEIGHT ? &at.rows : &at.columns;
        int values = inputs ? axis->points : axis->outputs;
        *along =
            (side){axis->points, values, values_within(-position.at[dim], axis->spacing, values),
                   values_within(block->count.at[dim] - position.at[dim], axis->spacing, values),
                   axis->spacing * block->stride.at[dim]};
        position.at[dim] += along->first * axis->spacing;
    }
    if (position.at[AW_DEPTH] < 0 || position.at[AW_DEPTH] >= block->count.at[AW_DEPTH])
        at.rows.end = 0;
    if (at.rows.first < at.rows.end && at.columns.first < at.columns.end)
        at.data = block->data + aw_dims_dot(&position, &block->stride);
    return at;
}

static aw_dims first_outputs(const aw_tiles *tiles, aw_dims tile) {
    for (int i = 1; i < 3; i++)
        tile.at[AW_SPACE + i] = first_output(&tiles->axis[i], tile.at[AW_SPACE + i]);
    return tile;
}

static int64_t vector_bytes(const aw_simd *simd, const aw_block *block) {
    return aw_round_up(block->count.at[AW_CHANNEL] * (int64_t)sizeof(float), simd->vector_bytes);
}

/* The positions that the phase meets, one apart for each output. The first is at `origin`. */
static aw_block positions_of(const aw_cpu_job *job, const aw_patch *patch, aw_block input,
                             bool in_place, aw_dims *origin, char *memory) {
    *origin = (aw_dims){0};
    if (!in_place) {
        aw_staging staging = {AW_BY_CHANNEL, AW_EVEN_TAPS};
        aw_window window = aw_window_stage(job, &input, patch, staging, &memory);
        window.first.count = window.staged;
        return window.first;
    }
    for (int dim = AW_DEPTH; dim <= AW_WIDTH; dim++) {
        const aw_gather_axis *axis = &patch->axis[dim - AW_SPACE];
        origin->at[dim] = aw_floor_div(axis->in_start, axis->in_step);
        int64_t first = axis->in_start - origin->at[dim] * axis->in_step;
        int64_t count = aw_ceil_div(aw_max(input.count.at[dim] - first, 0), axis->in_step);
        aw_block_narrow(&input, dim, count ? first : 0, count, axis->in_step);
    }
    return input;
}

void aw_tiles_spread(const aw_cpu_job *job, const aw_tiles *tiles, const aw_block *input,
                     bool in_place, const aw_block *spread, char *memory) {
    aw_dims origin, piece_step = {0}, tile = {0}, piece = {0};
    aw_block positions = positions_of(job, &tiles->patch, *input, in_place, &origin, memory);
    for (int i = 0; i < 3; i++)
        piece_step.at[AW_SPACE + i] =
            tiles->axis[i].taps * tiles->patch.axis[i].in_tap_step / tiles->patch.axis[i].in_step;
    int64_t bytes = vector_bytes(job->simd, input);
    char *row = spread->data;
    do {
        aw_dims first = first_outputs(tiles, tile);
        char *to = row;
        do {
            aw_dims position = first;
            for (int dim = AW_DEPTH; dim <= AW_WIDTH; dim++)
                position.at[dim] += origin.at[dim] + piece.at[dim] * piece_step.at[dim];
            square inputs = square_at(tiles, &positions, position, true);
            expand(job->simd, &inputs, to, spread->stride.at[AW_SAMPLE], bytes);
            to += spread->stride.at[AW_GROUP];
        } while (aw_dims_next(&piece, &tiles->pieces));
        row += spread->stride.at[AW_WIDTH];
    } while (aw_dims_next(&tile, &tiles->count));
}

void aw_tiles_evaluate(const aw_simd *simd, const aw_tiles *tiles, const aw_block *outputs,
                       const aw_block *values) {
    aw_dims tile = {0};
    int64_t bytes = vector_bytes(simd, outputs);
    char *to = values->data;
    do {
        square from = square_at(tiles, outputs, first_outputs(tiles, tile), false);
        expand(simd, &from, to, values->stride.at[AW_SAMPLE], bytes);
        to += values->stride.at[AW_WIDTH];
    } while (aw_dims_next(&tile, &tiles->count));
}

void aw_tiles_collect(const aw_simd *simd, const aw_tiles *tiles, const aw_block *values,
                      const aw_block *outputs, bool accumulate) {
    aw_dims tile = {0};
    int64_t bytes = outputs->count.at[AW_CHANNEL] * (int64_t)sizeof(float);
    const char *from = values->data;
    do {
        square to = square_at(tiles, outputs, first_outputs(tiles, tile), false);
        contract(simd, from, values->stride.at[AW_SAMPLE], &to, bytes, accumulate);
        from += values->stride.at[AW_WIDTH];
    } while (aw_dims_next(&tile, &tiles->count));
}

aw_block aw_tiles_piece(const aw_tiles *tiles, aw_block filter, const aw_dims *piece) {
    for (int dim = AW_DEPTH; dim <= AW_WIDTH; dim++) {
        int64_t taps = tiles->axis[dim - AW_SPACE].taps, first = piece->at[dim] * taps;
        aw_block_narrow(&filter, dim, first, aw_min(taps, filter.count.at[dim] - first), 1);
    }
    return filter;
}

static square square_of_taps(const aw_tiles *tiles, const aw_block *piece) {
    const aw_tile_axis *down = &tiles->axis[1], *across = &tiles->axis[2];
    const int64_t *count = piece->count.at, *stride = piece->stride.at;
    return (square){piece->data,
                    {down->points, down->taps, 0, (int)count[AW_HEIGHT], stride[AW_HEIGHT]},
                    {across->points, across->taps, 0, (int)count[AW_WIDTH], stride[AW_WIDTH]},
                    .taps = true};
}

void aw_piece_evaluate(const aw_simd *simd, const aw_tiles *tiles, const aw_block *piece,
                       char *values, int64_t point_stride, int64_t bytes) {
    square taps = square_of_taps(tiles, piece);
    expand(simd, &taps, values, point_stride, bytes);
}

void aw_piece_collect(const aw_simd *simd, const aw_tiles *tiles, const char *values,
                      int64_t point_stride, const aw_block *piece, int64_t bytes) {
    square taps = square_of_taps(tiles, piece);
    contract(simd, values, point_stride, &taps, bytes, true);
}

void aw_count_transform(aw_effort *effort, double times, const aw_tiles *tiles, int rows,
                        int columns, int64_t channels) {
    int down = tiles->axis[1].points, across = tiles->axis[2].points;
    int moved = (down > 1 ? columns * (rows + down) : 0) + down * (columns + across);
    double vectors = times * (double)aw_ceil_div(channels, aw_cpu_lanes(effort->job));
    effort->count[AW_COST_TRANSFORM] += vectors * moved;
    effort->count[AW_COST_POINT] +=
        times * tiles->points * (double)channels * sizeof(float) / AW_LINE_BYTES;
    effort->count[AW_COST_CALL] += times / 4;
}

void aw_count_spread(aw_effort *effort, double times, const aw_phase_kind *kind, int64_t channels,
                     bool in_place) {
    const aw_tiles *tiles = &kind->tiles;
    aw_dims window = aw_dims_with(kind->window, AW_CHANNEL, channels);
    if (in_place)
        aw_count_lines(effort, AW_COST_LINE, times, &effort->job->input, &window);
    else
        aw_count_window(effort, times, &window, AW_BY_CHANNEL);
    if (aw_cpu_in_planes(effort->job) &&
        tiles->patch.axis[2].in_step > 2) /* too far apart for a vector to gather */
        effort->count[AW_COST_ELEMENT] += times * (double)aw_dims_volume(&window);
    double squares = (double)(aw_dims_pixels(&tiles->count) * aw_dims_space(&tiles->pieces));
    aw_count_transform(effort, times * squares, tiles, tiles->axis[1].points, tiles->axis[2].points,
                       channels);
}
