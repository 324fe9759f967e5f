#include "ops/conv/hopper/planar/division.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"

#include <math.h>

enum { GROUP = 8, STEP_BYTES = 32, LARGEST_X_BOX = 1 << 16 /* offsets have 16 bits */ };
enum { LEAST_STAGES = 3, FIXED_BYTES = AW_RING_BARRIER_BYTES + AW_PLANAR_PLACES_BYTES };

static int64_t element_bytes(const aw_conv_spec *conv) {
    return (int64_t)aw_dtype_size(conv->dtype);
}

/* dy with each band of so many rows as one row. False where bulk copies cannot read that. */
static bool bands_of(const aw_conv_spec *conv, int64_t height, aw_conv_view *view,
                     int64_t size[3]) {
    const aw_conv_axis *y = &conv->axis[1], *x = &conv->axis[2];
    *view = conv->y;
    view->space[1] *= height;
    size[0] = conv->axis[0].out;
    size[1] = y->out / height;
    size[2] = x->out * height;
    /* A word's two pixels must lie in one row. */
    bool joins =
        y->out % height == 0 && conv->y.space[1] == x->out && x->out * element_bytes(conv) % 4 == 0;
    return (height == 1 || joins) && aw_has_pixel_boxes(view, conv->batch, size);
}

aw_status aw_planar_reads(const aw_conv_spec *conv) {
    int64_t size[] = {conv->axis[0].in, conv->axis[1].in, conv->axis[2].in};
    aw_conv_view bands;
    if (!aw_has_pixel_words(&conv->x, conv->batch, size))
        return AW_REFUSE("x must be channels first, in rows of a multiple of 16 bytes");
    for (int64_t height = 1; height < GROUP; height *= 2)
        if (bands_of(conv, height, &bands, size))
            return AW_OK;
    return AW_REFUSE("dy must be channels first, in planes of a multiple of 16 bytes");
}

/* As many channels as fill the rows of sums, in even shares. Groups of 8 lie in different banks. */
static bool divide_filter(const aw_conv_spec *conv, const int32_t *value, aw_planar_division *cut) {
    int64_t most =
        64 * value[WARPGROUPS] * value[BLOCKS] / (value[FILTER_ROWS] * conv->axis[2].filter);
    most = aw_min(most < GROUP || most >= conv->in_channels ? most : most / GROUP * GROUP,
                  aw_longest_box_side(1));
    if (!most)
        return false;
    cut->channel_blocks = aw_ceil_div(conv->in_channels, most);
    cut->channels = aw_ceil_div(conv->in_channels, cut->channel_blocks);
    if (cut->channels >= GROUP)
        cut->channels = aw_min(aw_round_up(cut->channels, GROUP), most);
    cut->row_blocks = aw_ceil_div(conv->axis[1].filter, value[FILTER_ROWS]);
    cut->column_tiles = aw_ceil_div(conv->out_channels, value[COLUMNS]);
    cut->blocks = cut->channel_blocks * cut->row_blocks * cut->column_tiles * conv->axis[0].filter *
                  conv->groups;
    return true;
}

/* The pixels in a row of x's box: an odd count of chunks spreads its channels over the banks. With
 * few channels a wave reads many taps of two, which then need half of the banks each. */
static int64_t box_width_of(const aw_conv_spec *conv, const aw_planar_division *cut) {
    const aw_conv_axis *x = &conv->axis[2];
    int64_t chunk = AW_VECTOR_BYTES / element_bytes(conv),
            outputs = aw_round_up(cut->width, chunk / 4);
    int64_t chunks =
        aw_ceil_div(cut->skipped + (outputs - 1) * x->stride + (x->filter - 1) * x->dilation + 1,
                    chunk) |
        1;
    while (cut->channels < GROUP && chunks % 8 != 3 && chunks % 8 != 5)
        chunks += 2;
    return chunks * chunk;
}

/* A block of one filter row skips the rows of x between those that it reads. */
static int64_t fetched_row_step(const aw_conv_spec *conv, const int32_t *value) {
    return value[FILTER_ROWS] == 1 ? conv->axis[1].stride : 1;
}

/* Completes a tile whose sides are set, and gives its cost in bytes of shared memory's traffic. */
static double try_tile(const aw_conv_spec *conv, const int32_t *value, int64_t most_bytes,
                       aw_planar_division *cut) {
    const aw_conv_axis *y = &conv->axis[1];
    int64_t bytes = element_bytes(conv), row_step = fetched_row_step(conv, value), size[3];
    aw_conv_view bands;
    cut->steps = aw_round_up(aw_ceil_div(cut->width * cut->height * bytes, STEP_BYTES), 2);
    cut->dy_boxes = aw_ceil_div(cut->steps * STEP_BYTES, AW_PLANAR_BOX_BYTES);
    cut->box_width = box_width_of(conv, cut);
    cut->box_rows =
        (cut->height - 1) * y->stride / row_step + (value[FILTER_ROWS] - 1) * y->dilation + 1;
    int64_t x_bytes = cut->box_width * cut->box_rows * cut->channels * bytes;
    cut->stage_bytes = cut->dy_boxes * value[COLUMNS] * AW_PLANAR_BOX_BYTES + x_bytes;
    if (!bands_of(conv, cut->height, &bands, size) || cut->steps > AW_PLANAR_MAX_STEPS ||
        cut->box_width * bytes > AW_LONGEST_WORD_BOX ||
        cut->box_rows > aw_longest_box_side(row_step) || x_bytes > LARGEST_X_BOX ||
        aw_round_up(cut->stage_bytes, AW_STAGE_ALIGNMENT) > most_bytes)
        return INFINITY;
    cut->strips = aw_ceil_div(conv->axis[2].out, cut->width);
    cut->tiles = cut->strips * size[1] * size[0] * conv->batch;
    double step_bytes = 128.0 * value[WARPGROUPS] * value[BLOCKS] * value[COLUMNS] / 2;
    return (double)cut->tiles *
           (((double)cut->steps + 0.5) * step_bytes + 2 * (double)cut->stage_bytes);
}

bool aw_planar_divide(const aw_conv_spec *conv, const int32_t *value, const aw_device_info *device,
                      aw_planar_division *cut) {
    const aw_conv_axis *x = &conv->axis[2];
    int64_t most_bytes = (device->shared_bytes - FIXED_BYTES) / LEAST_STAGES;
    int64_t unit = INT64_C(2) * STEP_BYTES / element_bytes(conv),
            longest = AW_PLANAR_MAX_STEPS / 2 * unit;
    aw_planar_division tile = {.skipped =
                                   -x->pad_low & (AW_VECTOR_BYTES / element_bytes(conv) - 1)};
    double least = INFINITY;
    if (!divide_filter(conv, value, &tile))
        return false;
    /* Strips of one row, and then bands of whole rows. */
    for (int64_t pixels = unit; pixels <= longest; pixels += pixels < x->out ? unit : x->out) {
        tile.width = aw_min(pixels, x->out);
        tile.height = pixels / tile.width;
        pixels = tile.width * tile.height;
        double cost = try_tile(conv, value, most_bytes, &tile);
        if (cost < least)
            *cut = tile;
        least = fmin(least, cost);
    }
    return least < INFINITY && cut->tiles < INT32_MAX;
}

aw_planar_args aw_planar_arguments(const aw_conv_spec *conv, const int32_t *value,
                                   const aw_planar_division *cut, const aw_device_info *device) {
    int stage_bytes = (int)aw_round_up(cut->stage_bytes, AW_STAGE_ALIGNMENT);
    int stages = (int)aw_min((device->shared_bytes - FIXED_BYTES) / stage_bytes, AW_MAX_STAGES);
    aw_planar_args args = {
        .ring = {0, stage_bytes, stages, stages * stage_bytes},
        .dy_form = aw_wgmma_form(AW_PLANAR_BOX_BYTES, (int64_t)GROUP * AW_PLANAR_BOX_BYTES, 0),
        .dy_boxes = (int)cut->dy_boxes,
        .stage_bytes = (int)cut->stage_bytes,
        .steps = (int)cut->steps,
        .channel_bytes = (int)(cut->box_width * element_bytes(conv)),
        .row_bytes = (int)(cut->channels * cut->box_width * element_bytes(conv)),
        .skipped = (int)cut->skipped,
        .places_offset = stages * stage_bytes + AW_RING_BARRIER_BYTES,
        .column_tiles = aw_divisor_of(cut->column_tiles),
        .channel_blocks = aw_divisor_of(cut->channel_blocks),
        .row_blocks = aw_divisor_of(cut->row_blocks),
        .depth_taps = aw_divisor_of(conv->axis[0].filter),
        .groups = aw_divisor_of(conv->groups),
        .channels = aw_divisor_of(cut->channels),
        .filter_width = aw_divisor_of(conv->axis[2].filter),
        .filter_rows = value[FILTER_ROWS],
        .taps_inner = cut->channels < GROUP,
        .strips = aw_divisor_of(cut->strips),
        .bands = aw_divisor_of(conv->axis[1].out / cut->height),
        .depths = aw_divisor_of(conv->axis[0].out),
        .width = aw_divisor_of(cut->width),
        .height = (int)cut->height,
        .row_step = (int)(conv->axis[1].stride / fetched_row_step(conv, value)),
        .tiles_per_split = (int)(cut->tiles / value[SPLITS]),
        .longer_splits = (int)(cut->tiles % value[SPLITS]),
        .in_channels = (int)conv->in_channels,
        .out_channels = (int)conv->out_channels,
        .filter_height = (int)conv->axis[1].filter,
        .row_pitch = conv->in_channels * aw_conv_taps(conv),
    };
    for (int i = 0; i < 3; i++) {
        args.stride[i] = (int)conv->axis[i].stride;
        args.dilation[i] = (int)conv->axis[i].dilation;
        args.pad[i] = (int)conv->axis[i].pad_low;
    }
    return args;
}

void aw_planar_bind_operands(aw_step *step, aw_planar_args *args, const aw_conv_spec *conv,
                             const int32_t *value, const aw_planar_division *cut) {
    int64_t size[] = {conv->axis[0].in, conv->axis[1].in, conv->axis[2].in};
    aw_tensor_map_desc x =
        aw_word_map(&conv->x, conv->batch, conv->groups * conv->in_channels, size, cut->box_width);
    aw_box_side(&x, 1, cut->channels, 1);
    aw_box_side(&x, 2, cut->box_rows, fetched_row_step(conv, value));
    aw_step_bind_map(step, &args->x_map, conv->x.place, &x);

    aw_conv_view bands;
    bands_of(conv, cut->height, &bands, size);
    aw_tensor_map_desc dy =
        aw_image_map(&bands, conv->batch, conv->groups * conv->out_channels, size, false);
    dy.swizzle_bytes = AW_PLANAR_BOX_BYTES;
    aw_box_side(&dy, 0, AW_PLANAR_BOX_BYTES / element_bytes(conv), 1);
    aw_box_side(&dy, 1, value[COLUMNS], 1);
    aw_step_bind_map(step, &args->dy_map, conv->y.place, &dy);
}
