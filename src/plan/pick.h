/* Takes one of the ranked choices, with an eye on the workspace limit and on compile time. */
#ifndef AW_PLAN_PICK_H
#define AW_PLAN_PICK_H

#include "plan/request.h"

/* The first within the workspace limit. A tuning_only one needs its solver to have been named. */
aw_status aw_pick_best(const aw_plan_request *request, const aw_choices *choices, aw_choice *choice,
                       aw_program *program);

/* The same, but a layer that has run at another size keeps to kernels that are already compiled,
 * as does any problem on a machine with no compiler. */
aw_status aw_pick(const aw_plan_request *request, const aw_choices *choices, aw_choice *choice,
                  aw_program *program);

/* Compiles a program's kernels side by side, where it lacks several. A failure is left for
 * aw_program_load to meet again and report. */
void aw_pick_compile(const aw_plan_request *request, const aw_program *program);

/* Notes that the layer's kernels are compiled, for this process and for later ones. */
void aw_layer_remember(const aw_plan_request *request);

#endif
