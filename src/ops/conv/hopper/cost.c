#include "ops/conv/hopper/cost.h"

#include "base/arithmetic.h"
#include "ops/conv/gpu/epilogue.h"
#include "ops/conv/hopper/pipeline.h"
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

double aw_picked_cycles(int columns, aw_dtype dtype, int64_t stride) {
    double picking = dtype == AW_F32 ? aw_hopper.picked_words : aw_hopper.picked_halves;
    int64_t conflicts = aw_min(aw_ceil_div(stride, dtype == AW_F32 ? 1 : 2), 4) - 1;
    return fmax(aw_wgmma_cycles(columns),
                picking * (1 + aw_hopper.picked_conflict_share * (double)conflicts) +
                    columns * 32 / aw_hopper.shared_rate);
}

double aw_fetch_cycles(double bytes, double blocks, const aw_device_info *device) {
    return bytes / fmin(aw_hopper.fetch_rate,
                        aw_hopper.crowded_fetch_rate * fmax(device->processors / blocks, 1));
}

/* A stride beyond the filter skips whole rows of x, and pixels too where channels are last. */
static double touched_share(const aw_conv_spec *conv) {
    int axes = conv->pass == AW_CONV_GRAD_INPUT ? 0 : conv->x.channel == 1 ? 3 : 2;
    double share = 1;
    for (const aw_conv_axis *axis = conv->axis; axis < conv->axis + axes; axis++)
        if (axis->filter < axis->stride)
            share *= (double)axis->filter / (double)axis->stride;
    return share;
}

double aw_problem_bytes(const aw_conv_spec *conv) {
    double x = (double)(conv->in_channels * aw_conv_in_pixels(conv)) * touched_share(conv);
    double images =
        (double)conv->batch * (x + (double)(conv->out_channels * aw_conv_out_pixels(conv)));
    double weights = (double)(conv->in_channels * conv->out_channels * aw_conv_taps(conv));
    return (images + weights) * (double)conv->groups * (double)aw_dtype_size(conv->dtype);
}

double aw_run_microseconds(double cycles, double bytes, const aw_device_info *device) {
    return aw_hopper.start_microseconds +
           aw_overlapped(cycles / aw_hopper.cycles_per_microsecond,
                         bytes / (aw_hopper.share_of_bandwidth * aw_bytes_per_microsecond(device)));
}

double aw_split_gradient_microseconds(const aw_conv_spec *conv, const aw_device_info *device,
                                      aw_split_gradient run) {
    aw_conv_result result = aw_conv_result_of(conv);
    double weights = (double)aw_conv_result_elements(&result);
    double sum = aw_hopper.wgrad_sum_microseconds +
                 aw_hopper.wgrad_split_microseconds * run.splits +
                 aw_hopper.wgrad_sum_passes * weights * run.splits * sizeof(float) /
                     aw_bytes_per_microsecond(device);
    double cycles = ceil(run.blocks / device->processors) * (run.cycles + run.store_cycles);
    double bytes = aw_problem_bytes(conv);
    /* The cache serves what is read again, unless the tensors are large beside it. */
    double missed = bytes / (bytes + aw_hopper.wgrad_cache_share * (double)device->cache_bytes);
    bytes +=
        aw_hopper.wgrad_reread_share * missed * fmax(run.blocks * run.fetched_bytes - bytes, 0);
    /* Nothing overlaps the last store. */
    return aw_hopper.wgrad_start_microseconds +
           aw_run_microseconds(cycles - run.store_cycles, bytes, device) +
           run.store_cycles / aw_hopper.cycles_per_microsecond + run.sums_apart * sum;
}

/* The fewest, one round of blocks, or enough rounds that the last, partial one matters little. */
int aw_split_choices(int64_t blocks, int64_t tiles, int64_t steps, const aw_device_info *device,
                     int64_t splits[AW_SPLIT_CHOICES]) {
    int count = 0;
    for (int64_t rounds = 0; rounds <= (blocks * 4 < device->processors ? 1 : 3);
         rounds += rounds + 1) {
        splits[count] = aw_max(aw_min(rounds * device->processors / blocks, tiles),
                               aw_ceil_div(tiles, AW_LONGEST_SUM / steps));
        count += !count || splits[count] != splits[count - 1];
    }
    return count;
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
