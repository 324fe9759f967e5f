/* The output of `anywave bench --sweep --json`, beside what the solvers estimate for it. */
#ifndef BENCH_FIT_SWEEP_H
#define BENCH_FIT_SWEEP_H

#include "plan/solver.h"

typedef struct timing {
    aw_config config;
    double microseconds, estimate; /* the latter is 0 for what is no longer offered */
} timing;

/* One solver's configurations for one problem. */
typedef struct contest {
    char *line;
    aw_problem *problem;
    const aw_solver *solver;
    double best;
    int count;
    timing timings[AW_MAX_OFFERS];
    int64_t bytes_per_second; /* of the card that ran it */
} contest;

typedef struct sweep {
    int count, timings;
    contest *contests;
} sweep;

/* Adds a file's timings of the solvers whose names begin with `prefix`. */
aw_status sweep_read(sweep *all, const char *path, const char *prefix, int64_t bytes_per_second);

void sweep_estimate(sweep *all, const aw_device_info *device);

/* Prints how far the estimates are off, and what choosing by them loses. */
void sweep_report(const sweep *all, const char *title);

#endif
