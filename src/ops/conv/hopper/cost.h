/* What the cost models of Hopper's solvers share. */
#ifndef AW_OPS_CONV_HOPPER_COST_H
#define AW_OPS_CONV_HOPPER_COST_H

#include "ops/conv/hopper/fitted.h"
#include "ops/conv/problem.h"
#include "plan/solver.h"

#define AW_COST_FIELD(name, value) double name;

typedef struct aw_hopper_costs {
    AW_HOPPER_COSTS(AW_COST_FIELD)
} aw_hopper_costs;

/* Only bench_fit writes it. */
extern aw_hopper_costs aw_hopper;

/* The time of two things that overlap, though never perfectly. */
double aw_overlapped(double a, double b);

/* The time of two copies that run side by side. */
double aw_two_copies(double a, double b);

/* The cycles of one wgmma: its arithmetic, or reading its operands if that takes longer. */
double aw_wgmma_cycles(int columns);

/* The same with the first operand picked, from pixels that lie `stride` apart. */
double aw_picked_cycles(int columns, aw_dtype dtype, int64_t stride);

/* The cycles in which each of `blocks` gets that many bytes from the L2 cache. */
double aw_fetch_cycles(double bytes, double blocks, const aw_device_info *device);

double aw_problem_bytes(const aw_conv_spec *conv);

/* A kernel whose busiest processor needs `cycles`, and which moves `bytes` to or from memory. */
double aw_run_microseconds(double cycles, double bytes, const aw_device_info *device);

/* The same for one that moves each tensor of the problem once. */
static inline double aw_kernel_microseconds(const aw_conv_spec *conv, double cycles,
                                            const aw_device_info *device) {
    return aw_run_microseconds(cycles, aw_problem_bytes(conv), device);
}

/* A weight gradient whose pixels are split between blocks. */
typedef struct aw_split_gradient {
    double blocks, splits;
    bool sums_apart;                            /* a second kernel adds up the splits */
    double cycles, store_cycles, fetched_bytes; /* of one block */
} aw_split_gradient;

double aw_split_gradient_microseconds(const aw_conv_spec *conv, const aw_device_info *device,
                                      aw_split_gradient run);

/* The splits worth offering where each has so many blocks, and they share `tiles` of `steps`. Gives
 * their count. */
enum { AW_SPLIT_CHOICES = 3 };
int aw_split_choices(int64_t blocks, int64_t tiles, int64_t steps, const aw_device_info *device,
                     int64_t splits[AW_SPLIT_CHOICES]);

/* Keeps the offers sorted, so that the slowest are dropped when there are too many. */
void aw_offer_in_order(aw_offers *offers, aw_offer offer);

#endif
