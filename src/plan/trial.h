/* A trial's insides, shared by its check and its timer. */
#ifndef AW_PLAN_TRIAL_H
#define AW_PLAN_TRIAL_H

#include "plan/trial_samples.h"

struct aw_trial {
    aw_mutex lock;
    aw_device *device;
    aw_problem *problem;
    aw_trial_options options;
    aw_trial_probe probe;
    aw_trial_buffer operands[AW_MAX_OPERANDS];
    aw_trial_samples samples[AW_MAX_OPERANDS]; /* of those that are written */
    void *flush; /* memory that is written to push everything else out of the L2 cache */

    /* Between aw_trial_begin and aw_trial_end. */
    const aw_plan *plan;
    aw_packed *packed;
    aw_trial_buffer workspace;
};

/* Takes the trial's turn, and gets a plan ready to run. aw_trial_end must follow even a failure;
 * it passes `status` on. */
aw_status aw_trial_begin(aw_trial *trial, const aw_plan *plan, aw_weights weights);
aw_status aw_trial_end(aw_trial *trial, aw_status status);

/* Queues one run. The input `in_place` is read from the output's buffer; -1 for none. */
aw_status aw_trial_run(aw_trial *trial, int in_place);

/* Gives each output the values that the problem reads from it, or else the poison. */
aw_status aw_trial_reset_output(aw_trial *trial);

#endif
