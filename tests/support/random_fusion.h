/* Random forward convolutions with at least one fusion. */
#ifndef AW_TESTS_RANDOM_FUSION_H
#define AW_TESTS_RANDOM_FUSION_H

#include "support/random_conv.h"

/* As random_conv. */
aw_problem *random_fusion(uint64_t seed, int dtype, double operations);

#endif
