/* The outputs that a trial compares with the reference, and the accuracy bound. */
#ifndef AW_PLAN_TRIAL_SAMPLES_H
#define AW_PLAN_TRIAL_SAMPLES_H

#include "plan/trial_data.h"

#include <anywave/trial.h>

typedef struct aw_trial_sample {
    int64_t offset;
    aw_expected expected;
} aw_trial_sample;

typedef struct aw_trial_samples {
    const aw_problem *problem;
    int output;
    uint64_t seed;
    int64_t count;
    bool whole;              /* every element, in order */
    aw_trial_sample *sample; /* from aw_host_new; NULL until computed */
    double rms;              /* of the reference, before any activation */
} aw_trial_samples;

/* Chooses the samples, and computes their reference values on the CPU's threads. */
aw_status aw_trial_samples_compute(aw_trial_samples *samples, const aw_problem *problem, int output,
                                   const aw_trial_options *options);

/* Adds to the report's `compared` and `error`, and to its `fault` if a sample is beyond the bound.
 */
aw_status aw_trial_samples_compare(const aw_trial_samples *samples, const aw_trial_probe *probe,
                                   const aw_trial_buffer *output, aw_trial_report *report);

#endif
