/* The plans of a scheduled network's layers. */
#ifndef AW_MODELS_STEPS_H
#define AW_MODELS_STEPS_H

#include "models/schedule.h"
#include "models/weights.h"

#include <anywave/line.h>

/* Layers that are alike share one. */
typedef struct aw_shared_plan {
    struct aw_shared_plan *next;
    aw_plan *plan;
    aw_candidate choice;
    aw_problem_info problem;
} aw_shared_plan;

typedef struct aw_layer_step {
    const aw_stretch *stretch;
    aw_tensor_desc tensor;      /* its result, or a crop of that */
    const aw_shared_plan *plan; /* NULL for a norm that the next layer takes in */
    bool takes_norm;
    const aw_shared_plan *measures[2]; /* in bands: of one band's result, and of the last band's */
} aw_layer_step;

typedef struct aw_layer_steps {
    size_t workspace; /* unless 0, plans keep to this, or as near to it as any solver can */
    aw_shared_plan *plans;
    aw_layer_step of[AW_MOST_LAYERS];
} aw_layer_steps;

/* Describes the tensors of a schedule, whose layers then have no plans. Earlier plans are kept for
 * them to find. */
void aw_layer_steps_begin(aw_layer_steps *steps, const aw_schedule *schedule,
                          const aw_setup *setup);

/* Plans the layer after those that have been. A norm may also plan the convolution after it. */
aw_status aw_layer_steps_plan(aw_layer_steps *steps, const aw_schedule *schedule,
                              const aw_setup *setup, int layer);
void aw_layer_steps_free(aw_layer_steps *steps);

#endif
