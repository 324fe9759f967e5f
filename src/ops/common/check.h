/* The pieces of an aw_op's check. Each message names the operand and the numbers. */
#ifndef AW_OPS_COMMON_CHECK_H
#define AW_OPS_COMMON_CHECK_H

#include "ops/common/spec.h"

#define AW_SHAPE(tensor) aw_shape((tensor)->rank, (tensor)->shape).text

aw_status aw_check_present(const aw_spec *spec, int operand);

/* Present, and f32, f16 or bf16. */
aw_status aw_check_float(const aw_spec *spec, int operand);

aw_status aw_check_rank(const aw_spec *spec, int operand, int least, int most);
aw_status aw_check_shape(const aw_spec *spec, int operand, int rank, const int64_t *shape);

/* It has the type of `model`; or, with `or_f32`, is f32 beside a 16-bit type. */
aw_status aw_check_type(const aw_spec *spec, int operand, int model, bool or_f32);

/* Makes the operand the one that is written. */
aw_status aw_mark_output(aw_spec *spec, int operand);

/* Lets an input be at the output's address, if it has that one's shape and type. */
void aw_allow_in_place(aw_spec *spec, int input, int output);

/* Replaces a factor of 0 by `usual`, and refuses what f32 cannot hold as a positive number. */
aw_status aw_settle_positive(double *value, double usual, const char *name);

/* Without `scaled`, gives alpha 1 and beta its usual value. Sets `scaled`. */
aw_status aw_settle_scaled(bool *scaled, double *alpha, double *beta, double usual_beta);

#endif
