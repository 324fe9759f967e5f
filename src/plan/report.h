/* The log's lines about plans. Each is a command that reproduces the problem, and a comment. */
#ifndef AW_PLAN_REPORT_H
#define AW_PLAN_REPORT_H

#include "plan/request.h"

/* Once for each distinct problem and choice. */
void aw_report_plan(const aw_plan *plan);

/* With the thread's error message. */
void aw_report_failure(const aw_plan_request *request);

/* Runs the plan's steps. At the trace level it waits for them, and logs their time. */
aw_status aw_report_run(const aw_plan *plan, aw_steps which, aw_stream *stream,
                        const void *const slots[AW_SLOTS]);

#endif
