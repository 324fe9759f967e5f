/* A layer's first plan provides for its other sizes, so that those neither compile nor load. */
#ifndef AW_PLAN_FORESEE_H
#define AW_PLAN_FORESEE_H

#include "plan/kernel_list.h"
#include "plan/request.h"

/* Adds the compiled kernels that the operator's other sizes are likely to take. With `compiling`,
 * where a size has no good choice among those and the listed ones, it adds the fewest that make
 * one.
 */
aw_status aw_foresee(const aw_plan_request *request, bool compiling, aw_kernel_list *list);

/* Compiles and loads a program's kernels, side by side, and at a layer's first plan in the process
 * the foreseen ones too. A failure is left for aw_program_load to meet again and report. */
void aw_provide_kernels(const aw_plan_request *request, const aw_choice *choice,
                        const aw_program *program);

#endif
