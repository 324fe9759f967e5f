/* The find modes: when to trust a stored row, when to search, and when the cost model decides. */
#ifndef AW_PLAN_SELECT_H
#define AW_PLAN_SELECT_H

#include "plan/request.h"

/* Ranks the choices by the best stored row, as fast mode does. */
void aw_select_recall(const aw_plan_request *request, aw_choices *choices);

#endif
