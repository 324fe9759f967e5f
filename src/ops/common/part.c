#include "ops/common/part.h"

#include "base/memory.h"
#include "plan/choice.h"

static aw_status build_best(aw_part *part, const aw_problem *problem, const aw_device_info *device,
                            const aw_choices *choices) {
    for (const aw_choice *choice = choices->choice; choice < choices->choice + choices->count;
         choice++)
        if (!choice->offer.tuning_only) {
            part->microseconds = choice->offer.microseconds;
            return aw_choice_build(choice, problem, device, &part->program);
        }
    return AW_REFUSE("no solver takes the %s within it", problem->op->name);
}

aw_status aw_part_solve(aw_part *part, aw_problem *problem, const aw_device_info *device) {
    aw_choices choices;
    *part = (aw_part){0};
    aw_status status = aw_choices_gather(problem, device, NULL, &choices);
    if (status == AW_OK)
        status = build_best(part, problem, device, &choices);
    aw_host_free(choices.choice);
    aw_problem_destroy(problem);
    return status;
}

int64_t aw_part_scratch_bytes(const aw_part *part) {
    return (int64_t)(part->program.workspace_bytes + part->program.packed_bytes);
}

static aw_place relocate(aw_place inner, const aw_place *operands, aw_place workspace,
                         aw_place packed) {
    if (inner.slot == AW_SLOT_NONE)
        return inner;
    aw_place outer = inner.slot >= AW_SLOT_OPERAND  ? operands[inner.slot - AW_SLOT_OPERAND]
                     : inner.slot == AW_SLOT_PACKED ? packed
                                                    : workspace;
    outer.offset += inner.offset;
    return outer;
}

aw_status aw_part_add_packed(aw_program *program, const aw_part *part, const aw_place *operands,
                             aw_place workspace, aw_place packed) {
    for (int i = 0; i < part->program.step_count; i++) {
        aw_step step = part->program.steps[i];
        step.packs = step.packs && packed.slot == AW_SLOT_PACKED;
        for (int b = 0; b < step.binding_count; b++)
            step.bindings[b].place = relocate(step.bindings[b].place, operands, workspace, packed);
        AW_TRY(aw_program_add(program, &step));
    }
    return AW_OK;
}

aw_status aw_part_add(aw_program *program, const aw_part *part, const aw_place *operands,
                      aw_place scratch) {
    aw_place packed = {scratch.slot, scratch.offset + (int64_t)part->program.workspace_bytes};
    return aw_part_add_packed(program, part, operands, scratch, packed);
}

aw_tensor_desc aw_matrix_within(const aw_tensor_desc *tensor) {
    int rows = tensor->rank - 2;
    size_t steps = tensor->alignment;
    for (int i = 0; i < rows; i++)
        steps |= (size_t)tensor->strides[i] * aw_dtype_size(tensor->dtype);
    return (aw_tensor_desc){sizeof *tensor,
                            tensor->dtype,
                            2,
                            {tensor->shape[rows], tensor->shape[rows + 1]},
                            {tensor->strides[rows], tensor->strides[rows + 1]},
                            steps & (~steps + 1)};
}
