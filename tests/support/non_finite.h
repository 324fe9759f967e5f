/* The promise about NaN: it may spread further than the arithmetic says, but is never lost. */
#ifndef AW_TESTS_NON_FINITE_H
#define AW_TESTS_NON_FINITE_H

#include <anywave/anywave.h>

/* Runs the plan with and without a NaN in one input, which `seed` chooses. AW_INVALID unless each
 * output is then not finite, or keeps its bits. */
aw_status check_non_finite(aw_trial *trial, const aw_plan *plan, uint64_t seed);

#endif
