#include "ops/conv/grouped/cells/cells.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "tile/divide.h"
#include "tile/family.h"

enum { CHUNK = AW_VECTOR_BYTES, WIDEST_TURNED_BYTES = 8, TALLEST_IMAGE = 1 << 30 };

static int64_t element_bytes(const aw_cells *cut) {
    return (int64_t)aw_dtype_size(cut->slide.conv->dtype);
}

static int64_t tile_columns(const aw_cells *cut) {
    return (int64_t)cut->choice.cells * (cut->choice.kernel->banded ? AW_CELL : 1);
}

static int64_t block_channels(const aw_cells *cut) {
    return (int64_t)cut->choice.units * (cut->choice.kernel->banded ? 1 : AW_CELL);
}

/* The least odd multiple of `unit` that holds `bytes`. Such a pitch spreads rows over the banks. */
static int64_t odd_pitch(int64_t bytes, int64_t unit) {
    return (aw_ceil_div(bytes, unit) | 1) * unit;
}

/* The rows of output from one image of the tall image to the next. The padding below one image and
 * above the next are the same zeros. */
static int64_t period_of(const aw_slide_axis *axis) {
    int64_t reach = aw_slide_reach(axis, axis->out);
    int64_t end = axis->pad + (int64_t)(axis->in - 1) * axis->up + 1;
    int64_t positions = aw_max(aw_min(reach, end), reach - aw_max(axis->pad, 0));
    return aw_max(axis->out, aw_ceil_div(positions, axis->down));
}

static bool cut_tiles(aw_cells *cut) {
    aw_cells_args *args = &cut->args;
    aw_slide_axis *axis = cut->slide.axis;
    int64_t across = aw_ceil_div(axis[2].out, tile_columns(cut));
    if (aw_slide_is_trivial(&axis[1])) {
        axis[1] = (aw_slide_axis){(int)across, (int)across, 1, 1, 1, 1, 0};
        args->fold = (int)tile_columns(cut);
        across = 1;
    }
    int64_t images = cut->slide.batch * axis[0].out, period = period_of(&axis[1]);
    if (images > TALLEST_IMAGE / (period * axis[1].down))
        return false;
    args->tile_rows = cut->choice.strips * AW_CELL;
    args->tile_cells = cut->choice.cells;
    int64_t tiles = across * aw_ceil_div((images - 1) * period + axis[1].out, args->tile_rows);
    if (tiles > TALLEST_IMAGE)
        return false;
    args->images = (int)images;
    args->tiles = (int)tiles;
    args->tiles_across = aw_divisor_of(across);
    args->out_period = aw_divisor_of(period);
    args->in_period = aw_divisor_of(period * axis[1].down);
    args->planes = aw_divisor_of(axis[0].out);
    args->cells = aw_divisor_of(args->tile_cells);
    return true;
}

/* As in cells.cuh. */
static int64_t first_input(const aw_cells *cut, int64_t channel) {
    int64_t chunk = CHUNK / element_bytes(cut);
    return channel / cut->slide.out_channels * cut->slide.in_channels / chunk * chunk;
}

/* Sets the depth of the block-diagonal taps, and gives the input channels that a block stages. */
static int64_t cut_groups(aw_cells *cut) {
    const aw_slide *slide = &cut->slide;
    int64_t channels = cut->args.out_channels, block = block_channels(cut), depth = 1, spread = 0;
    /* After this many channels, groups, chunks and blocks line up as they did at first. */
    int64_t cycle = slide->out_channels * 8 / aw_gcd(slide->out_channels * 8, block) * block;
    for (int64_t first = 0; first < aw_min(channels, cycle); first += AW_CELL) {
        int64_t last_group = (aw_min(first + AW_CELL, channels) - 1) / slide->out_channels;
        int64_t inputs = (last_group + 1) * slide->in_channels - first_input(cut, first);
        depth = aw_max(depth, aw_ceil_div(inputs, AW_CELL));
        int64_t last_unit = first / block * block + block - AW_CELL;
        spread = aw_max(spread, first_input(cut, last_unit) - first_input(cut, first));
    }
    cut->args.depth = aw_divisor_of(depth);
    return spread + depth * AW_CELL;
}

/* Chooses how a box is read from a tensor whose tiles start `tile_step` columns apart. */
static aw_box box_from(const aw_cells *cut, const aw_conv_view *view, int64_t channels,
                       int64_t columns, int64_t tile_step) {
    bool runs_are_channels = !cut->choice.kernel->banded;
    bool channels_last = aw_abs(view->channel) < aw_abs(view->space[2]) || columns == 1;
    int64_t vector = channels_last
                         ? aw_gcd(aw_vector_length(view, true, channels), block_channels(cut))
                         : aw_gcd(aw_vector_length(view, false, columns), tile_step);
    bool turned = channels_last != runs_are_channels;
    return (aw_box){
        .runs_are_channels = runs_are_channels,
        .vector = (int)(turned ? aw_min(vector, WIDEST_TURNED_BYTES / element_bytes(cut)) : vector),
        .turned = turned};
}

/* Spreads a box's items over the block, so that its threads take the fewest turns. */
static void share_box(aw_box *box, int64_t width, int64_t lines, int64_t threads) {
    int64_t items = width * lines, best = INT64_MAX, fewest = aw_ceil_div(items, threads);
    for (int64_t passes = fewest; passes <= fewest + 3; passes++) {
        int64_t abreast = aw_ceil_div(items, passes);
        int64_t turns = passes * (2 + aw_ceil_div(box->rows, threads / abreast));
        if (turns < best) {
            best = turns;
            box->abreast = aw_divisor_of(abreast);
            box->row_step = (int)(threads / abreast);
        }
    }
    box->width = aw_divisor_of(width);
    box->items = (int)items;
}

/* Lays out a box of operands. False if it is far too large. */
static bool size_box(const aw_cells *cut, aw_box *box, int64_t rows, int64_t columns,
                     int64_t channels, int64_t threads) {
    int64_t run = box->runs_are_channels ? channels : columns, run_bytes = run * element_bytes(cut);
    int64_t lines =
        aw_round_up(box->runs_are_channels ? columns : channels, box->turned ? box->vector : 1);
    if (rows > INT16_MAX || lines * run_bytes > INT16_MAX)
        return false;
    box->rows = (int)rows;
    box->line_pitch = (int)(box->turned ? odd_pitch(run_bytes, CHUNK) : run_bytes);
    box->row_pitch = (int)odd_pitch(lines * box->line_pitch, CHUNK);
    if (box->turned)
        share_box(box, lines / box->vector, run_bytes / CHUNK, threads);
    else
        share_box(box, run / box->vector, lines, threads);
    return true;
}

/* Sets where taps find their inputs along a row, and gives the columns that a tile needs. */
static int64_t cut_taps(aw_cells *cut) {
    aw_cells_args *args = &cut->args;
    const aw_slide_axis *across = &cut->slide.axis[2];
    bool along_columns = args->input.turned == args->input.runs_are_channels;
    int64_t vector = along_columns ? args->input.vector : 1;
    args->origin = (int)(aw_floor_div(-across->pad, across->up * vector) * vector);
    /* A lone cell need not meet the zeros beside its row. */
    bool lone = cut->choice.kernel->banded && across->out <= AW_CELL && args->tile_cells == 1 &&
                across->pad >= 0;
    args->origin = lone ? 0 : args->origin;
    args->shift = -across->pad - args->origin * across->up;
    int64_t cell_columns = cut->choice.kernel->banded ? AW_CELL : tile_columns(cut);
    int64_t columns = (aw_slide_reach(across, cell_columns) - 1 + args->shift) / across->up + 1;
    if (!cut->choice.kernel->banded) {
        args->taps_across = aw_divisor_of(across->filter);
        args->cell_step = across->down;
        args->tap_step = across->dilation;
        args->first_step = args->shift;
        args->halved = across->up - 1;
        return columns;
    }
    /* A step is a chunk, which is half a cell. */
    int64_t taps = aw_ceil_div(lone ? aw_min(aw_max(columns, 1), across->in) : columns, AW_CELL);
    args->taps_across = aw_divisor_of(taps);
    args->band = aw_divisor_of(taps * AW_CELL * across->up + (int64_t)(AW_CELL - 1) * across->down);
    args->dilation = aw_divisor_of(across->dilation);
    args->cell_step = 2 * across->down / across->up;
    args->tap_step = 2;
    return (int64_t)(args->tile_cells - 1) * args->cell_step * (AW_CELL / 2) + taps * AW_CELL;
}

/* A block of the weight gradient takes as many whole rows of the filter as its slots hold. */
static bool cut_filter(aw_cells *cut) {
    aw_cells_args *args = &cut->args;
    int64_t rows = cut->slide.axis[1].filter, parts = 1;
    if (cut->slide.weight_gradient) {
        int64_t slots = (int64_t)cut->choice.abreast * cut->choice.kernel->slots;
        int64_t most = slots / ((int64_t)args->taps_across.value * args->depth.value);
        if (most == 0)
            return false;
        parts = aw_ceil_div(rows, most);
        cut->blocks *= parts * cut->slide.axis[0].filter;
    }
    args->filter_parts = aw_divisor_of(parts);
    args->filter_rows = (int)aw_ceil_div(rows, parts);
    return true;
}

static bool cut_input(aw_cells *cut, int64_t threads) {
    aw_cells_args *args = &cut->args;
    const aw_slide_axis *across = &cut->slide.axis[2];
    bool banded = cut->choice.kernel->banded;
    args->input = box_from(cut, &cut->slide.input, args->in_channels, across->in,
                           tile_columns(cut) * across->down / across->up);
    args->depth = aw_divisor_of(1);
    int64_t channels = banded ? cut->choice.units : cut_groups(cut), columns = cut_taps(cut);
    if (!cut_filter(cut))
        return false;
    aw_slide_axis down = cut->slide.axis[1];
    down.filter = args->filter_rows;
    if (!size_box(cut, &args->input, aw_slide_reach(&down, args->tile_rows), columns, channels,
                  threads))
        return false;
    args->step_bytes = banded ? CHUNK : args->input.line_pitch;
    return true;
}

/* The box of sums follows the output's layout, and is padded for the way that waves store to it. */
static void cut_sums(aw_cells *cut, int64_t threads) {
    const aw_slide *slide = &cut->slide;
    aw_box *box = &cut->args.output;
    bool last =
        aw_abs(slide->output.channel) < aw_abs(slide->output.space[2]) || slide->axis[2].out == 1;
    int64_t length = last ? cut->args.out_channels : slide->axis[2].out;
    int64_t run = last ? block_channels(cut) : tile_columns(cut);
    int64_t lines = last ? tile_columns(cut) : block_channels(cut);
    int64_t vector = aw_gcd(aw_vector_length(&slide->output, last, length), run);
    if (aw_conv_has(&slide->residual))
        vector = aw_min(vector, aw_vector_length(&slide->residual, last, length));
    int64_t run_bytes = run * (int64_t)sizeof(float);
    bool runs_cross_cells = !last && !cut->choice.kernel->banded;
    *box = (aw_box){.rows = cut->args.tile_rows,
                    .line_pitch = (int)(runs_cross_cells ? odd_pitch(run_bytes, CHUNK) : run_bytes),
                    .runs_are_channels = last,
                    .vector = (int)vector};
    bool runs_fill_cells = last != cut->choice.kernel->banded;
    box->row_pitch = (int)odd_pitch(lines * box->line_pitch, runs_fill_cells ? 2 * CHUNK : CHUNK);
    share_box(box, run / vector, lines, threads);
}

static bool cut_output(aw_cells *cut, int64_t threads) {
    aw_cells_args *args = &cut->args;
    if (!cut->slide.weight_gradient) {
        cut_sums(cut, threads);
        return true;
    }
    args->output = box_from(cut, &cut->slide.output, args->out_channels, cut->slide.axis[2].out,
                            tile_columns(cut));
    return size_box(cut, &args->output, args->tile_rows, tile_columns(cut), block_channels(cut),
                    threads);
}

static int64_t weight_bytes(const aw_cells *cut) {
    const aw_slide_axis *axis = cut->slide.axis;
    int64_t rows = (int64_t)cut->choice.units * axis[0].filter * axis[1].filter;
    if (cut->slide.weight_gradient)
        return 0;
    if (cut->choice.kernel->banded)
        return aw_round_up(rows * cut->args.band.value * (int64_t)sizeof(uint32_t), CHUNK);
    return rows * axis[2].filter * cut->args.depth.value * AW_CELL * AW_CELL * element_bytes(cut);
}

/* Shared memory holds the taps, the tables and the boxes. Sums replace what they were made from. */
static bool place_boxes(aw_cells *cut, const aw_device_info *device) {
    aw_cells_args *args = &cut->args;
    int64_t entry = sizeof(aw_box_row), at = weight_bytes(cut);
    if (at > device->shared_bytes)
        return false;
    args->input.table = (int)at;
    args->output.table = (int)(at += args->input.rows * entry);
    args->residual_table = (int)(at += args->output.rows * entry);
    at += aw_conv_has(&cut->slide.residual) ? args->output.rows * entry : 0;
    int64_t input = (int64_t)args->input.rows * args->input.row_pitch;
    int64_t output = (int64_t)args->output.rows * args->output.row_pitch;
    int64_t slots = (int64_t)AW_CELLS_WAVES * cut->choice.kernel->slots;
    cut->shared_bytes =
        slots ? aw_max(at + input + output, slots * AW_CELL * AW_CELL * (int64_t)sizeof(float))
              : at + aw_max(input, output);
    if (cut->shared_bytes > device->shared_bytes)
        return false;
    args->input.start = (int)at;
    args->output.start = (int)(slots ? at + input : at);
    return true;
}

bool aw_cells_cut(const aw_slide *slide, const aw_device_info *device, aw_cells_choice choice,
                  aw_cells *cut) {
    *cut = (aw_cells){*slide, choice,
                      .args = {.in_group = aw_divisor_of(slide->in_channels),
                               .out_group = aw_divisor_of(slide->out_channels),
                               .in_channels = (int)(slide->groups * slide->in_channels),
                               .out_channels = (int)(slide->groups * slide->out_channels),
                               .units = aw_divisor_of(choice.units),
                               .abreast = aw_divisor_of(choice.abreast)}};
    cut->blocks = aw_ceil_div(cut->args.out_channels, block_channels(cut));
    cut->args.channel_blocks = aw_divisor_of(cut->blocks);
    int64_t threads = (int64_t)AW_CELLS_WAVES * device->wave_size;
    return cut_tiles(cut) && cut_input(cut, threads) && cut_output(cut, threads) &&
           place_boxes(cut, device) && cut->blocks <= UINT32_MAX / threads;
}

int aw_cells_register_limit(const aw_cells_kernel *kernel, const aw_device_info *device,
                            aw_dtype dtype) {
    if (dtype == AW_F32)
        return kernel->resident - 1;
    /* There, copies wait in registers, and shared memory holds few blocks anyway. */
    bool before_ampere = aw_sm_version(device) > 0 && !aw_has_async_copy(device);
    return before_ampere ? 2 : kernel->resident;
}

int64_t aw_cells_resident(const aw_cells *cut, const aw_device_info *device) {
    enum { RESERVED_BYTES = 1024 }; /* by NVIDIA's driver, for each block */
    return aw_min(aw_cells_register_limit(cut->choice.kernel, device, cut->slide.conv->dtype),
                  (device->shared_bytes + RESERVED_BYTES) / (cut->shared_bytes + RESERVED_BYTES));
}
