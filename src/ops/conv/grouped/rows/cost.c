/* The time of the kernels over streaming rows: the slower of memory and of the processors' steps.
 * The constants are fitted to an H100, as docs/grouped-kernels.md describes. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/fitted.h"
#include "ops/conv/grouped/rows/layout.h"
#include "tile/family.h"

#include <math.h>

aw_rows_fitted aw_rows_costs = {AW_ROWS_COSTS(AW_FITTED_VALUE)};

static const aw_rows_fitted *const fitted = &aw_rows_costs;

/* A step cannot outrun the matrix unit, whatever was fitted. */
static double block_cycles(const aw_rows_layout *layout, const aw_device_info *device) {
    const aw_rows_kernel *kernel = layout->kernel;
    double side = kernel->side, step = 0, start = 0;
    if (kernel->mixing) {
        step = kernel->weights ? fitted->mix_weights_step : fitted->mix_step;
        start = kernel->weights ? fitted->mix_weights_start : fitted->mix_start;
    } else {
        step = side * (kernel->weights ? fitted->band_weights_step : fitted->band_step);
        start = side * (kernel->weights ? fitted->band_weights_start : fitted->band_start);
    }
    double products = AW_ROWS_STRIPS * AW_ROWS_COLUMNS * AW_ROWS_CHANNELS * 16 * side *
                      (kernel->mixing ? side : 1);
    double multiplying = products * aw_cycles_per_microsecond(device) /
                         aw_matrix_unit_of(device, AW_F16, false).products_per_microsecond;
    return fitted->start + start +
           (layout->args.band_rows + side - 1) * fmax(fitted->least_step + step, multiplying);
}

/* Bands read their borders again. Where a pixel is no whole number of blocks' channels,
 * neighbouring blocks share bursts of memory, which costs more the further those drift apart. */
static double memory_microseconds(const aw_rows_layout *layout, const aw_device_info *device) {
    const aw_rows_args *args = &layout->args;
    double border =
        (double)(args->bands.value - 1) * (layout->kernel->side - 1) / layout->slide->axis[1].out;
    double drift = args->channels % AW_ROWS_CHANNELS ? fmin(args->band_rows / 64.0, 1) : 0;
    return aw_slide_memory_microseconds(layout->slide, device) *
           (layout->kernel->weights ? fitted->weights_memory_share : fitted->memory_share) *
           (1 + fitted->border_misses * border + fitted->straddle_misses * drift);
}

double aw_rows_microseconds(const aw_rows_layout *layout, const aw_device_info *device) {
    const aw_rows_kernel *kernel = layout->kernel;
    int64_t blocks = aw_ceil_div(layout->blocks, device->processors);
    double life = block_cycles(layout, device) / aw_cycles_per_microsecond(device);
    double running = life * (1 + fitted->later_share * (double)(blocks - 1));
    double summing =
        kernel->weights ? aw_partials_microseconds(layout->slide->conv, device, layout->splits) : 0;
    return fitted->launch + aw_slower_of(memory_microseconds(layout, device), running) +
           fitted->tail * life + fitted->summing_share * summing;
}
