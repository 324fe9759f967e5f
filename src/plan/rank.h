/* Reorders the cost model's choices by what a search has measured. */
#ifndef AW_PLAN_RANK_H
#define AW_PLAN_RANK_H

#include "plan/timing_table.h"

/* Whether the timings have a winner, and its solver is still what it was. */
bool aw_timings_hold(const aw_timings *timings);

/* The timing of exactly this choice, or NULL. */
const aw_timing *aw_timings_find(const aw_timings *timings, const aw_choice *choice);

/* Exact timings put the measured choices first. Timings from another size correct each estimate by
 * how far the model was out there. Either way, a choice that gave a wrong answer is dropped. */
void aw_rank(aw_choices *choices, const aw_timings *timings, aw_source source);

#endif
