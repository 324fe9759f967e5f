/* Which of a problem's choices a plan gets. */
#ifndef AW_PLAN_SELECT_H
#define AW_PLAN_SELECT_H

#include "plan/choice.h"

/* Gives the choice and its program, whose kernels are not loaded yet. */
aw_status aw_select(aw_device *device, const aw_problem *problem, const aw_plan_options *options,
                    aw_choice *choice, aw_program *program);

#endif
