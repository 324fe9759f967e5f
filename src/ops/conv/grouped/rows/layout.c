#include "ops/conv/grouped/rows/layout.h"

#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "tile/divide.h"

/* A weight gradient's band is one chain of additions, whose rounding must stay small. */
enum { LONGEST_BAND = 2048, MOST_STRIPS = 1 << 30 };

static int64_t stage_bytes(const aw_rows_kernel *kernel) {
    return (int64_t)(1 + kernel->weights) * AW_ROWS_ROW_BYTES(kernel->side);
}

static int64_t result_bytes(const aw_rows_kernel *kernel) {
    return kernel->weights ? 0 : 2 * AW_ROWS_RESULT_BYTES;
}

int64_t aw_rows_stages(const aw_rows_kernel *kernel, const aw_device_info *device) {
    bool wide = kernel->side > 3;
    int wanted = kernel->weights ? (wide ? 6 : 5) : (wide ? 7 : 8);
    return aw_min(wanted, (device->shared_bytes - result_bytes(kernel)) / stage_bytes(kernel));
}

int64_t aw_rows_shared_bytes(const aw_rows_kernel *kernel, const aw_device_info *device) {
    return aw_rows_stages(kernel, device) * stage_bytes(kernel) + result_bytes(kernel);
}

bool aw_rows_lay_out(const aw_slide *slide, const aw_rows_kernel *kernel, int64_t bands,
                     aw_rows_layout *layout) {
    int64_t channels = slide->groups * slide->in_channels, height = slide->axis[1].out;
    int64_t across = aw_ceil_div(slide->axis[2].out, AW_ROWS_COLUMNS);
    int64_t rows = aw_ceil_div(height, bands), strips = slide->batch * across;
    if (aw_ceil_div(height, rows) != bands || strips > MOST_STRIPS ||
        (kernel->weights && rows > LONGEST_BAND))
        return false;
    int64_t channel_blocks = aw_ceil_div(channels, AW_ROWS_CHANNELS);
    int64_t splits = aw_ceil_div(strips, AW_ROWS_STRIPS) * bands;
    if (splits > INT32_MAX / channel_blocks)
        return false;
    *layout = (aw_rows_layout){slide,
                               kernel,
                               {.channels = (int)channels,
                                .group = aw_divisor_of(slide->in_channels),
                                .channel_blocks = aw_divisor_of(channel_blocks),
                                .bands = aw_divisor_of(bands),
                                .band_rows = (int)rows,
                                .strips = (int)strips,
                                .strips_across = aw_divisor_of(across)},
                               splits * channel_blocks,
                               splits};
    return true;
}
