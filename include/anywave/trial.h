/* Trials: checking and timing plans on random data.
 *
 * A trial owns a stream, the operands of one problem and its reference values, and serves any
 * number of that problem's plans. Calls on one trial take turns, and wait for the device.
 */
#ifndef ANYWAVE_TRIAL_H
#define ANYWAVE_TRIAL_H

#include <anywave/plan.h>

typedef struct aw_trial aw_trial;

typedef struct aw_trial_options {
    size_t size;
    uint64_t seed;
    /* The most arithmetic that the reference may do; 0 means 2^27. Where the problem has more, a
     * sample of the output is compared, with its edges and its highest offsets. */
    double reference_operations;
    /* Inputs end where their allocations do, so that a memory checker sees any read past them.
     * Otherwise they lie between NaNs. */
    bool tight_inputs;
} aw_trial_options;

/* `options` may be NULL. The trial does not refer to `problem` afterwards. */
AW_API aw_status aw_trial_create(aw_device *device, const aw_problem *problem,
                                 const aw_trial_options *options, aw_trial **trial);
AW_API aw_status aw_trial_destroy(aw_trial *trial);

typedef enum aw_weights {
    AW_RAW_WEIGHTS = 0,
    AW_PACKED_WEIGHTS = 1, /* through aw_packed_run, if the problem has weights */
} aw_weights;

typedef struct aw_trial_report {
    size_t size;
    bool passed;
    int64_t elements; /* in the output */
    int64_t compared; /* with the reference */
    double error;     /* the largest, as a fraction of the accuracy bound */
    char fault[512];  /* what was wrong, and where; "" if it passed */
} aw_trial_report;

/* Runs the plan twice. It passes if every output is written and finite, those compared are within
 * the operator's accuracy bound of an fp64 reference, nothing beside or between the outputs or
 * beside the workspace has changed, and both runs give the same bits. A wrong answer is AW_OK, with
 * `passed` false. The caller sets report->size. */
AW_API aw_status aw_trial_check(aw_trial *trial, const aw_plan *plan, aw_weights weights,
                                aw_trial_report *report);

/* The median time of `runs` runs after a warm-up; 0 picks a number to suit their length. On a GPU
 * each run starts with a flushed L2 cache, and is queued before the device is ready for it. */
AW_API aw_status aw_trial_time(aw_trial *trial, const aw_plan *plan, aw_weights weights,
                               int32_t runs, double *milliseconds);

#endif
