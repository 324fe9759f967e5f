#include "ops/conv/hopper/cost.h"

#include "tile/family.h"

#include <math.h>

double aw_overlapped(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

double aw_wgmma_cycles(int columns) {
    const double products_per_cycle = 2048, shared_bytes_per_cycle = 130;
    return fmax(64 * 16 * columns / products_per_cycle,
                (64 + columns) * 32 / shared_bytes_per_cycle);
}

double aw_fetch_cycles(double bytes, double blocks, const aw_device_info *device) {
    const double most_bytes_per_cycle = 67, bytes_per_cycle_when_all_fetch = 44;
    return bytes / fmin(most_bytes_per_cycle,
                        bytes_per_cycle_when_all_fetch * fmax(device->processors / blocks, 1));
}

double aw_kernel_microseconds(const aw_conv_spec *conv, double cycles,
                              const aw_device_info *device) {
    const double start_microseconds = 7, cycles_per_microsecond = 1780;
    const double share_of_bandwidth = 0.77;
    double images = (double)conv->batch * (double)(conv->in_channels * aw_conv_in_pixels(conv) +
                                                   conv->out_channels * aw_conv_out_pixels(conv));
    double weights = (double)(conv->in_channels * conv->out_channels * aw_conv_taps(conv));
    double bytes = (images + weights) * (double)conv->groups * (double)aw_dtype_size(conv->dtype);
    return start_microseconds +
           aw_overlapped(cycles / cycles_per_microsecond,
                         bytes / (share_of_bandwidth * aw_bytes_per_microsecond(device)));
}

void aw_offer_in_order(aw_offers *offers, aw_offer offer) {
    int at = offers->count;
    if (!isfinite(offer.microseconds) ||
        (at == AW_MAX_OFFERS && offers->offer[--at].microseconds < offer.microseconds))
        return;
    offers->count = at + 1;
    for (; at > 0 && offers->offer[at - 1].microseconds > offer.microseconds; at--)
        offers->offer[at] = offers->offer[at - 1];
    offers->offer[at] = offer;
}
