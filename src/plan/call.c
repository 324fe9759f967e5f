#include "plan/call.h"

#include "plan/plan_cache.h"

#include <anywave/pool.h>

static aw_status run_with_workspace(const aw_plan *plan, aw_stream *stream,
                                    const void *const *operands, int32_t operand_count) {
    size_t bytes = plan->program.workspace_bytes + plan->program.packed_bytes;
    if (!bytes)
        return aw_plan_run(plan, stream, operands, operand_count, NULL, 0);
    aw_pool *pool = NULL;
    void *workspace = NULL;
    AW_TRY(aw_device_pool(stream->device, &pool));
    AW_TRY(aw_pool_alloc(pool, stream, bytes, &workspace));
    aw_status status = aw_plan_run(plan, stream, operands, operand_count, workspace, bytes);
    AW_TRY(aw_pool_free(pool, stream, workspace));
    return status;
}

aw_status aw_call(aw_stream *stream, const aw_problem *problem, const void *const *operands,
                  int32_t operand_count) {
    aw_plan *plan = NULL;
    AW_TRY(aw_plan_cached(stream, problem, &plan));
    aw_status status = run_with_workspace(plan, stream, operands, operand_count);
    aw_plan_destroy(plan);
    return status;
}
