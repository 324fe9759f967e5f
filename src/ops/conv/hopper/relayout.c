#include "ops/conv/hopper/relayout.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/hopper/relayout_args.h"
#include "tile/divide.h"
#include "tile/family.h"

#include <math.h>

#define LARGEST_COPY 0x1p31 /* elements */

aw_relayout aw_relayout_of(const aw_conv_view *view, int64_t outer, int64_t channels,
                           const int64_t size[3]) {
    aw_relayout relayout = {.from = *view, .groups = 1, .outer = outer, .channels = channels};
    for (int i = 0; i < 3; i++)
        relayout.space[i] = (aw_relayout_side){.size = size[i], .copy_size = size[i], .fold = 1};
    return relayout;
}

aw_relayout aw_relayout_padded(aw_conv_spec *conv, bool fold) {
    int64_t size[] = {conv->axis[0].in, conv->axis[1].in, conv->axis[2].in};
    aw_relayout relayout =
        aw_relayout_of(&conv->x, conv->batch, conv->groups * conv->in_channels, size);
    for (int i = 0; i < 3; i++) {
        aw_conv_axis *axis = &conv->axis[i];
        aw_relayout_side *side = &relayout.space[i];
        if (fold && i > 0) {
            side->fold = axis->stride;
            conv->in_channels *= axis->stride;
            axis->filter = aw_ceil_div(axis->filter, axis->stride);
            axis->stride = 1;
            axis->in = axis->out + axis->filter - 1;
        } else if (axis->pad_mode != AW_PAD_ZERO) {
            axis->in += axis->pad_low + axis->pad_high;
        } else {
            continue; /* bulk copies supply the zeros */
        }
        side->copy_size = axis->in;
        side->origin = -axis->pad_low;
        side->pad_mode = axis->pad_mode;
        axis->pad_low = axis->pad_high = axis->pad_mode = 0;
    }
    return relayout;
}

bool aw_can_fold(const aw_conv_spec *conv) {
    const aw_conv_axis *y = &conv->axis[1], *x = &conv->axis[2];
    return conv->groups == 1 && conv->in_channels <= 8 && y->stride * x->stride > 1 &&
           y->dilation * x->dilation == 1 && aw_conv_pads_with_zeros(conv);
}

static int64_t chunk_elements(aw_dtype dtype) {
    return AW_VECTOR_BYTES / (int64_t)aw_dtype_size(dtype);
}

static int64_t cell_pixels(const aw_relayout *relayout) {
    return relayout->space[1].fold * relayout->space[2].fold;
}

aw_conv_view aw_relayout_view(const aw_relayout *relayout) {
    aw_conv_view view = {.dtype = relayout->from.dtype, .alignment = AW_VECTOR_BYTES, .channel = 1};
    view.outer =
        aw_round_up(relayout->channels * cell_pixels(relayout), chunk_elements(view.dtype));
    for (int i = 2; i >= 0; i--) {
        view.space[i] = view.outer;
        view.outer *= relayout->space[i].copy_size;
    }
    return view;
}

int aw_pixel_vector(const aw_conv_view *view, int64_t width) {
    int64_t steps = width | view->outer | view->channel | view->space[0] | view->space[1] |
                    view->alignment / (int64_t)aw_dtype_size(view->dtype);
    return view->space[2] == 1 ? (int)(steps & -steps) : 1;
}

static bool is_plain(const aw_relayout_side *side) {
    return side->copy_size == side->size && !side->origin && side->fold == 1;
}

/* Joins the spatial axes that are contiguous, for longer runs. */
static aw_relayout merged(aw_relayout relayout) {
    aw_relayout_side *inner = &relayout.space[2];
    for (int i = 1; i >= 0 && is_plain(inner) && is_plain(&relayout.space[i]); i--) {
        aw_relayout_side *side = &relayout.space[i];
        if (side->size > 1 && relayout.from.space[i] != relayout.from.space[2] * inner->size)
            break;
        inner->size = inner->copy_size *= side->size;
        side->size = side->copy_size = 1;
        relayout.from.space[i] = 0;
    }
    return relayout;
}

static int pixels_of(const aw_relayout *relayout) {
    if (!is_plain(&relayout->space[2]) || cell_pixels(relayout) > 1)
        return 1;
    return aw_pixel_vector(&relayout->from, relayout->space[2].size | relayout->group_stride);
}

double aw_relayout_microseconds(const aw_relayout *relayout, const aw_device_info *device) {
    double elements = (double)aw_round_up(relayout->channels * cell_pixels(relayout), 16) *
                      (double)(relayout->groups * relayout->outer);
    for (int i = 0; i < 3; i++)
        elements *= (double)relayout->space[i].copy_size;
    if (elements >= LARGEST_COPY)
        return INFINITY;
    aw_relayout runs = merged(*relayout);
    double share_of_peak = pixels_of(&runs) > 2 ? 0.85 : 0.5;
    return 2.5 + 2 * elements * (double)aw_dtype_size(relayout->from.dtype) /
                     (share_of_peak * aw_bytes_per_microsecond(device));
}

static aw_kernel_spec kernel_of(aw_dtype dtype, int pixels, bool fold) {
    aw_kernel_spec kernel = {"ops/conv/hopper/relayout.cu", "relayout"};
    aw_kernel_define(&kernel, "ELEMENT",
                     dtype == AW_BF16 ? AW_F16 : dtype); /* it only moves bits */
    aw_kernel_define(&kernel, "PIXELS", pixels);
    aw_kernel_define(&kernel, "FOLD", fold);
    return kernel;
}

aw_status aw_relayout_kernels(aw_kernel_visitor visit, void *context) {
    static const aw_dtype dtypes[] = {AW_F16, AW_F32};
    for (int i = 0; i < AW_COUNT(dtypes); i++) {
        aw_kernel_spec kernel = kernel_of(dtypes[i], 1, true);
        AW_TRY(visit(context, &kernel));
        for (int pixels = 1; pixels <= chunk_elements(dtypes[i]); pixels *= 2) {
            kernel = kernel_of(dtypes[i], pixels, false);
            AW_TRY(visit(context, &kernel));
        }
    }
    return AW_OK;
}

static aw_relayout_axis plain_axis(int64_t extent, int64_t from_stride, int64_t to_stride) {
    return (aw_relayout_axis){.extent = aw_divisor_of(extent),
                              .step = 1,
                              .size = (int)extent,
                              .from_stride = from_stride,
                              .to_stride = to_stride};
}

static int64_t source_distance(const aw_relayout_args *args, const aw_relayout_axis *axis) {
    return aw_abs(axis->from_stride + axis->channel_step * args->channel_stride);
}

/* So that neighbouring threads read neighbouring addresses. */
static void sort_axes(aw_relayout_args *args, int first) {
    aw_relayout_axis *axes = args->axes;
    for (int i = first + 1; i < AW_RELAYOUT_AXES; i++) {
        aw_relayout_axis axis = axes[i];
        int at = i;
        for (; at > first && source_distance(args, &axes[at - 1]) > source_distance(args, &axis);
             at--)
            axes[at] = axes[at - 1];
        axes[at] = axis;
    }
}

static aw_relayout_args arguments_of(const aw_relayout *relayout, int pixels) {
    const aw_conv_view *from = &relayout->from, to = aw_relayout_view(relayout);
    aw_relayout_args args = {.items = 1,
                             .channels = (int)(relayout->channels * cell_pixels(relayout)),
                             .pitch = (int)to.space[2],
                             .channel_stride = from->channel,
                             .unfolded_channels = aw_divisor_of(relayout->channels),
                             .fold_width = aw_divisor_of(relayout->space[2].fold)};
    for (int i = 0; i < 3; i++) {
        const aw_relayout_side *side = &relayout->space[i];
        int run = i == 2 ? pixels : 1;
        args.axes[2 - i] = (aw_relayout_axis){.extent = aw_divisor_of(side->copy_size / run),
                                              .step = (int)side->fold * run,
                                              .origin = (int)side->origin,
                                              .size = (int)side->size,
                                              .pad_mode = (int)side->pad_mode,
                                              .from_stride = from->space[i],
                                              .to_stride = to.space[i] * run};
    }
    int64_t shared = AW_RELAYOUT_SHARERS(pixels) * chunk_elements(from->dtype);
    args.axes[3] = plain_axis(aw_ceil_div(args.pitch, shared), 0, 0);
    args.axes[3].channel_step = (int)shared;
    args.axes[4] = plain_axis(relayout->outer, from->outer, to.outer);
    args.axes[5] = plain_axis(relayout->groups, relayout->group_stride, relayout->outer * to.outer);
    sort_axes(&args, cell_pixels(relayout) > 1 ? 2 : 0);
    for (int i = 0; i < AW_RELAYOUT_AXES; i++)
        args.items *= args.axes[i].extent.value;
    return args;
}

aw_status aw_relayout_add(aw_program *program, const aw_relayout *given, aw_place *copy) {
    aw_relayout relayout = merged(*given);
    aw_dtype dtype = relayout.from.dtype;
    int pixels = pixels_of(&relayout);
    aw_relayout_args args = arguments_of(&relayout, pixels);
    int64_t threads = (int64_t)args.items * AW_RELAYOUT_SHARERS(pixels);
    aw_step step = {.kernel = kernel_of(dtype, pixels, cell_pixels(&relayout) > 1),
                    .shape = {.grid = {(uint32_t)aw_ceil_div(threads, AW_RELAYOUT_THREADS), 1, 1},
                              .threads = AW_RELAYOUT_THREADS,
                              .early_start = true},
                    .packs = relayout.packs,
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    int64_t bytes = relayout.groups * relayout.outer * aw_relayout_view(&relayout).outer *
                    (int64_t)aw_dtype_size(dtype);
    *copy =
        relayout.packs ? aw_program_packed(program, bytes) : aw_program_workspace(program, bytes);
    aw_step_bind(&step, &args.from, relayout.from.place);
    aw_step_bind(&step, &args.to, *copy);
    return aw_program_add(program, &step);
}
