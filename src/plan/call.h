/* The one-call helpers' common part: a cached plan and a workspace of the library's own. */
#ifndef AW_PLAN_CALL_H
#define AW_PLAN_CALL_H

#include "plan/problem.h"

aw_status aw_call(aw_stream *stream, const aw_problem *problem, const void *const *operands,
                  int32_t operand_count);

#endif
