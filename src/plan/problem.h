/* What plan/ knows of every operator and its problems. */
#ifndef AW_PLAN_PROBLEM_H
#define AW_PLAN_PROBLEM_H

#include "plan/program.h"

#include <anywave/plan.h>

typedef struct aw_solver aw_solver;

typedef struct aw_operator {
    const char *name;
    size_t problem_bytes;
    int operand_count;
    const char *const *operand_names;
    const aw_solver *const *solvers; /* ends with NULL */
} aw_operator;

typedef struct aw_operand {
    bool read, written; /* neither, where the problem does not use it */
    bool weights;       /* what aw_packed_create takes */
    bool may_be_output; /* an input that may have exactly the output's address */
    aw_tensor_desc tensor;
} aw_operand;

/* The first member of an operator's own struct. That struct is zeroed before it is filled and holds
 * no pointer to itself, so problems are copied, compared and hashed as bytes. */
struct aw_problem {
    const aw_operator *op;
    aw_operand operands[AW_MAX_OPERANDS];
};

/* Refuses addresses that are missing, misaligned, or equal where they may not be. */
aw_status aw_problem_check_addresses(const aw_problem *problem, const aw_device_info *device,
                                     const void *const *addresses, bool with_weights);

aw_status aw_problem_check_alignment(const aw_problem *problem, const aw_device_info *device,
                                     int operand, const void *address);

/* Whether there is nothing to write. */
bool aw_problem_is_empty(const aw_problem *problem);

#endif
