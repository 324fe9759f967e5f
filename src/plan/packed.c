/* Packed weights: the output of a program's packing steps, or a plain copy where it has none. */
#include "base/memory.h"
#include "base/tensor.h"
#include "plan/plan.h"
#include "runtime/graph/capture.h"

struct aw_packed {
    _Atomic int references; /* the caller's, and one for each graph that reads it */
    aw_plan *plan;
    int operand;
    void *memory;
    const void *plain; /* element 0 of a plain copy, within `memory` */
};

static aw_status copy_plain(aw_packed *packed, aw_stream *stream, const char *weights) {
    const aw_tensor_desc *tensor = &packed->plan->problem->operands[packed->operand].tensor;
    int64_t begin = 0, end = 0, element = (int64_t)aw_dtype_size(tensor->dtype);
    aw_tensor_span(tensor, &begin, &end);
    size_t bytes = (size_t)((end - begin) * element);
    size_t lead = (size_t)(begin * element) % AW_VECTOR_BYTES; /* keeps element 0 aligned */
    AW_TRY(aw_malloc(stream->device, lead + bytes, &packed->memory));
    packed->plain = (char *)packed->memory + lead - begin * element;
    return aw_copy(stream, (char *)packed->memory + lead, weights + begin * element, bytes);
}

static aw_status pack(aw_packed *packed, aw_stream *stream, const void *weights) {
    const aw_plan *plan = packed->plan;
    if (!plan->program.packed_bytes)
        return copy_plain(packed, stream, weights);
    AW_TRY(
        aw_problem_check_alignment(plan->problem, &plan->device->info, packed->operand, weights));
    AW_TRY(aw_malloc(plan->device, plan->program.packed_bytes, &packed->memory));
    const void *slots[AW_SLOTS] = {[AW_SLOT_PACKED] = packed->memory};
    slots[AW_SLOT_OPERAND + packed->operand] = weights;
    return aw_program_run(&plan->program, AW_PACKING_STEPS, stream, slots);
}

aw_status aw_packed_create(const aw_plan *plan, aw_stream *stream, const void *weights,
                           aw_packed **packed) {
    AW_REQUIRE(packed);
    *packed = NULL;
    AW_REQUIRE(plan);
    AW_REQUIRE(stream);
    AW_REQUIRE(weights);
    if (stream->device != plan->device)
        return AW_FAIL(AW_INVALID, "the plan is for %s but the stream is on %s",
                       plan->device->info.id, stream->device->info.id);
    if (stream->capture)
        return AW_FAIL(AW_INVALID,
                       "weights cannot be packed inside a capture; pack them before it");
    int operand = 0;
    while (operand < AW_MAX_OPERANDS && !plan->problem->operands[operand].weights)
        operand++;
    if (operand == AW_MAX_OPERANDS)
        return AW_FAIL(AW_INVALID, "this plan reads no weights, so there is nothing to pack");
    aw_packed *fresh = aw_host_new(sizeof *fresh);
    if (!fresh)
        return AW_OUT_OF_MEMORY;
    *fresh = (aw_packed){.references = 1, .plan = aw_plan_retain(plan), .operand = operand};
    aw_status status = pack(fresh, stream, weights);
    if (status == AW_OK)
        *packed = fresh;
    else
        aw_packed_destroy(fresh);
    return status;
}

aw_status aw_packed_destroy(aw_packed *packed) {
    if (!packed || --packed->references)
        return AW_OK;
    aw_status status = aw_free(packed->plan->device, packed->memory);
    aw_plan_destroy(packed->plan);
    aw_host_free(packed);
    return status;
}

static void retain(void *packed) {
    ((aw_packed *)packed)->references++;
}

static void release(void *packed) {
    aw_packed_destroy(packed);
}

aw_status aw_packed_run(const aw_packed *packed, aw_stream *stream, const void *const *operands,
                        int32_t operand_count, void *workspace, size_t workspace_bytes) {
    AW_REQUIRE(packed);
    AW_REQUIRE(operands);
    if (stream && stream->capture)
        AW_TRY(aw_capture_keep(stream, (aw_packed *)packed, retain, release));
    const void *addresses[AW_MAX_OPERANDS] = {0};
    for (int i = 0; i < operand_count && i < AW_MAX_OPERANDS; i++)
        addresses[i] = operands[i];
    addresses[packed->operand] = packed->plain;
    return aw_plan_queue(packed->plan, stream, addresses, AW_MAX_OPERANDS, workspace,
                         workspace_bytes, packed->plain ? NULL : packed->memory);
}
