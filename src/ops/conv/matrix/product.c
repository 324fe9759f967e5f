/* The host's side of block.cuh and store.cuh: the grid, and the way to the output. */
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/matrix/fold.h"
#include "ops/conv/matrix/scheme.h"
#include "tile/divide.h"

/* HIP wants fewer than 2^32 threads along an axis of the grid. */
enum { WIDEST_GRID = 1 << 22, FEWEST_COLUMNS_TO_COALESCE = 8, SHORT_BLOCK_STEPS = 4 };

static int64_t row_tiles(const aw_scheme *scheme) {
    return aw_ceil_div(scheme->product.rows, scheme->variant.tile.rows);
}

static int64_t column_tiles(const aw_scheme *scheme) {
    return aw_ceil_div(scheme->product.columns, scheme->variant.tile.columns);
}

double aw_scheme_tiles(const aw_scheme *scheme) {
    return (double)row_tiles(scheme) * (double)column_tiles(scheme) *
           (double)scheme->product.phases * (double)scheme->conv->groups;
}

bool aw_axis_is_short(const aw_conv_axis *axis) {
    double reach = (double)(axis->in + axis->pad_low + axis->pad_high) +
                   ((double)axis->filter + (double)axis->stride) * ((double)axis->dilation + 1);
    return reach < 1 << 29;
}

bool aw_scheme_reads_planes(const aw_scheme *scheme, const aw_factor *image) {
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &scheme->conv->axis[i];
        if (axis->filter > 1 || axis->stride > 1 || axis->pad_low || axis->pad_high ||
            axis->in != axis->out || (i < 2 && axis->in > 1))
            return false;
    }
    aw_factor planes = aw_factor_planes(image);
    return aw_factor_in_chunks(&planes);
}

void aw_scheme_bind(const aw_scheme *scheme, aw_step *step, aw_factor_args *args,
                    const aw_factor *image) {
    aw_factor read = scheme->variant.planar ? aw_factor_planes(image) : *image;
    aw_factor_bind(step, args, &read, scheme->variant.chunks ? aw_scheme_chunk(scheme) : 1);
}

/* Blocks that start early crowd onto the first processors to come free. Where they are long, and
 * too few to fill the rest, that costs far more than the launch that it hides. */
static bool may_start_early(const aw_scheme *scheme, int64_t blocks) {
    int64_t resident = aw_scheme_resident_blocks(scheme);
    return resident == 1 || blocks > scheme->device->processors * resident ||
           scheme->product.depth <= SHORT_BLOCK_STEPS * aw_scheme_step(scheme) * scheme->splits;
}

static void set_grid(aw_step *step, aw_product_args *args, const aw_scheme *scheme) {
    args->column_tiles = aw_divisor64_of(column_tiles(scheme));
    args->phases = aw_divisor64_of(scheme->product.phases);
    args->groups = aw_divisor64_of(scheme->conv->groups);
    args->row_tiles = aw_divisor64_of(row_tiles(scheme));
    args->splits = aw_divisor64_of(scheme->splits);
    args->blocks = (int64_t)aw_scheme_tiles(scheme) * scheme->splits;
    int64_t height = aw_ceil_div(args->blocks, aw_min(WIDEST_GRID, scheme->device->max_grid[0]));
    args->grid_width = aw_ceil_div(args->blocks, height);
    step->shape = (aw_launch_shape){
        .grid = {(uint32_t)args->grid_width, (uint32_t)height, 1},
        .threads = (uint32_t)(aw_variant_waves(&scheme->variant) * scheme->device->wave_size),
        .shared_bytes = (uint32_t)aw_variant_shared_bytes(&scheme->variant),
        .early_start = may_start_early(scheme, args->blocks),
    };
}

/* Whether each `run` of pixels, counted through a sample, is contiguous and aligned. */
static bool has_pixel_runs(const aw_conv_view *view, const int64_t space[3], int64_t run) {
    int64_t contiguous = 1, steps = view->outer | view->channel;
    int axis = 2;
    for (; axis >= 0 && (space[axis] == 1 || view->space[axis] == contiguous); axis--)
        contiguous *= space[axis];
    for (; axis >= 0; axis--)
        steps |= view->space[axis];
    return view->alignment >= AW_VECTOR_BYTES && (steps | contiguous) % run == 0;
}

/* Whether store.cuh's runs of results are chunks of `view`, which has the extents of `result`. */
static bool has_runs(const aw_scheme *scheme, const aw_conv_result *result,
                     const aw_conv_view *view, bool along_rows) {
    aw_dtype dtype = scheme->conv->dtype == AW_I8 ? AW_I32 : scheme->conv->dtype;
    int64_t run = AW_VECTOR_BYTES / (int64_t)aw_dtype_size(dtype);
    if (along_rows && !scheme->variant.wgrad)
        return scheme->product.phases == 1 && has_pixel_runs(view, result->space, run);
    int64_t channels = scheme->variant.wgrad ? result->channels : scheme->product.columns;
    return channels % run == 0 && aw_view_has_channel_chunks(view, channels);
}

static void set_output(aw_product_args *args, const aw_scheme *scheme,
                       const aw_conv_result *result) {
    const aw_conv_view *view = result->view, *residual = &scheme->conv->residual;
    bool wgrad = scheme->variant.wgrad;
    args->rows = scheme->product.rows;
    args->columns = scheme->product.columns;
    args->column_stride = wgrad ? view->outer : view->channel;
    args->residual_column_stride = residual->channel;
    args->along_rows =
        wgrad || aw_abs(view->channel) > 1 ||
        (args->columns < FEWEST_COLUMNS_TO_COALESCE && !has_runs(scheme, result, view, false));
    args->chunked = has_runs(scheme, result, view, args->along_rows) &&
                    (args->partial || !aw_conv_has(residual) ||
                     has_runs(scheme, result, residual, args->along_rows));
}

bool aw_scheme_stores_chunks(const aw_scheme *scheme) {
    aw_conv_result result = aw_conv_result_of(scheme->conv);
    aw_product_args args = {0};
    set_output(&args, scheme, &result);
    return args.chunked;
}

/* Adds the step so that it stores its accumulators, as they are, in `sums`. */
static aw_status add_partial(aw_program *program, const aw_scheme *scheme, aw_step *step,
                             aw_product_args *args, const aw_conv_result *sums) {
    args->partial = true;
    args->epilogue.output_strides = aw_strides_of(sums->view);
    aw_step_bind(step, &args->epilogue.output, sums->view->place);
    set_output(args, scheme, sums);
    return aw_program_add(program, step);
}

static aw_status visit_partials(aw_dtype dtype, aw_kernel_visitor visit, void *context) {
    aw_kernel_spec kernel = aw_partials_kernel(dtype);
    return visit(context, &kernel);
}

aw_status aw_product_add(aw_program *program, const aw_scheme *scheme, aw_step *step,
                         aw_product_args *args) {
    const aw_conv_spec *conv = scheme->conv;
    aw_conv_result result = aw_conv_result_of(conv);
    step->kernel = aw_variant_kernel(&scheme->variant);
    set_grid(step, args, scheme);
    if (aw_scheme_keeps_sums(scheme))
        return add_partial(program, scheme, step, args, &result);
    if (scheme->variant.wgrad) /* a long enough sum must be split */
        step->variants = (aw_step_variants){visit_partials, conv->dtype};
    if (scheme->folds_after) {
        aw_conv_view padded;
        result = aw_fold_reserve(program, conv, &padded);
        AW_TRY(add_partial(program, scheme, step, args, &result));
        return aw_fold_add(program, conv, &padded);
    }
    if (scheme->splits > 1) {
        aw_partials partials = aw_partials_reserve(program, conv, scheme->splits);
        result.view = &partials.view;
        args->split_stride = partials.pitch;
        AW_TRY(add_partial(program, scheme, step, args, &result));
        return aw_partials_add_sum(program, conv, scheme->device, &partials);
    }
    aw_epilogue_bind(step, &args->epilogue, conv);
    set_output(args, scheme, &result);
    return aw_program_add(program, step);
}
