/* The tuner: runs a problem's candidates on buffers of its own, checks them and times them. */
#ifndef AW_PLAN_SEARCH_H
#define AW_PLAN_SEARCH_H

#include "plan/timing_table.h"

/* `choices` are in the cost model's order. Gives a timing for each that is within the workspace
 * limit; in hybrid mode, only for those that search_budget had time for. */
aw_status aw_search(const aw_plan_request *request, const aw_choices *choices, aw_timings *timings);

#endif
