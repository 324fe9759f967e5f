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

/* How slow a compiled choice may then be. Beyond that the layer's own kernels have left the cache,
 * it is some other layer's fallback, and a compilation soon pays for itself. */
double aw_pick_tolerated(double best_microseconds);

/* Whether the kernel can be had without compiling it. */
bool aw_pick_has_kernel(const aw_plan_request *request, const aw_kernel_spec *kernel);

#endif
