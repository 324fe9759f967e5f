/* Sums over a team of threads, in a fixed order. */
#ifndef AW_OPS_BATCH_NORM_TEAM_SUM_CUH
#define AW_OPS_BATCH_NORM_TEAM_SUM_CUH

#include "ops/common/walk.cuh"

/* As merge_team in norm/moments.cuh, for plain numbers. */
DEVICE void sum_team(float *sums, int count, int teams, int members, int member) {
    float *mine = (float *)shared_memory() + thread_id();
    ROLLED for (int left = members, kept; left > 1; left = kept) {
        kept = CEIL_DIV(left, 2);
        UNROLL for (int i = 0; i < count; i++) {
            if (member >= kept && member < left)
                mine[i * AW_PASS_THREADS] = sums[i];
        }
        barrier();
        UNROLL for (int i = 0; i < count; i++) {
            if (member + kept < left)
                sums[i] += mine[i * AW_PASS_THREADS + kept * teams];
        }
    }
}

#endif
