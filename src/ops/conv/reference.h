/* Convolution by its definition, in fp64, one output at a time. */
#ifndef AW_OPS_CONV_REFERENCE_H
#define AW_OPS_CONV_REFERENCE_H

#include "ops/conv/problem.h"

aw_expected aw_conv_reference(const aw_problem *problem, uint64_t seed, const int64_t *index);

/* The eps of the accuracy bound. */
double aw_conv_reference_operations(const aw_problem *problem);
double aw_conv_epsilon(const aw_problem *problem);

#endif
