#include "ops/conv/hopper/relayout.h"
#include "ops/conv/hopper/cost.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/hopper/pipeline.h"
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

/* Whether the offsets within a cell fit 32 bits. */
static bool near(const aw_conv_view *view) {
    return aw_abs(view->channel) + aw_abs(view->space[1]) + aw_abs(view->space[2]) < INT32_MAX / 8;
}

bool aw_can_fold(const aw_conv_spec *conv) {
    const aw_conv_axis *y = &conv->axis[1], *x = &conv->axis[2];
    return conv->groups == 1 && conv->in_channels <= 8 && y->stride * x->stride > 1 &&
           conv->in_channels * y->stride * x->stride <= AW_FOLDED_CHANNELS && near(&conv->x) &&
           near(&conv->w) && y->dilation * x->dilation == 1 && aw_conv_pads_with_zeros(conv);
}

static int64_t chunk_elements(aw_dtype dtype) {
    return AW_VECTOR_BYTES / (int64_t)aw_dtype_size(dtype);
}

static int64_t cell_pixels(const aw_relayout *relayout) {
    return relayout->space[1].fold * relayout->space[2].fold;
}

static int64_t copy_channels(const aw_relayout *relayout) {
    return relayout->channels * (relayout->cells_outward ? 1 : cell_pixels(relayout));
}

static int64_t copy_outer(const aw_relayout *relayout) {
    return relayout->outer * (relayout->cells_outward ? cell_pixels(relayout) : 1);
}

static bool folds_channels(const aw_relayout *relayout) {
    return copy_channels(relayout) > relayout->channels;
}

aw_conv_view aw_relayout_view(const aw_relayout *relayout) {
    aw_conv_view view = {.dtype = relayout->from.dtype, .alignment = AW_VECTOR_BYTES, .channel = 1};
    view.outer = aw_round_up(copy_channels(relayout), chunk_elements(view.dtype));
    for (int i = 2; i >= 0; i--) {
        view.space[i] = view.outer;
        view.outer *= relayout->space[i].copy_size;
    }
    return view;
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
    double elements = (double)aw_round_up(copy_channels(relayout), 16) *
                      (double)(relayout->groups * copy_outer(relayout));
    for (int i = 0; i < 3; i++)
        elements *= (double)relayout->space[i].copy_size;
    if (elements >= LARGEST_COPY)
        return INFINITY;
    aw_relayout runs = merged(*relayout);
    int pixels = pixels_of(&runs);
    double share = relayout->packs            ? aw_hopper.weight_copy_share
                   : folds_channels(relayout) ? aw_hopper.folding_share
                   : pixels > 2               ? aw_hopper.long_copy_share
                   : pixels == 2              ? aw_hopper.short_copy_share
                                              : aw_hopper.single_copy_share;
    /* Skipped positions are read too, as they share sectors with the others. */
    bool skips = !relayout->packs && runs.from.channel != 1 && runs.from.space[2] > 1;
    double bytes = elements * (double)(1 + (skips ? aw_min(runs.from.space[2], 8) : 1)) *
                   (double)aw_dtype_size(relayout->from.dtype);
    return (relayout->packs ? aw_hopper.weight_copy_microseconds : aw_hopper.copy_microseconds) +
           bytes / (share * aw_bytes_per_microsecond(device));
}

static aw_kernel_spec kernel_of(aw_dtype dtype, int pixels, bool fold) {
    aw_kernel_spec kernel = {"ops/conv/hopper/relayout.cu", "relayout"};
    aw_kernel_define(&kernel, "ELEMENT",
                     dtype == AW_BF16 ? AW_F16 : dtype); /* it only moves bits */
    aw_kernel_define(&kernel, "PIXELS", pixels);
    aw_kernel_define(&kernel, "FOLD", fold);
    return kernel;
}

static aw_status visit_widths(aw_dtype dtype, aw_kernel_visitor visit, void *context) {
    for (int pixels = 1; pixels <= chunk_elements(dtype); pixels *= 2) {
        aw_kernel_spec kernel = kernel_of(dtype, pixels, false);
        AW_TRY(visit(context, &kernel));
    }
    return AW_OK;
}

aw_status aw_relayout_kernels(aw_kernel_visitor visit, void *context) {
    static const aw_dtype dtypes[] = {AW_F16, AW_F32};
    for (int i = 0; i < AW_COUNT(dtypes); i++) {
        aw_kernel_spec kernel = kernel_of(dtypes[i], 1, true);
        AW_TRY(visit(context, &kernel));
        AW_TRY(visit_widths(dtypes[i], visit, context));
    }
    return AW_OK;
}

static int64_t source_distance(const aw_relayout_args *args, const aw_relayout_digit *digit) {
    int64_t distance = digit->from + digit->channel * args->channel_stride;
    for (int i = 0; i < 3; i++)
        distance += digit->position[i] * args->axes[i].stride;
    return aw_abs(distance);
}

/* Keeps the digits in the source's order, so that neighbouring threads read neighbouring bytes. */
static void add_digit(aw_relayout_args *args, int64_t extent, aw_relayout_digit digit) {
    if (extent == 1)
        return;
    digit.extent = aw_divisor_of(extent);
    args->items *= (unsigned)extent;
    aw_relayout_digit *at = &args->digits[args->digit_count++];
    for (; at > args->digits && source_distance(args, at - 1) > source_distance(args, &digit); at--)
        at[0] = at[-1];
    *at = digit;
}

static void add_digits(aw_relayout_args *args, const aw_relayout *relayout, int pixels) {
    aw_conv_view to = aw_relayout_view(relayout);
    for (int i = 2; i >= 0; i--) {
        const aw_relayout_side *side = &relayout->space[i];
        int run = i == 2 ? pixels : i == 1 && folds_channels(relayout) ? AW_FOLDED_ROWS : 1;
        aw_relayout_digit along = {.to = (int)to.space[i] * run}, within = {.to = (int)to.outer};
        along.position[i] = (int)side->fold * run;
        within.position[i] = 1;
        add_digit(args, aw_ceil_div(side->copy_size, run), along);
        if (relayout->cells_outward) {
            add_digit(args, side->fold, within);
            to.outer *= side->fold;
        }
    }
    int shared = AW_RELAYOUT_SHARERS(pixels) * (int)chunk_elements(to.dtype);
    add_digit(args, aw_ceil_div(args->pitch, shared), (aw_relayout_digit){.channel = shared});
    add_digit(args, relayout->outer,
              (aw_relayout_digit){.to = (int)to.outer, .from = relayout->from.outer});
    add_digit(args, relayout->groups,
              (aw_relayout_digit){.to = (int)(relayout->outer * to.outer),
                                  .from = relayout->group_stride});
}

static aw_relayout_args arguments_of(const aw_relayout *relayout, int pixels) {
    const aw_conv_view *from = &relayout->from;
    const aw_relayout_side *rows = &relayout->space[1];
    aw_conv_view to = aw_relayout_view(relayout);
    aw_relayout_args args = {.items = 1,
                             .channels = (int)copy_channels(relayout),
                             .pitch = (int)to.space[2],
                             .channel_stride = from->channel,
                             .fold_height = (int)rows->fold,
                             .end_of_rows = (int)(rows->origin + rows->copy_size * rows->fold),
                             .row_pitch = (int)to.space[1]};
    for (int i = 0; i < 3; i++) {
        const aw_relayout_side *side = &relayout->space[i];
        args.axes[i] = (aw_relayout_axis){(int)side->origin, (int)side->size, (int)side->pad_mode,
                                          from->space[i]};
    }
    for (int i = 0; i < args.channels && folds_channels(relayout); i++) {
        int64_t pixel = i / relayout->channels, width = relayout->space[2].fold;
        int64_t y = pixel / width, x = pixel % width;
        int64_t offset =
            i % relayout->channels * from->channel + y * from->space[1] + x * from->space[2];
        args.members[i] = (aw_cell_member){(int)offset, (short)y, (short)x};
    }
    add_digits(&args, relayout, pixels);
    return args;
}

aw_status aw_relayout_add(aw_program *program, const aw_relayout *given, aw_place *copy) {
    aw_relayout relayout = merged(*given);
    aw_dtype dtype = relayout.from.dtype;
    int pixels = pixels_of(&relayout);
    aw_relayout_args args = arguments_of(&relayout, pixels);
    bool fold = folds_channels(&relayout);
    int64_t threads = (int64_t)args.items * AW_RELAYOUT_SHARERS(pixels);
    args.overlaps = program->step_count == 1;
    aw_step step = {.kernel = kernel_of(dtype, pixels, fold),
                    .shape = {.grid = {(uint32_t)aw_ceil_div(threads, AW_RELAYOUT_THREADS), 1, 1},
                              .threads = AW_RELAYOUT_THREADS,
                              .early_start = true},
                    .packs = relayout.packs,
                    .arguments = &args,
                    .argument_bytes = sizeof args};
    if (!relayout.packs && !fold && relayout.from.channel != 1) /* `pixels` follows the size */
        step.variants = (aw_step_variants){visit_widths, dtype};
    int64_t bytes = relayout.groups * copy_outer(&relayout) * aw_relayout_view(&relayout).outer *
                    (int64_t)aw_dtype_size(dtype);
    *copy =
        relayout.packs ? aw_program_packed(program, bytes) : aw_program_workspace(program, bytes);
    aw_step_bind(&step, &args.from, relayout.from.place);
    aw_step_bind(&step, &args.to, *copy);
    return aw_program_add(program, &step);
}
