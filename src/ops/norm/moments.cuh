/* Counts, means and squared distances, merged in a fixed order. */
#ifndef AW_OPS_NORM_MOMENTS_CUH
#define AW_OPS_NORM_MOMENTS_CUH

#include "ops/common/walk.cuh"

typedef struct moments {
    float count, mean, squares;
} moments;

/* Chan's update, which subtracts nothing large. Either side may be empty. */
DEVICE void merge(moments *total, moments part) {
    float count = total->count + part.count, distance = part.mean - total->mean;
    float share = total->count > 0 ? part.count * fast_reciprocal(count) : 1;
    if (part.count != 0) {
        total->mean += distance * share;
        total->squares += part.squares + distance * share * total->count * distance;
        total->count = count;
    }
}

/* Leaves a team's totals with its first member. Members are `teams` threads apart, and each has
 * `count` values, a constant. The whole block calls it, and needs that much shared memory. */
DEVICE void merge_team(moments *values, int count, int teams, int members, int member) {
    moments *slot = (moments *)shared_memory() + thread_id();
    ROLLED for (int left = members; left > 1; left = CEIL_DIV(left, 2)) {
        int half = CEIL_DIV(left, 2);
        if (member >= half && member < left) {
            UNROLL for (int i = 0; i < count; i++) {
                slot[i * AW_PASS_THREADS] = values[i];
            }
        }
        barrier();
        if (member + half < left) {
            UNROLL for (int i = 0; i < count; i++) {
                merge(&values[i], slot[i * AW_PASS_THREADS + half * teams]);
            }
        }
    }
}

DEVICE void store_moments(float *to, moments given) {
    to[0] = given.count;
    to[1] = given.mean;
    to[2] = given.squares * fast_reciprocal(given.count);
}

/* Halving the exponent is within 7%, and each of Newton's steps squares the error. */
DEVICE float inverse_root(float x) {
    float root = float_from_bits((float_bits(x) >> 1) + (127 << 22));
    UNROLL for (int i = 0; i < 3; i++) {
        root = (root + x * fast_reciprocal(root)) / 2;
    }
    return fast_reciprocal(root);
}

#endif
