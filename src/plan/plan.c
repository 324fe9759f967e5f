#include "plan/plan.h"

#include "base/memory.h"
#include "base/tensor.h"
#include "plan/report.h"

aw_status aw_plan_assemble(aw_device *device, const aw_problem *problem, const aw_choice *choice,
                           aw_program *program, aw_plan **plan) {
    aw_problem *copy = aw_host_copy(problem, problem->op->problem_bytes);
    *plan =
        copy ? aw_host_copy(&(aw_plan){1, device, copy, *choice, *program}, sizeof **plan) : NULL;
    if (*plan)
        return AW_OK;
    aw_host_free(copy);
    aw_program_free(program);
    return AW_OUT_OF_MEMORY;
}

aw_plan *aw_plan_retain(const aw_plan *plan) {
    aw_plan *shared = (aw_plan *)plan;
    shared->references++;
    return shared;
}

aw_status aw_plan_destroy(aw_plan *plan) {
    if (plan && --plan->references == 0) {
        aw_program_free(&plan->program);
        aw_host_free(plan->problem);
        aw_host_free(plan);
    }
    return AW_OK;
}

aw_status aw_plan_describe(const aw_plan *plan, aw_candidate *choice) {
    AW_REQUIRE(plan);
    aw_candidate ours = aw_choice_describe(&plan->choice, &plan->program);
    return aw_desc_write(choice, &ours, sizeof ours, "choice");
}

aw_status aw_plan_queue(const aw_plan *plan, aw_stream *stream, const void *const *operands,
                        int32_t operand_count, void *workspace, size_t workspace_bytes,
                        const void *packed) {
    AW_REQUIRE(stream);
    AW_REQUIRE(operands);
    if (stream->device != plan->device)
        return AW_FAIL(AW_INVALID, "the plan is for %s but the stream is on %s",
                       plan->device->info.id, stream->device->info.id);
    const aw_program *program = &plan->program;
    size_t needed = program->workspace_bytes + (packed ? 0 : program->packed_bytes);
    if (needed && (!workspace || workspace_bytes < needed))
        return AW_FAIL(AW_INVALID, "the plan needs a workspace of %zu bytes, and got %zu", needed,
                       workspace ? workspace_bytes : 0);
    if (needed && aw_address_alignment(workspace) < AW_VECTOR_BYTES)
        return AW_FAIL(AW_INVALID, "the workspace is at %p; it must be a multiple of %d", workspace,
                       AW_VECTOR_BYTES);

    const void *slots[AW_SLOTS] = {[AW_SLOT_WORKSPACE] = workspace, [AW_SLOT_PACKED] = packed};
    if (!packed && program->packed_bytes)
        slots[AW_SLOT_PACKED] = (char *)workspace + program->workspace_bytes;
    for (int i = 0; i < operand_count && i < plan->problem->op->operand_count; i++)
        slots[AW_SLOT_OPERAND + i] = operands[i];
    AW_TRY(aw_problem_check_addresses(plan->problem, &plan->device->info, slots + AW_SLOT_OPERAND,
                                      !packed));
    return aw_report_run(plan, packed ? AW_OTHER_STEPS : AW_ALL_STEPS, stream, slots);
}

aw_status aw_plan_run(const aw_plan *plan, aw_stream *stream, const void *const *operands,
                      int32_t operand_count, void *workspace, size_t workspace_bytes) {
    AW_REQUIRE(plan);
    return aw_plan_queue(plan, stream, operands, operand_count, workspace, workspace_bytes, NULL);
}
