/* The plans of the one-call helpers. They are found by what a problem says, never by an address. */
#ifndef AW_PLAN_PLAN_CACHE_H
#define AW_PLAN_PLAN_CACHE_H

#include "plan/plan.h"

/* Beyond this many, the least recently used goes. */
enum { AW_MOST_CACHED_PLANS = 1024 };

/* A plan with default options for the stream's device, which the caller destroys. */
aw_status aw_plan_cached(aw_stream *stream, const aw_problem *problem, aw_plan **plan);

#endif
