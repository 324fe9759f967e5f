/* One request for a plan, with the options and the settings folded together. */
#ifndef AW_PLAN_REQUEST_H
#define AW_PLAN_REQUEST_H

#include "base/settings.h"
#include "plan/choice.h"

#include <anywave/line.h>

/* What the databases file a problem under. */
typedef struct aw_row_key {
    char device[256];
    char line[AW_LINE_TEXT];
    char layer[AW_LINE_TEXT]; /* the same at every batch and image size */
    double size;              /* which tells one layer's problems apart */
} aw_row_key;

typedef struct aw_plan_request {
    aw_device *device; /* NULL when compiling for a named target */
    aw_device_info info;
    const aw_problem *problem;
    aw_settings settings;
    aw_plan_options options; /* with find_mode, search and workspace_limit settled */
    aw_row_key key;
} aw_plan_request;

/* `options` is the caller's, and may be NULL. */
aw_status aw_request_init(aw_plan_request *request, aw_device *device, const aw_device_info *info,
                          const aw_problem *problem, const aw_plan_options *options);

/* The choices that the options leave, by the cost model, whatever their workspace. */
aw_status aw_request_choices(const aw_plan_request *request, aw_choices *choices);

/* Builds a choice. AW_UNSUPPORTED if its workspace is over the limit; then `program` is empty. */
aw_status aw_request_build(const aw_plan_request *request, const aw_choice *choice,
                           aw_program *program);

bool aw_request_admits(const aw_plan_request *request, const aw_choice *choice);

#endif
