/* A plan's insides. */
#ifndef AW_PLAN_PLAN_H
#define AW_PLAN_PLAN_H

#include "plan/choice.h"

struct aw_plan {
    _Atomic int references; /* aw_plan_destroy drops one */
    aw_device *device;
    aw_problem *problem;
    aw_choice choice;
    aw_program program;
    bool provisional; /* a capture put off the search that was due, so do not cache this plan */
    bool traced;      /* false for the tuner's own plans, which stay out of the log */
};

/* Takes the program over, even on failure. Its kernels are not loaded yet. */
aw_status aw_plan_assemble(aw_device *device, const aw_problem *problem, const aw_choice *choice,
                           aw_program *program, aw_plan **plan);

aw_plan *aw_plan_retain(const aw_plan *plan);

/* Checks a run's arguments and queues it. With `packed`, the packing steps are already done. */
aw_status aw_plan_queue(const aw_plan *plan, aw_stream *stream, const void *const *operands,
                        int32_t operand_count, void *workspace, size_t workspace_bytes,
                        const void *packed);

#endif
