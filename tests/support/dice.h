/* Repeatable random choices, for drawing problems. */
#ifndef AW_TESTS_DICE_H
#define AW_TESTS_DICE_H

#include "base/status.h"
#include "plan/trial_args.h"

typedef struct dice {
    uint64_t seed;
    int64_t throws;
    double oddness; /* the chance of each unusual feature */
} dice;

static inline double uniform(dice *random) {
    return (double)(aw_scramble(random->seed, ++random->throws) >> 11) * 0x1p-53;
}

static inline bool chance(dice *random, double probability) {
    return uniform(random) < probability;
}

static inline bool odd(dice *random) {
    return chance(random, random->oddness);
}

static inline int64_t between(dice *random, int64_t least, int64_t most) {
    return least + (int64_t)(uniform(random) * (double)(most - least + 1));
}

#define ONE_OF(random, ...)                                                                        \
    (const int64_t[]){__VA_ARGS__}[between(random, 0, AW_COUNT(((int64_t[]){__VA_ARGS__})) - 1)]

#endif
