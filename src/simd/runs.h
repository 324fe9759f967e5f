/* Finds the regular stretches of a product's lists, for kernels that need strides. */
#ifndef AW_SIMD_RUNS_H
#define AW_SIMD_RUNS_H

#include "base/arithmetic.h"
#include "simd/simd.h"

/* A list as runs of one length, in each of which the entries are `step` apart. */
typedef struct aw_runs {
    int64_t length;
    aw_offsets step;
} aw_runs;

static inline aw_runs aw_runs_of(const aw_offsets *list, int64_t count) {
    aw_runs all = {count};
    if (count > 1)
        all.step = (aw_offsets){list[1].first - list[0].first, list[1].second - list[0].second};
    for (int64_t i = 2, next = 0; i < count; i++) {
        if (list[i].first - list[i - 1].first == all.step.first &&
            list[i].second - list[i - 1].second == all.step.second)
            continue;
        if (i != next)
            all.length = aw_gcd(all.length, i);
        next = i + all.length;
    }
    return all;
}

#endif
