/* Random problems of the operators other than convolution. */
#ifndef AW_TESTS_RANDOM_OP_H
#define AW_TESTS_RANDOM_OP_H

#include "plan/problem.h"
#include "support/random_conv.h"

/* As random_conv. A matrix product may come back as the convolution that it is. */
aw_problem *random_op(const aw_operator *op, uint64_t seed, int dtype, double operations);

#endif
