#include "ops/conv/hopper/pipeline.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "tile/family.h"

enum { LARGEST_EXTENT = 1 << 28, LARGEST_STEP = 8, L1_BYTES_FOR_WORDS = 32 << 10 };

bool aw_is_hopper(const aw_device_info *device) {
    return aw_sm_version(device) == 90;
}

aw_status aw_hopper_accepts(const aw_conv_spec *conv, const aw_device_info *device) {
    if (!aw_is_hopper(device))
        return AW_REFUSE("wgmma needs sm_90, and this is %s", device->target);
    if (conv->dtype != AW_F16 && conv->dtype != AW_BF16 && !conv->tf32)
        return AW_REFUSE("wgmma takes f16, bf16 and TF32, not %s", aw_dtype_name(conv->dtype));
    double rows = (double)conv->batch;
    bool small = conv->groups * aw_max(conv->in_channels, conv->out_channels) < LARGEST_EXTENT;
    for (int i = 0; i < 3; i++) {
        const aw_conv_axis *axis = &conv->axis[i];
        int64_t padded = axis->in + axis->pad_low + axis->pad_high;
        small = small && padded < LARGEST_EXTENT;
        rows *= i < 2 ? (double)padded : 1;
        if (axis->stride > LARGEST_STEP)
            return AW_REFUSE("the stride is %d; bulk copies take up to %d", (int)axis->stride,
                             LARGEST_STEP);
    }
    if (!conv->batch || !small || rows >= LARGEST_EXTENT)
        return AW_REFUSE("the batch is empty, or an axis or the count of rows reaches 2^28");
    return AW_OK;
}

uint64_t aw_wgmma_form(int row_bytes, int64_t group_bytes, int64_t panel_bytes) {
    uint64_t swizzle = row_bytes == 128 ? 1 : row_bytes == 64 ? 2 : 3;
    return swizzle << 62 | (uint64_t)(group_bytes >> 4) << 32 | (uint64_t)(panel_bytes >> 4) << 16;
}

static bool stride_suits(const aw_conv_view *view, int64_t stride, int64_t size) {
    int64_t bytes = stride * (int64_t)aw_dtype_size(view->dtype);
    return size == 1 || (bytes > 0 && bytes % AW_VECTOR_BYTES == 0 && bytes < INT64_C(1) << 40);
}

static bool outer_strides_suit(const aw_conv_view *view, int64_t outer, const int64_t size[3]) {
    return view->alignment >= AW_VECTOR_BYTES && stride_suits(view, view->outer, outer) &&
           stride_suits(view, view->space[0], size[0]) &&
           stride_suits(view, view->space[1], size[1]);
}

bool aw_has_channel_boxes(const aw_conv_view *view, int64_t outer, const int64_t size[3]) {
    return view->channel == 1 && stride_suits(view, view->space[2], size[2]) &&
           outer_strides_suit(view, outer, size);
}

bool aw_has_pixel_boxes(const aw_conv_view *view, int64_t outer, const int64_t size[3]) {
    return view->space[2] == 1 && stride_suits(view, view->channel, 2) &&
           outer_strides_suit(view, outer, size);
}

bool aw_has_pixel_words(const aw_conv_view *view, int64_t outer, const int64_t size[3]) {
    return aw_has_pixel_boxes(view, outer, size) && size[2] * aw_dtype_size(view->dtype) % 8 == 0;
}

int aw_pixel_vector(const aw_conv_view *view, int64_t width) {
    int64_t steps = width | view->outer | view->channel | view->space[0] | view->space[1] |
                    view->alignment / (int64_t)aw_dtype_size(view->dtype);
    return view->space[2] == 1 ? (int)(steps & -steps) : 1;
}

bool aw_has_only_words(const aw_conv_view *view, const int64_t size[3]) {
    return size[0] * size[1] == 1 && aw_pixel_vector(view, size[2]) == AW_WORD_PIXELS;
}

void aw_words_bind(aw_step *step, aw_word_source *source, const aw_conv_view *view, int64_t samples,
                   int64_t pixels) {
    *source = (aw_word_source){NULL, view->outer, view->channel, (int)samples, (int)pixels};
    aw_step_bind(step, &source->base, view->place);
}

int aw_usable_shared_bytes(const aw_device_info *device, bool copies_words) {
    return (int)device->shared_bytes - copies_words * L1_BYTES_FOR_WORDS;
}

aw_tensor_map_desc aw_image_map(const aw_conv_view *view, int64_t outer, int64_t channels,
                                const int64_t size[3], bool channels_inner) {
    int64_t shape[] = {channels, size[2], size[1], size[0], outer};
    int64_t strides[] = {view->channel, view->space[2], view->space[1], view->space[0],
                         view->outer};
    aw_tensor_map_desc map = {.element_bytes = (uint32_t)aw_dtype_size(view->dtype), .rank = 5};
    for (int i = 0; i < 5; i++) {
        int axis = i < 2 && !channels_inner ? 1 - i : i;
        map.box[i] = 1;
        map.shape[i] = (uint64_t)shape[axis];
        map.strides[i] =
            shape[axis] > 1 ? (uint64_t)strides[axis] * map.element_bytes : AW_VECTOR_BYTES;
    }
    return map;
}

aw_tensor_map_desc aw_word_map(const aw_conv_view *view, int64_t outer, int64_t channels,
                               const int64_t size[3], int64_t width) {
    aw_tensor_map_desc map = aw_image_map(view, outer, channels, size, false);
    uint32_t in_word = 8 / map.element_bytes;
    map.strides[0] = map.element_bytes = 8;
    map.shape[0] /= in_word;
    map.box[0] = (uint32_t)width / in_word;
    return map;
}

void aw_box_side(aw_tensor_map_desc *map, int axis, int64_t count, int64_t step) {
    map->box[axis] = (uint32_t)(count * step);
    map->steps[axis] = (uint32_t)step;
}

bool aw_is_pointwise(const aw_conv_spec *conv) {
    bool pointwise = aw_conv_taps(conv) == 1;
    for (int i = 0; i < 3; i++)
        pointwise = pointwise && conv->axis[i].stride == 1 && !conv->axis[i].pad_low;
    return pointwise;
}

void aw_drop_unread(aw_conv_spec *conv, bool copied) {
    for (int i = 0; i < 3 && conv->pass != AW_CONV_GRAD_INPUT; i++) {
        aw_conv_axis *axis = &conv->axis[i];
        if (axis->filter > 1 || axis->pad_low || axis->pad_high ||
            (conv->x.space[i] == 1 && !copied))
            continue;
        conv->x.space[i] *= axis->out > 1 ? axis->stride : 0;
        axis->in = axis->out;
        axis->stride = 1;
    }
}

/* Axis -1 is the batch. False where it cannot be merged. */
static bool merge_axis(aw_conv_spec *conv, int axis) {
    aw_conv_axis *inner = &conv->axis[2];
    aw_conv_view *views[] = {&conv->x, &conv->y, &conv->residual};
    int64_t size = axis < 0 ? conv->batch : conv->axis[axis].in;
    bool merge = size * inner->in < LARGEST_EXTENT;
    for (int i = 0; i < AW_COUNT(views) && size > 1 && inner->in > 1; i++)
        merge = merge && (axis < 0 ? views[i]->outer : views[i]->space[axis]) ==
                             views[i]->space[2] * inner->in;
    if (!merge || size == 1)
        return merge;
    for (int i = 0; i < AW_COUNT(views); i++) {
        int64_t *stride = axis < 0 ? &views[i]->outer : &views[i]->space[axis];
        views[i]->space[2] = inner->in == 1 ? *stride : views[i]->space[2];
        *stride = 0;
    }
    inner->in = inner->out = size * inner->in;
    if (axis < 0)
        conv->batch = 1;
    else
        conv->axis[axis].in = conv->axis[axis].out = 1;
    return true;
}

void aw_merge_pixels(aw_conv_spec *conv) {
    bool merge = aw_is_pointwise(conv);
    for (int i = 0; i < 3; i++)
        merge = merge && conv->axis[i].in == conv->axis[i].out;
    for (int axis = 1; merge && axis >= -1; axis--)
        merge = merge_axis(conv, axis);
}
