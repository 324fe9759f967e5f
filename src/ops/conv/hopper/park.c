#include "ops/conv/hopper/park.h"

#include "base/arithmetic.h"
#include "base/tensor.h"
#include "ops/conv/hopper/pipeline.h"
#include "tile/divide.h"

enum { ELEMENT_BYTES = 2, CHUNK = 8, BOX_ALIGNMENT = 128, LONGEST_SWIZZLE = 128 };

/* The output as bulk copies meet it, with any cells folded back into their axes. */
typedef struct target {
    aw_conv_view view;
    int64_t channels, size[3];
    int64_t skip[3]; /* positions between those of a box */
    bool pixels_inner;
} target;

static target target_of(const aw_gather_source *source) {
    const aw_gather *gather = &source->gather;
    target to = {.view = *gather->output,
                 .channels = gather->out_channels / source->cells,
                 .pixels_inner = gather->output->channel != 1};
    for (int i = 0; i < 3; i++) {
        to.view.space[i] /= source->cell_sides[i];
        to.size[i] = gather->out_size[i] * source->cell_sides[i];
        to.skip[i] = aw_gather_phase(&source->conv, i, 0).out_step;
    }
    return to;
}

static bool copies_can_write(const aw_gather_variant *variant, const aw_gather_source *source,
                             const aw_patch *patch, const target *to) {
    const aw_conv_spec *conv = &source->conv;
    /* A panel must not reach into the next group's channels. */
    if (conv->groups > 1 && to->channels % AW_PANEL_COLUMNS(variant->columns))
        return false;
    if (!to->pixels_inner)
        return variant->staging == AW_STAGE_CHANNEL_BOXES && source->cells == 1 &&
               to->channels % CHUNK == 0 && aw_has_channel_boxes(&to->view, conv->batch, to->size);
    return to->skip[2] == 1 && to->size[2] % CHUNK == 0 &&
           (source->cells > 1 ? source->cell_offsets[1] == 1 : patch->vector == CHUNK) &&
           aw_has_pixel_boxes(&to->view, conv->batch, to->size);
}

/* Rows of any other length are spread over the banks, more or less, by that length. */
static int swizzle_mask(int64_t row_bytes) {
    return row_bytes <= LONGEST_SWIZZLE && !(row_bytes & (row_bytes - 1)) ? (int)row_bytes - 16 : 0;
}

static int64_t boxes_across(const aw_gather_source *source, const aw_patch *patch,
                            const target *to) {
    int64_t positions = patch->width * source->cell_sides[2];
    return to->pixels_inner && positions % AW_BLOCK_ROWS == 0
               ? positions / AW_BLOCK_ROWS
               : aw_ceil_div(positions, aw_longest_box_side(to->skip[2]));
}

/* A plane that is contiguous, in rows that no map can write. */
static bool needs_runs(const aw_gather_variant *variant, const aw_gather_source *source) {
    const aw_gather *gather = &source->gather;
    const aw_conv_view *out = gather->output;
    const int64_t *size = gather->out_size;
    return out->space[2] == 1 && (size[1] == 1 || out->space[1] == size[2]) &&
           (size[2] % CHUNK || !aw_has_pixel_boxes(out, source->conv.batch, size)) &&
           AW_PARKS_RUNS(variant->staging) &&
           source->cells * gather->phases[0] * gather->phases[1] * gather->phases[2] == 1;
}

/* Whether a panel's planes of one sample are one aligned stretch of the output. */
static bool planes_adjoin(const aw_gather *gather) {
    const aw_conv_view *out = gather->output;
    const int64_t *size = gather->out_size;
    return size[0] == 1 && out->channel == size[1] * size[2] && out->alignment >= AW_VECTOR_BYTES &&
           (out->outer | gather->out_channels) % CHUNK == 0;
}

bool aw_park_layout(const aw_gather_variant *variant, const aw_gather_source *source,
                    aw_gather_layout *layout) {
    const aw_patch *patch = &layout->patch;
    layout->parks = true;
    layout->request.taps = &layout->taps;
    if (source->conv.tf32 || !aw_rounds_at_once(&source->conv))
        return false;
    if (needs_runs(variant, source))
        return aw_patch_of_runs(&layout->request, &layout->patch) &&
               (patch->planes <= 1 || planes_adjoin(&source->gather));
    target to = target_of(source);
    if (source->cells == 1 && layout->request.vector == CHUNK && patch->vector < CHUNK) {
        layout->request.least_vector = CHUNK;
        if (!aw_patch_choose(&layout->request, &layout->patch))
            return false;
    }
    int64_t across = boxes_across(source, patch, &to);
    return copies_can_write(variant, source, patch, &to) && patch->width % across == 0 &&
           (!to.pixels_inner || patch->width / across * source->cell_sides[2] % CHUNK == 0);
}

static aw_park_args runs_of(const aw_gather_variant *variant, const aw_gather_source *source,
                            const aw_patch *patch) {
    bool planes = patch->planes && planes_adjoin(&source->gather);
    int64_t run = planes ? source->gather.output->channel
                         : aw_round_up(patch->width * patch->height, 2 * CHUNK) + CHUNK;
    int64_t line_bytes = AW_PANEL_COLUMNS(variant->columns) * run * ELEMENT_BYTES;
    int64_t lines = planes ? patch->planes : 1;
    return (aw_park_args){.form = planes ? AW_PARK_PLANES : AW_PARK_RUNS,
                          .boxes = (int)lines,
                          .column_bytes = (int)run * ELEMENT_BYTES,
                          .line_bytes = (int)line_bytes,
                          .panel_bytes = (int)aw_round_up(lines * line_bytes, AW_STAGE_ALIGNMENT)};
}

aw_park_args aw_park_of(const aw_gather_variant *variant, const aw_gather_source *source,
                        const aw_gather_layout *layout) {
    const aw_patch *patch = &layout->patch;
    if (needs_runs(variant, source))
        return runs_of(variant, source, patch);
    const int64_t *cell = source->cell_sides;
    target to = target_of(source);
    int64_t across = boxes_across(source, patch, &to);
    int64_t width = patch->width / across, columns = AW_PANEL_COLUMNS(variant->columns);
    bool one_box = across == 1 && !patch->stacked &&
                   patch->height * cell[1] <= aw_longest_box_side(to.skip[1]);
    int64_t line_bytes = aw_round_up(width * columns * ELEMENT_BYTES, one_box ? 1 : BOX_ALIGNMENT);
    int64_t row_bytes = (to.pixels_inner ? width * cell[2] : columns) * ELEMENT_BYTES;
    aw_park_args park = {
        .form = source->cells > 1 ? AW_PARK_CELL_BOXES
                : to.pixels_inner ? AW_PARK_PIXEL_BOXES
                                  : AW_PARK_CHANNEL_BOXES,
        .boxes = (int)(one_box ? 1 : across * patch->height),
        .boxes_across = aw_divisor_of(across),
        .box_width = aw_divisor_of(width),
        .pixel_bytes = (int)(to.pixels_inner ? cell[2] * ELEMENT_BYTES : row_bytes),
        .column_bytes = (int)(to.pixels_inner ? row_bytes : ELEMENT_BYTES),
        .line_bytes = (int)line_bytes,
        .panel_bytes = (int)aw_round_up(line_bytes * across * patch->height, AW_STAGE_ALIGNMENT),
        .swizzle_mask = swizzle_mask(row_bytes),
    };
    for (int i = 0; i < 3; i++)
        park.step[i] = (int)(to.skip[i] * cell[i]);
    for (int64_t column = 0; column < CHUNK; column += 2) {
        int64_t y = column % source->cells / cell[2], channel = column / source->cells;
        park.pair_offsets[column / 2] = (int)((y * columns / source->cells + channel) * row_bytes +
                                              column % cell[2] * ELEMENT_BYTES);
    }
    return park;
}

aw_tensor_map_desc aw_park_map(const aw_gather_variant *variant, const aw_gather_source *source,
                               const aw_gather_args *args) {
    const aw_park_args *park = &args->park;
    const int64_t *cell = source->cell_sides;
    target to = target_of(source);
    aw_tensor_map_desc map = aw_image_map(
        &to.view, source->conv.batch, source->conv.groups * to.channels, to.size, !to.pixels_inner);
    map.swizzle_bytes = park->swizzle_mask ? park->swizzle_mask + 16 : 0;
    aw_box_side(&map, to.pixels_inner, AW_PANEL_COLUMNS(variant->columns) / source->cells, 1);
    aw_box_side(&map, !to.pixels_inner, park->box_width.value * cell[2], to.skip[2]);
    aw_box_side(&map, 2, (park->boxes == 1 ? args->patch.height : 1) * cell[1], to.skip[1]);
    return map;
}
