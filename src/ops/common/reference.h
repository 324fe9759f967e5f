/* What the operators' fp64 references share. */
#ifndef AW_OPS_COMMON_REFERENCE_H
#define AW_OPS_COMMON_REFERENCE_H

#include "plan/trial_data.h"

/* An element of an operand's random data, or 0 where the problem does not read the operand. */
double aw_reference_input(const aw_problem *problem, uint64_t seed, int operand,
                          const int64_t *index);

double aw_reference_activate(aw_activation activation, double leaky_slope, double value);

/* Of two whole numbers, as 32-bit arithmetic gives it. */
double aw_wrapped_product(double a, double b);

/* The accuracy promised for results of a type, and for a problem's output. */
double aw_epsilon_of(aw_dtype dtype);
double aw_output_epsilon(const aw_problem *problem);

#endif
