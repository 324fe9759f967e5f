/* Routing's three passes, with a thread for each turn. */
#include "ops/index/pages.cuh"

#define ROUTE_STEP DEVICE
#define ROUTE_TAKE atomic_add
#include "ops/index/route_args.h"

KERNEL(THREADS, 1) index_tally(const aw_route_args args) {
    if (grid_thread() < args.queries * args.probes)
        tally_pair(&args, (u32)grid_thread());
}

KERNEL(THREADS, 1) index_allot(const aw_route_args args) {
    allot(&args, (u32)grid_thread());
}

KERNEL(THREADS, 1) index_deal(const aw_route_args args) {
    if (grid_thread() < args.queries * args.probes)
        deal_pair(&args, (u32)grid_thread());
}
