/* Fills, tallies or samples a trial's buffer. One kernel does all three, to be compiled once. */
#include "tile/base.cuh"

#define AW_TRIAL_FUNCTION DEVICE
#include "plan/trial_args.h"

KERNEL(THREADS, 2) trial(const aw_trial_args args) {
    i64 worker = (i64)block_x() * THREADS + thread_id();
    aw_trial_work(&args, worker, worker, args.count, args.workers);
}
