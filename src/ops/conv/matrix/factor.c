#include "ops/conv/matrix/factor.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/gather.h"
#include "ops/conv/matrix/repack_args.h"
#include "tile/divide.h"

/* Offsets in chunks must fit 32 bits with a sign, and the repacking grid HIP's 2^32 threads. */
enum { MOST_CHUNKS = INT32_MAX - AW_REPACK_PIXELS, MOST_REPACK_BLOCKS = (1 << 24) - 1 };

static aw_factor image_factor(const aw_conv_spec *conv, const aw_conv_view *view,
                              int64_t channels) {
    return (aw_factor){
        .place = view->place,
        .dtype = view->dtype,
        .alignment = view->alignment,
        .channels = channels,
        .channel_stride = view->channel,
        .axis = {{conv->groups, conv->groups > 1 ? channels * view->channel : 0},
                 {conv->batch, view->outer}},
    };
}

aw_factor aw_factor_x(const aw_conv_spec *conv) {
    aw_factor x = image_factor(conv, &conv->x, conv->in_channels);
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        bool copies = axis->pad_mode != AW_PAD_ZERO;
        x.axis[AW_FACTOR_SPACE + i] =
            (aw_factor_axis){axis->in, conv->x.space[i], copies * axis->pad_low,
                             copies * axis->pad_high, axis->pad_mode};
    }
    return x;
}

aw_factor aw_factor_y(const aw_conv_spec *conv) {
    aw_factor y = image_factor(conv, &conv->y, conv->out_channels);
    for (int i = 0; i < 3; i++)
        y.axis[AW_FACTOR_SPACE + i] = (aw_factor_axis){conv->axis[i].out, conv->y.space[i]};
    return y;
}

aw_factor aw_factor_w(const aw_conv_spec *conv) {
    aw_gather gather = aw_gather_of(conv);
    aw_factor w = {
        .place = conv->w.place,
        .dtype = conv->dtype,
        .alignment = conv->w.alignment,
        .weights = true,
        .channels = gather.in_channels,
        .channel_stride = gather.w_in,
        .axis = {{conv->groups, conv->groups > 1 ? gather.w_group : 0},
                 {gather.out_channels, gather.out_channels > 1 ? gather.w_out : 0}},
    };
    for (int i = 0; i < 3; i++)
        w.axis[AW_FACTOR_SPACE + i] = (aw_factor_axis){conv->axis[i].filter, conv->w.space[i]};
    return w;
}

static int64_t chunk_elements(const aw_factor *factor) {
    return AW_VECTOR_BYTES / (int64_t)aw_dtype_size(factor->dtype);
}

static int64_t pixel_chunks(const aw_factor *factor) {
    return aw_ceil_div(factor->channels, chunk_elements(factor));
}

static int64_t extent(const aw_factor_axis *axis) {
    return axis->pad_low + axis->size + axis->pad_high;
}

bool aw_factor_in_chunks(const aw_factor *factor) {
    int64_t steps = factor->channels, span = factor->channels;
    for (int i = 0; i < AW_FACTOR_AXES; i++) {
        if (factor->axis[i].pad_mode != AW_PAD_ZERO)
            return false;
        steps |= factor->axis[i].stride;
        span += (factor->axis[i].size - 1) * aw_abs(factor->axis[i].stride);
    }
    return factor->channel_stride == 1 && factor->alignment >= AW_VECTOR_BYTES &&
           steps % chunk_elements(factor) == 0 && span / chunk_elements(factor) <= MOST_CHUNKS;
}

aw_factor aw_factor_planes(const aw_factor *factor) {
    const aw_factor_axis *inner = &factor->axis[AW_FACTOR_AXES - 1];
    aw_factor planes = *factor;
    planes.channels = inner->size;
    planes.channel_stride = inner->stride;
    planes.axis[AW_FACTOR_AXES - 1] =
        (aw_factor_axis){factor->channels, factor->channels > 1 ? factor->channel_stride : 0};
    return planes;
}

bool aw_factor_pixel_stride(const aw_factor *factor, int64_t *stride) {
    int64_t pixels = 1;
    *stride = 0;
    for (int i = AW_FACTOR_AXES - 1; i >= AW_FACTOR_OUTER; i--) {
        const aw_factor_axis *axis = &factor->axis[i];
        if (pixels == 1)
            *stride = axis->stride;
        else if (axis->size > 1 && axis->stride != *stride * pixels)
            return false;
        pixels *= axis->size;
    }
    return true;
}

double aw_factor_bytes(const aw_factor *factor) {
    double bytes = (double)factor->channels * (double)aw_dtype_size(factor->dtype);
    for (int i = 0; i < AW_FACTOR_AXES; i++)
        bytes *= (double)factor->axis[i].size;
    return bytes;
}

static double padded_pixels(const aw_factor *factor) {
    double pixels = 1;
    for (int i = 0; i < AW_FACTOR_AXES; i++)
        pixels *= (double)extent(&factor->axis[i]);
    return pixels;
}

double aw_factor_repacked_bytes(const aw_factor *factor) {
    return padded_pixels(factor) * (double)pixel_chunks(factor) * AW_VECTOR_BYTES;
}

static int64_t channel_blocks(const aw_factor *factor) {
    return aw_ceil_div(pixel_chunks(factor), AW_REPACK_CHUNKS);
}

static int64_t repack_blocks(const aw_factor *factor) {
    return aw_ceil_div((int64_t)padded_pixels(factor), AW_REPACK_PIXELS) * channel_blocks(factor);
}

bool aw_factor_can_repack(const aw_factor *factor) {
    return aw_factor_repacked_bytes(factor) <= (double)MOST_CHUNKS * AW_VECTOR_BYTES &&
           factor->channels < INT32_MAX / 2 && repack_blocks(factor) <= MOST_REPACK_BLOCKS;
}

aw_kernel_spec aw_repack_kernel(aw_dtype dtype) {
    aw_kernel_spec kernel = {"ops/conv/matrix/repack.cu", "repack"};
    aw_kernel_define(&kernel, "ELEMENT", dtype == AW_BF16 ? AW_F16 : dtype);
    return kernel;
}

/* The copy's axes, outermost first. Reads coalesce along the last, so weights whose outer axis is
 * contiguous have it there. */
static const int *repacked_order(const aw_factor *factor) {
    static const int usual[] = {0, 1, 2, 3, 4}, outer_last[] = {0, 2, 3, 4, 1};
    return factor->weights && factor->axis[AW_FACTOR_OUTER].stride == 1 ? outer_last : usual;
}

aw_factor aw_factor_repacked(const aw_factor *factor, aw_place place) {
    aw_factor copy = *factor;
    copy.place = place;
    copy.alignment = AW_VECTOR_BYTES;
    copy.channel_stride = 1;
    int64_t stride = copy.channels = pixel_chunks(factor) * chunk_elements(factor);
    for (int i = AW_FACTOR_AXES - 1; i >= 0; i--) {
        aw_factor_axis *axis = &copy.axis[repacked_order(factor)[i]];
        *axis = (aw_factor_axis){extent(axis), stride};
        stride *= axis->size;
    }
    return copy;
}

aw_status aw_factor_repack(aw_program *program, aw_factor *factor) {
    aw_repack_args args = {
        .channel_stride = factor->channel_stride,
        .channel_blocks = aw_divisor_of(channel_blocks(factor)),
        .pixels = (int)padded_pixels(factor),
        .channels = (int)factor->channels,
        .pixel_chunks = (int)pixel_chunks(factor),
    };
    for (int i = 0; i < AW_FACTOR_AXES; i++) {
        const aw_factor_axis *axis = &factor->axis[repacked_order(factor)[i]];
        args.axis[i] = (aw_repack_axis){aw_divisor_of(extent(axis)), (int)axis->size,
                                        (int)axis->pad_low, (int)axis->pad_mode, axis->stride};
    }
    aw_step step = {
        .kernel = aw_repack_kernel(factor->dtype),
        .shape = {.grid = {(uint32_t)repack_blocks(factor), 1, 1},
                  .threads = AW_REPACK_PIXELS,
                  .shared_bytes = AW_REPACK_PIXELS * (AW_REPACK_CHUNKS + 1) * AW_VECTOR_BYTES,
                  .early_start = true},
        .packs = factor->weights,
        .arguments = &args,
        .argument_bytes = sizeof args,
    };
    int64_t bytes = (int64_t)aw_factor_repacked_bytes(factor);
    aw_place to =
        factor->weights ? aw_program_packed(program, bytes) : aw_program_workspace(program, bytes);
    aw_step_bind(&step, &args.from, factor->place);
    aw_step_bind(&step, &args.to, to);
    *factor = aw_factor_repacked(factor, to);
    return aw_program_add(program, &step);
}

void aw_factor_bind(aw_step *step, aw_factor_args *args, const aw_factor *factor, int64_t unit) {
    args->group = factor->axis[AW_FACTOR_GROUP].stride / unit;
    args->outer = factor->axis[AW_FACTOR_OUTER].stride / unit;
    args->channel = factor->channel_stride;
    for (int i = 0; i < 3; i++)
        args->space[i] = factor->axis[AW_FACTOR_SPACE + i].stride / unit;
    aw_step_bind(step, &args->base, factor->place);
}
