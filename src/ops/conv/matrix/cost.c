#include "base/arithmetic.h"
#include "ops/conv/gpu/partials.h"
#include "ops/conv/matrix/scheme.h"
#include <math.h>

int aw_scheme_resident_blocks(const aw_scheme *scheme) {
    int64_t by_memory = scheme->device->shared_bytes / aw_variant_shared_bytes(&scheme->variant);
    return (int)aw_min(by_memory, scheme->variant.tile.blocks);
}

double aw_scheme_microseconds(const aw_scheme *scheme) {
    const aw_tile *t = &scheme->variant.tile;
    const aw_device_info *d = scheme->device;
    double step = (double)aw_scheme_step(scheme), mhz = aw_cycles_per_microsecond(d);
    double per =
        fmax(t->rows * t->columns * step / scheme->variant.unit.products_per_microsecond / 0.8,
             (t->rows + t->columns) * t->depth_bytes / (scheme->variant.chunks ? 26.0 : 6.0) / mhz);
    double steps = ceil(scheme->product.mean_depth / step / (double)scheme->splits);
    double blocks = ceil(aw_scheme_tiles(scheme) * (double)scheme->splits / d->processors);
    double time = 4 + blocks * (steps * per + t->rows * t->columns / 8 / mhz) *
                          (blocks < t->blocks ? 1.2 : 1);
    if (scheme->splits > 1)
        time += aw_partials_microseconds(scheme->conv, d, scheme->splits);
    if (scheme->repack_a)
        time += 3 + 2 * aw_factor_repacked_bytes(&scheme->a) / aw_bytes_per_microsecond(d);
    if (scheme->repack_b)
        time += 3 + 2 * aw_factor_repacked_bytes(&scheme->b) / aw_bytes_per_microsecond(d);
    return time;
}

double aw_copy_microseconds(const aw_device_info *device, double bytes) {
    return 2 + bytes / (0.7 * aw_bytes_per_microsecond(device));
}
