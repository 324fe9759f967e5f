/* Random valid convolutions, over every feature, and often of the shapes that solvers specialise
 * in. The same seed gives the same problem on every machine. */
#ifndef AW_TESTS_RANDOM_CONV_H
#define AW_TESTS_RANDOM_CONV_H

#include <anywave/anywave.h>

enum { ANY_DTYPE = -1 };

/* `operations` roughly limits the problem's arithmetic. The caller destroys the result. */
aw_problem *random_conv(uint64_t seed, int dtype, double operations);

#endif
