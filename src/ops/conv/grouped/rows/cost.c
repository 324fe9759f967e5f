/* The time of the kernels over streaming rows: the slower of memory and of the processors' steps.
 * The constants are fitted to an H100, as docs/grouped-kernels.md describes. */
#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/grouped/rows/layout.h"
#include "tile/family.h"

#include <math.h>

double aw_rows_microseconds(const aw_rows_layout *layout, const aw_device_info *device) {
    const aw_rows_kernel *kernel = layout->kernel;
    const aw_slide *slide = layout->slide;
    double steps = layout->args.band_rows + kernel->side - 1;
    double blocks = (double)aw_ceil_div(layout->blocks, device->processors);
    double running = blocks * (2500 + steps * 600) / aw_cycles_per_microsecond(device);
    double summing =
        kernel->weights ? aw_partials_microseconds(slide->conv, device, layout->splits) : 0;
    return 5 + aw_slower_of(aw_slide_memory_microseconds(slide, device), running) + summing;
}
