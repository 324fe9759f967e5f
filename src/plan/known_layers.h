/* The layers that have had a plan on a GPU, and so have their kernels compiled. */
#ifndef AW_PLAN_KNOWN_LAYERS_H
#define AW_PLAN_KNOWN_LAYERS_H

#include "plan/request.h"

/* For this process and for later ones. */
void aw_layer_remember(const aw_plan_request *request);

/* In this process and on this device. */
bool aw_layer_has_run_here(const aw_plan_request *request);

/* In any process, on any device of this target. */
bool aw_layer_is_known(const aw_plan_request *request);

#endif
