/* A trial's buffers, and its runs. */
#include "plan/trial.h"

#include "base/memory.h"
#include "plan/plan.h"

#include <string.h>

static aw_status prepare(aw_trial *trial, const aw_problem *problem) {
    trial->problem = aw_host_copy(problem, problem->op->problem_bytes);
    if (!trial->problem)
        return AW_OUT_OF_MEMORY;
    AW_TRY(aw_trial_probe_open(&trial->probe, trial->device));
    for (int i = 0; i < problem->op->operand_count; i++) {
        const aw_operand *operand = &problem->operands[i];
        aw_trial_buffer *buffer = &trial->operands[i];
        if (!operand->read && !operand->written)
            continue;
        buffer->tensor = operand->tensor;
        buffer->data = aw_random_operand(problem, trial->options.seed, i);
        AW_TRY(aw_trial_buffer_allocate(buffer, trial->device,
                                        trial->options.tight_inputs && !operand->written));
        if (!operand->written)
            AW_TRY(aw_trial_fill(&trial->probe, buffer));
    }
    return AW_OK;
}

aw_status aw_trial_create(aw_device *device, const aw_problem *problem,
                          const aw_trial_options *options, aw_trial **trial) {
    AW_REQUIRE(trial);
    *trial = NULL;
    AW_REQUIRE(device);
    AW_REQUIRE(problem);
    aw_trial empty = {.lock = AW_MUTEX_INIT, .device = device};
    if (options)
        AW_TRY(aw_desc_read(&empty.options, sizeof empty.options, options, "options"));
    aw_trial *fresh = aw_host_copy(&empty, sizeof empty);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    aw_status status = prepare(fresh, problem);
    if (status == AW_OK)
        *trial = fresh;
    else
        aw_trial_destroy(fresh);
    return status;
}

aw_status aw_trial_destroy(aw_trial *trial) {
    if (!trial)
        return AW_OK;
    for (int i = 0; i < AW_MAX_OPERANDS; i++) {
        aw_free(trial->device, trial->operands[i].memory);
        aw_host_free(trial->samples[i].sample);
    }
    aw_free(trial->device, trial->flush);
    aw_trial_probe_close(&trial->probe);
    aw_host_free(trial->problem);
    aw_host_free(trial);
    return AW_OK;
}

aw_status aw_trial_begin(aw_trial *trial, const aw_plan *plan, aw_weights weights) {
    aw_lock(&trial->lock);
    const aw_problem *problem = trial->problem;
    if (weights != AW_RAW_WEIGHTS && weights != AW_PACKED_WEIGHTS)
        return AW_FAIL(AW_INVALID, "weights is %d, which is no aw_weights", weights);
    if (plan->device != trial->device || plan->problem->op != problem->op ||
        memcmp(plan->problem, problem, problem->op->problem_bytes) != 0)
        return AW_FAIL(AW_INVALID, "the plan and the trial differ in their problem or device");
    trial->plan = plan;
    for (int i = 0; i < problem->op->operand_count; i++)
        if (weights == AW_PACKED_WEIGHTS && problem->operands[i].weights)
            AW_TRY(aw_packed_create(plan, trial->probe.stream, trial->operands[i].origin,
                                    &trial->packed));
    size_t bytes = plan->program.workspace_bytes + (trial->packed ? 0 : plan->program.packed_bytes);
    trial->workspace.tensor =
        (aw_tensor_desc){.rank = 1, .shape = {(int64_t)bytes}, .strides = {1}};
    trial->workspace.data.bytes = 1;
    return bytes ? aw_trial_buffer_allocate(&trial->workspace, trial->device, false) : AW_OK;
}

aw_status aw_trial_end(aw_trial *trial, aw_status status) {
    char message[AW_MESSAGE_BYTES] = "";
    if (status != AW_OK)
        aw_append(message, sizeof message, "%s", aw_last_error());
    aw_packed_destroy(trial->packed);
    aw_free(trial->device, trial->workspace.memory);
    trial->plan = NULL;
    trial->packed = NULL;
    trial->workspace = (aw_trial_buffer){0};
    aw_unlock(&trial->lock);
    /* After a fault on the device those calls fail too, with less to say. */
    return status == AW_OK ? AW_OK : AW_FAIL(status, "%s", message);
}

aw_status aw_trial_run(aw_trial *trial, int in_place) {
    const void *addresses[AW_MAX_OPERANDS];
    for (int i = 0; i < AW_MAX_OPERANDS; i++)
        addresses[i] =
            trial->operands[i == in_place ? aw_problem_output(trial->problem) : i].origin;
    aw_stream *stream = trial->probe.stream;
    void *workspace = trial->workspace.origin;
    size_t bytes = (size_t)trial->workspace.tensor.shape[0];
    if (trial->packed)
        return aw_packed_run(trial->packed, stream, addresses, AW_MAX_OPERANDS, workspace, bytes);
    return aw_plan_run(trial->plan, stream, addresses, AW_MAX_OPERANDS, workspace, bytes);
}

aw_status aw_trial_reset_output(aw_trial *trial) {
    for (int i = 0; i < trial->problem->op->operand_count; i++) {
        const aw_operand *operand = &trial->problem->operands[i];
        if (operand->written && operand->read)
            AW_TRY(aw_trial_fill(&trial->probe, &trial->operands[i]));
        else if (operand->written)
            AW_TRY(aw_trial_poison(&trial->probe, &trial->operands[i]));
    }
    return AW_OK;
}
