#include "plan/call.h"

#include "plan/plan.h"

aw_status aw_call(aw_stream *stream, const aw_problem *problem, const void *const *operands,
                  int32_t operand_count) {
    aw_plan *plan = NULL;
    AW_TRY(aw_plan_create(stream->device, problem, NULL, &plan));
    size_t bytes = plan->program.workspace_bytes + plan->program.packed_bytes;
    void *workspace = NULL;
    aw_status status = aw_malloc(stream->device, bytes, &workspace);
    if (status == AW_OK)
        status = aw_plan_run(plan, stream, operands, operand_count, workspace, bytes);
    aw_free(stream->device, workspace);
    aw_plan_destroy(plan);
    return status;
}
