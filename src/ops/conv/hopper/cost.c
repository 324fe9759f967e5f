#include "ops/conv/hopper/cost.h"

#include "tile/family.h"

#include <math.h>

#define FITTED_VALUE(name, value) value,

aw_hopper_costs aw_hopper = {AW_HOPPER_COSTS(FITTED_VALUE)};

double aw_overlapped(double a, double b) {
    return sqrt(sqrt(a * a * a * a + b * b * b * b));
}

double aw_two_copies(double a, double b) {
    return fmax(a, b) + aw_hopper.second_copy_share * fmin(a, b);
}

double aw_wgmma_cycles(int columns) {
    const double products_per_cycle = 2048;
    return fmax(64 * 16 * columns / products_per_cycle,
                (64 + columns) * 32 / aw_hopper.shared_rate);
}

double aw_fetch_cycles(double bytes, double blocks, const aw_device_info *device) {
    return bytes / fmin(aw_hopper.fetch_rate,
                        aw_hopper.crowded_fetch_rate * fmax(device->processors / blocks, 1));
}

double aw_problem_bytes(const aw_conv_spec *conv) {
    double images = (double)conv->batch * (double)(conv->in_channels * aw_conv_in_pixels(conv) +
                                                   conv->out_channels * aw_conv_out_pixels(conv));
    double weights = (double)(conv->in_channels * conv->out_channels * aw_conv_taps(conv));
    return (images + weights) * (double)conv->groups * (double)aw_dtype_size(conv->dtype);
}

double aw_run_microseconds(double cycles, double bytes, const aw_device_info *device) {
    return aw_hopper.start_microseconds +
           aw_overlapped(cycles / aw_hopper.cycles_per_microsecond,
                         bytes / (aw_hopper.share_of_bandwidth * aw_bytes_per_microsecond(device)));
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
