/* Passes with few output channels, which would leave most of a tile's columns empty.
 *
 * The matrix solver multiplies each pixel of the input by every tap, as a pointwise layer with a
 * column for each tap and output channel, and leaves the sums in the workspace. add.cu then adds up
 * each output's taps. So the input is read once instead of once for each tap.
 */
#include "ops/conv/matrix/solver.h"
#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gather.h"
#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/matrix/scheme.h"
#include "ops/conv/matrix/taps/add_args.h"
#include "tile/divide.h"

enum { MOST_OUTPUTS = 8, FEWEST_INPUTS = 8, MOST_TAPS = 1 << 14, MOST_ELEMENTS = 1 << 30 };

/* Adding runs at this share of a copy's speed. */
static const double adding_share = 0.7;

typedef struct layout {
    aw_gather gather;
    aw_factor weights;
    int64_t pixels; /* of one sample of the input */
    int64_t columns;
} layout;

static layout layout_of(const aw_conv_spec *conv) {
    aw_gather gather = aw_gather_of(conv);
    return (layout){gather, aw_factor_w(conv),
                    gather.in_size[0] * gather.in_size[1] * gather.in_size[2],
                    gather.out_channels * aw_conv_taps(conv)};
}

static aw_status check(const aw_conv_spec *conv) {
    bool forward = conv->pass == AW_CONV_FORWARD;
    if ((!forward && conv->pass != AW_CONV_GRAD_INPUT) || conv->dtype == AW_I8)
        return AW_REFUSE("it computes forward passes and data gradients, in floating point");
    int64_t outputs = forward ? conv->out_channels : conv->in_channels;
    int64_t inputs = forward ? conv->in_channels : conv->out_channels, taps = aw_conv_taps(conv);
    if (conv->groups > 1 || outputs > MOST_OUTPUTS || inputs < FEWEST_INPUTS)
        return AW_REFUSE("it needs one group, from %d or more channels to %d or fewer",
                         FEWEST_INPUTS, MOST_OUTPUTS);
    if (taps == 1 || taps > MOST_TAPS || !aw_conv_pads_with_zeros(conv))
        return AW_REFUSE("it needs 2 to %d taps, and zero padding", MOST_TAPS);
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        if (!aw_axis_is_short(axis) || axis->dilation > MOST_TAPS || axis->stride > MOST_TAPS)
            return AW_REFUSE("an axis or its steps are too long");
        if (!forward && axis->stride > 1 && axis->dilation > 1)
            return AW_REFUSE("its data gradient takes a stride or a dilation, not both");
    }
    layout parts = layout_of(conv);
    aw_conv_result result = aw_conv_result_of(conv);
    if (conv->batch * parts.pixels > MOST_ELEMENTS / parts.columns ||
        aw_conv_result_elements(&result) > MOST_ELEMENTS || !aw_factor_can_repack(&parts.weights))
        return AW_REFUSE("the products would have more than %d elements", MOST_ELEMENTS);
    return AW_OK;
}

/* The stride between columns, where the weights' outputs and taps are one run in any order; or 0.
 */
static int64_t column_stride(const layout *parts) {
    const aw_factor_axis *axis = parts->weights.axis;
    int64_t least = INT64_MAX;
    for (int i = AW_FACTOR_OUTER; i < AW_FACTOR_AXES; i++)
        least = axis[i].size > 1 ? aw_min(least, axis[i].stride) : least;
    int64_t joined = 1;
    for (int round = AW_FACTOR_OUTER; round < AW_FACTOR_AXES && least > 0; round++)
        for (int i = AW_FACTOR_OUTER; i < AW_FACTOR_AXES; i++)
            if (axis[i].stride % least == 0 && axis[i].stride / least == joined)
                joined *= axis[i].size;
    return joined == parts->columns ? least : 0;
}

/* The sums are [sample][column][pixel]. */
static aw_conv_spec product_of(const aw_conv_spec *conv, const layout *parts, aw_place sums) {
    const aw_factor *w = &parts->weights;
    aw_conv_spec product = {
        .pass = AW_CONV_FORWARD,
        .batch = conv->batch,
        .groups = 1,
        .in_channels = parts->gather.in_channels,
        .out_channels = parts->columns,
        .x = *parts->gather.input,
        .w = {w->place, w->dtype, w->alignment, column_stride(parts), w->channel_stride},
        .y = {sums, aw_accumulator_of(conv->dtype), AW_VECTOR_BYTES, parts->columns * parts->pixels,
              parts->pixels},
        .dtype = conv->dtype,
        .tf32 = conv->tf32,
        .alpha = 1,
    };
    aw_conv_axis *row = &product.axis[2];
    for (int64_t i = 2, pixels = 1; i >= 0; pixels *= parts->gather.in_size[i--]) {
        int64_t size = parts->gather.in_size[i];
        if (i < 2 && row->in == pixels && product.x.space[i] == product.x.space[2] * pixels) {
            row->in = row->out = pixels * size; /* one long row can be read as planes */
            product.x.space[i] = 0;
            size = 1;
        }
        product.axis[i] = (aw_conv_axis){size, size, 1, 1, 1};
        product.y.space[i] = size > 1 || i == 2 ? pixels : 0;
    }
    return product;
}

static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    AW_TRY(check(conv));
    layout parts = layout_of(conv);
    aw_conv_result result = aw_conv_result_of(conv);
    int64_t bytes = conv->batch * parts.pixels * parts.columns *
                        (int64_t)aw_dtype_size(aw_accumulator_of(conv->dtype)) +
                    aw_conv_result_elements(&result) * (int64_t)aw_dtype_size(conv->dtype);
    double others = aw_copy_microseconds(device, (double)bytes / adding_share);
    if (!column_stride(&parts)) {
        others += aw_copy_microseconds(device, 2 * aw_factor_bytes(&parts.weights));
        parts.weights = aw_factor_repacked(&parts.weights, (aw_place){AW_SLOT_PACKED});
    }
    aw_conv_spec product = product_of(conv, &parts, (aw_place){AW_SLOT_WORKSPACE});
    aw_matrix_offer(&product, device, false, offers);
    for (int i = 0; i < offers->count; i++)
        offers->offer[i].microseconds += others;
    return AW_OK;
}

static aw_kernel_spec adding_kernel(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/matrix/taps/add.cu", "add_tap_products"};
    aw_kernel_define(&kernel, "ELEMENT", dtype);
    return kernel;
}

static aw_taps_axis axis_of(const aw_conv_axis *axis, bool forward) {
    return (aw_taps_axis){.outputs = aw_divisor_of(forward ? axis->out : axis->in),
                          .up = aw_divisor_of(forward ? 1 : axis->stride),
                          .down = (int)(forward ? axis->stride : 1),
                          .start = (int)(forward ? -axis->pad_low : axis->pad_low),
                          .step = (int)(forward ? axis->dilation : -axis->dilation),
                          .inputs = (int)(forward ? axis->in : axis->out),
                          .taps = (int)axis->filter};
}

/* Between the sums of neighbours along one of the weights' axes. */
static int stride_along(const layout *parts, int index) {
    const aw_factor_axis *axis = &parts->weights.axis[index];
    return axis->size > 1 ? (int)(axis->stride / column_stride(parts) * parts->pixels) : 0;
}

static aw_status add_taps(aw_program *program, const aw_conv_spec *conv, const layout *parts,
                          aw_place sums) {
    aw_conv_result result = aw_conv_result_of(conv);
    aw_taps_args args = {.channels = aw_divisor_of(result.channels),
                         .sample_stride = (int)(parts->columns * parts->pixels),
                         .channel_stride = stride_along(parts, AW_FACTOR_OUTER),
                         .pixels = (unsigned)(aw_conv_result_elements(&result) / result.channels)};
    for (int i = 2, pixels = 1; i >= 0; pixels *= args.axis[i--].inputs) {
        args.axis[i] = axis_of(&conv->axis[i], conv->pass == AW_CONV_FORWARD);
        args.axis[i].position_stride = pixels;
        args.axis[i].tap_stride = stride_along(parts, AW_FACTOR_SPACE + i);
    }
    int64_t blocks = aw_ceil_div(args.pixels, AW_TAPS_THREADS) * result.channels;
    aw_step step = {.kernel = adding_kernel(conv->dtype),
                    .shape = {.grid = {(uint32_t)blocks, 1, 1},
                              .threads = AW_TAPS_THREADS,
                              .early_start = true},
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    aw_epilogue_bind(&step, &args.epilogue, conv);
    aw_step_bind(&step, &args.products, sums);
    return aw_program_add(program, &step);
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    const aw_conv_spec *conv = aw_conv_of(problem);
    layout parts = layout_of(conv);
    if (!column_stride(&parts))
        AW_TRY(aw_factor_repack(program, &parts.weights));
    aw_place sums =
        aw_program_workspace(program, conv->batch * parts.pixels * parts.columns *
                                          (int64_t)aw_dtype_size(aw_accumulator_of(conv->dtype)));
    aw_conv_spec product = product_of(conv, &parts, sums);
    AW_TRY(aw_matrix_build(&product, device, config, program));
    return add_taps(program, conv, &parts, sums);
}

static aw_status kernels(const aw_device_info *device, aw_kernel_visitor visit, void *context) {
    for (aw_dtype dtype = AW_F32; dtype <= AW_F64; dtype++) {
        aw_kernel_spec kernel = adding_kernel(dtype);
        AW_TRY(visit(context, &kernel));
        AW_TRY(aw_matrix_kernels(device, dtype, false, visit, context));
    }
    bool has_tf32 = aw_matrix_unit_of(device, AW_F32, true).tf32;
    return has_tf32 ? aw_matrix_kernels(device, AW_F32, true, visit, context) : AW_OK;
}

const aw_solver aw_conv_matrix_taps_solver = {
    .name = "matrix_taps",
    .revision = 1,
    .gpu = true,
    .parameters = AW_MATRIX_PARAMETERS,
    .offer = offer,
    .build = build,
    .kernels = kernels,
};
