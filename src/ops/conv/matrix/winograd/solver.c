/* Strict f32 3x3 layers by Winograd's F(4x4, 3x3), for a quarter of the multiplications.
 *
 * Both factors go to their 36 points in the workspace, the matrix solver multiplies them as a
 * pointwise layer with a group for each point, and the product comes back through the epilogue. The
 * tiles pass in bands, which bound the workspace. Narrower types would lose too much accuracy.
 */
#include "ops/conv/matrix/solver.h"
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gather.h"
#include "ops/conv/matrix/scheme.h"
#include "ops/conv/matrix/winograd/transform.h"
#include "tile/divide.h"

enum {
    FEWEST_CHANNELS = 16,
    LONGEST_SUM = 4096, /* the transforms multiply the sums' rounding errors by seven */
    BAND_BYTES = 256 << 20,
    MOST_BANDS = 1024,
    FLOATS_IN_CHUNK = AW_VECTOR_BYTES / sizeof(float),
};

/* As a forward pass sees them; a data gradient exchanges x and y. */
typedef struct layout {
    aw_tiling input, filters, output;
    int64_t tiles, band_tiles;
} layout;

static aw_status check(const aw_conv_spec *conv, const aw_device_info *device) {
    if (conv->pass == AW_CONV_GRAD_BIAS || conv->dtype != AW_F32 ||
        aw_matrix_unit_of(device, conv->dtype, conv->tf32).tf32)
        return AW_REFUSE("it is for strict f32 passes with a filter");
    if (conv->groups > 1 || !conv->batch)
        return AW_REFUSE("it needs one group, and a batch");
    if (conv->axis[0].in > 1 || conv->axis[0].out > 1 || conv->axis[0].filter > 1 ||
        conv->axis[0].pad_low)
        return AW_REFUSE("it needs two spatial axes");
    for (int i = 1; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        if (axis->filter != AW_FILTER_SIDE || axis->stride > 1 || axis->dilation > 1 ||
            !aw_axis_is_short(axis))
            return AW_REFUSE("it needs a 3x3 filter, with no stride or dilation");
    }
    if (conv->pass == AW_CONV_GRAD_INPUT && !aw_conv_pads_with_zeros(conv))
        return AW_REFUSE("its data gradient needs zero padding");
    if ((conv->in_channels | conv->out_channels) % FLOATS_IN_CHUNK ||
        aw_min(conv->in_channels, conv->out_channels) < FEWEST_CHANNELS ||
        aw_max(conv->in_channels, conv->out_channels) > LONGEST_SUM)
        return AW_REFUSE("it needs from %d to %d channels, in fours", FEWEST_CHANNELS, LONGEST_SUM);
    return AW_OK;
}

static layout layout_of(const aw_conv_spec *conv) {
    aw_conv_spec sliding = *conv;
    if (conv->pass == AW_CONV_GRAD_WEIGHT)
        sliding.pass = AW_CONV_FORWARD;
    aw_gather gather = aw_gather_of(&sliding);
    layout parts = {
        .input = {*gather.input, AW_INPUT_SIDE, gather.in_channels},
        .filters = {conv->w, AW_FILTER_SIDE, gather.in_channels, .tiles = gather.out_channels},
        .output = {*gather.output, AW_OUTPUT_SIDE, gather.out_channels},
        .tiles = conv->batch,
    };
    aw_conv_view *w = &parts.filters.view;
    w->outer = gather.w_out;
    w->channel = gather.w_in;
    for (int i = 1; i < 3; i++) {
        aw_gather_axis axis = aw_gather_phase(&sliding, i, 0);
        aw_divisor tiles = aw_divisor_of(aw_ceil_div(gather.out_size[i], AW_OUTPUT_SIDE));
        parts.input.axis[i - 1] = (aw_transform_axis){
            tiles, (int)gather.in_size[i], (int)axis.in_start, (int)conv->axis[i].pad_mode};
        parts.output.axis[i - 1] = (aw_transform_axis){tiles, (int)gather.out_size[i]};
        parts.filters.axis[i - 1] = (aw_transform_axis){aw_divisor_of(1), AW_FILTER_SIDE};
        parts.tiles *= tiles.value;
        w->place.offset += axis.tap_start * w->space[i] * (int64_t)sizeof(float);
        w->space[i] *= axis.tap_step;
    }
    int64_t tile_bytes =
        (gather.in_channels + gather.out_channels) * AW_WINOGRAD_POINTS * (int64_t)sizeof(float);
    int64_t most = BAND_BYTES / tile_bytes;
    if (conv->pass == AW_CONV_GRAD_WEIGHT)
        most = aw_min(most, LONGEST_SUM);
    parts.band_tiles = aw_ceil_div(parts.tiles, aw_ceil_div(parts.tiles, most));
    return parts;
}

static int64_t points_bytes(const aw_tiling *tiling) {
    return tiling->tiles * tiling->channels * AW_WINOGRAD_POINTS * (int64_t)sizeof(float);
}

static void select_band(layout *parts, int64_t first_tile) {
    parts->input.first_tile = parts->output.first_tile = first_tile;
    parts->input.tiles = parts->output.tiles = aw_min(parts->band_tiles, parts->tiles - first_tile);
}

static aw_conv_view points_view(const aw_tiling *tiling) {
    aw_conv_view view = {tiling->points, AW_F32, AW_VECTOR_BYTES, .channel = 1};
    if (tiling->side == AW_FILTER_SIDE)
        view.outer = tiling->channels;
    else
        view.space[2] = tiling->channels * AW_WINOGRAD_POINTS;
    return view;
}

/* The selected band's product. A weight gradient adds each band to those before it. */
static aw_conv_spec product_of(const aw_conv_spec *conv, const layout *parts) {
    bool wgrad = conv->pass == AW_CONV_GRAD_WEIGHT;
    int64_t tiles = parts->input.tiles;
    return (aw_conv_spec){
        .pass = wgrad ? AW_CONV_GRAD_WEIGHT : AW_CONV_FORWARD,
        .batch = 1,
        .groups = AW_WINOGRAD_POINTS,
        .in_channels = parts->input.channels,
        .out_channels = parts->output.channels,
        .axis = {{1, 1, 1, 1, 1}, {1, 1, 1, 1, 1}, {tiles, tiles, 1, 1, 1}},
        .x = points_view(&parts->input),
        .w = points_view(&parts->filters),
        .y = points_view(&parts->output),
        .dtype = AW_F32,
        .alpha = 1,
        .beta = wgrad && parts->input.first_tile > 0,
    };
}

static double transform_microseconds(const aw_tiling *tiling, const aw_device_info *device) {
    double own_share = tiling->side == AW_FILTER_SIDE ? 9.0 / 36 : 16.0 / 36;
    return aw_copy_microseconds(device, (double)points_bytes(tiling) * (1 + own_share));
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(check(conv, device));
    layout parts = layout_of(conv);
    int64_t bands = aw_ceil_div(parts.tiles, parts.band_tiles);
    if (bands > MOST_BANDS)
        return AW_REFUSE("the image would take more than %d bands", MOST_BANDS);
    select_band(&parts, 0);
    aw_conv_spec product = product_of(conv, &parts);
    aw_matrix_offer(&product, device, true, offers);
    double band = transform_microseconds(&parts.input, device) +
                  transform_microseconds(&parts.output, device);
    for (int i = 0; i < offers->count; i++) {
        double *time = &offers->offer[i].microseconds;
        *time = (*time + band) * (double)bands + transform_microseconds(&parts.filters, device);
    }
    return AW_OK;
}

static aw_status add_band(aw_program *program, const aw_conv_spec *conv,
                          const aw_device_info *device, const aw_config *config,
                          const layout *parts) {
    bool wgrad = conv->pass == AW_CONV_GRAD_WEIGHT;
    aw_conv_spec product = product_of(conv, parts);
    AW_TRY(aw_add_to_points(program, &parts->input));
    if (wgrad)
        AW_TRY(aw_add_to_points(program, &parts->output));
    AW_TRY(aw_matrix_build(&product, device, config, program));
    return wgrad ? AW_OK : aw_add_from_points(program, &parts->output, conv);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    bool wgrad = conv->pass == AW_CONV_GRAD_WEIGHT;
    layout parts = layout_of(conv);
    select_band(&parts, 0);
    parts.input.points = aw_program_workspace(program, points_bytes(&parts.input));
    parts.output.points = aw_program_workspace(program, points_bytes(&parts.output));
    parts.filters.points =
        (wgrad ? aw_program_workspace : aw_program_packed)(program, points_bytes(&parts.filters));
    if (!wgrad)
        AW_TRY(aw_add_to_points(program, &parts.filters));
    /* Every band's partial sums may take the same place. */
    size_t shared_by_all = program->workspace_bytes, most = shared_by_all;
    for (int64_t first = 0; first < parts.tiles; first += parts.band_tiles) {
        select_band(&parts, first);
        program->workspace_bytes = shared_by_all;
        AW_TRY(add_band(program, conv, device, config, &parts));
        most = program->workspace_bytes > most ? program->workspace_bytes : most;
    }
    program->workspace_bytes = most;
    return wgrad ? aw_add_from_points(program, &parts.filters, conv) : AW_OK;
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    const aw_kernel_spec transforms[] = {
        aw_transform_kernel(AW_INPUT_SIDE, true),   aw_transform_kernel(AW_FILTER_SIDE, true),
        aw_transform_kernel(AW_OUTPUT_SIDE, true),  aw_transform_kernel(AW_OUTPUT_SIDE, false),
        aw_transform_kernel(AW_FILTER_SIDE, false),
    };
    for (int i = 0; i < AW_COUNT(transforms); i++)
        AW_TRY(visit(context, &transforms[i]));
    return aw_matrix_kernels(device, AW_F32, false, visit, context);
}

const aw_solver aw_conv_matrix_winograd_solver = {
    .name = "matrix_winograd",
    .revision = 1,
    .gpu = true,
    .parameters = AW_MATRIX_PARAMETERS,
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
