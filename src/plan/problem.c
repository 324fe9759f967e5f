#include "plan/problem.h"

#include "base/memory.h"
#include "base/tensor.h"

#include <string.h>

aw_status aw_problem_destroy(aw_problem *problem) {
    aw_host_free(problem);
    return AW_OK;
}

aw_status aw_problem_describe(const aw_problem *problem, aw_problem_info *info) {
    AW_REQUIRE(problem);
    aw_problem_info ours = {.size = sizeof ours};
    problem->op->describe(problem, &ours);
    for (int i = 0; i < problem->op->operand_count; i++) {
        const aw_operand *operand = &problem->operands[i];
        ours.bytes += (operand->read + operand->written) *
                      (double)aw_tensor_elements(&operand->tensor) *
                      (double)aw_dtype_size(operand->tensor.dtype);
    }
    return aw_desc_write(info, &ours, sizeof ours, "info");
}

aw_status aw_operand_read(aw_operand *operand, const aw_tensor_desc *given, const char *name) {
    aw_tensor_desc *tensor = &operand->tensor;
    AW_TRY(aw_tensor_read(tensor, given, name));
    for (int i = 0; i < AW_MAX_RANK; i++) {
        tensor->shape[i] = i < tensor->rank ? tensor->shape[i] : 0;
        tensor->strides[i] = tensor->shape[i] > 1 ? tensor->strides[i] : 0;
    }
    operand->read = true;
    return AW_OK;
}

aw_status aw_tensors_at(const aw_operator *op, const aw_tensor_desc *const *tensors,
                        const void *const *addresses, int32_t count, aw_placed_tensors *placed) {
    for (int i = 0; i < AW_MAX_OPERANDS; i++) {
        placed->present[i] = NULL;
        if (i >= count || i >= op->operand_count || !tensors[i])
            continue;
        aw_tensor_desc *copy = &placed->copies[i];
        AW_TRY(aw_desc_read(copy, sizeof *copy, tensors[i], op->operand_names[i]));
        copy->alignment = aw_address_alignment(addresses[i]);
        placed->present[i] = copy;
    }
    return AW_OK;
}

int aw_problem_output(const aw_problem *problem) {
    int output = 0;
    while (!problem->operands[output].written)
        output++;
    return output;
}

aw_expected aw_problem_reference(const aw_problem *problem, uint64_t seed, int output,
                                 const int64_t *index) {
    const aw_operator *op = problem->op;
    return op->reference_of ? op->reference_of(problem, seed, output, index)
                            : op->reference(problem, seed, index);
}

double aw_problem_epsilon(const aw_problem *problem, int output) {
    const aw_operator *op = problem->op;
    return op->epsilon_of ? op->epsilon_of(problem, output) : op->epsilon(problem);
}

bool aw_problem_is_empty(const aw_problem *problem) {
    for (int i = 0; i < problem->op->operand_count; i++)
        if (problem->operands[i].written && aw_tensor_elements(&problem->operands[i].tensor))
            return false;
    return true;
}

aw_status aw_problem_check_alignment(const aw_problem *problem, const aw_device_info *device,
                                     int operand, const void *address) {
    const aw_tensor_desc *tensor = &problem->operands[operand].tensor;
    const char *name = problem->op->operand_names[operand];
    size_t element = aw_dtype_size(tensor->dtype), actual = aw_address_alignment(address);
    if (actual < element)
        return AW_FAIL(AW_INVALID, "%s is at %p, but %s elements need a multiple of %zu", name,
                       address, aw_dtype_name(tensor->dtype), element);
    if (device->backend != AW_CPU && actual < tensor->alignment)
        return AW_FAIL(AW_INVALID,
                       "%s is at %p, but the plan expects a multiple of %zu; plan with "
                       "alignment = %zu in its descriptor",
                       name, address, tensor->alignment, actual);
    return AW_OK;
}

/* Views may interleave without sharing an element, so only equal addresses are surely wrong. */
static aw_status check_apart(const aw_problem *problem, const void *const *addresses, int input) {
    const aw_operand *in = &problem->operands[input];
    for (int i = 0; i < problem->op->operand_count; i++) {
        const aw_operand *out = &problem->operands[i];
        if (i == input || !out->written || addresses[i] != addresses[input])
            continue;
        if (!in->may_be_output || i != aw_problem_output(problem) ||
            memcmp(in->tensor.strides, out->tensor.strides, sizeof in->tensor.strides) != 0)
            return AW_FAIL(AW_INVALID, "%s and the output %s are both at %p; they must not overlap",
                           problem->op->operand_names[input], problem->op->operand_names[i],
                           addresses[i]);
    }
    return AW_OK;
}

aw_status aw_problem_check_addresses(const aw_problem *problem, const aw_device_info *device,
                                     const void *const *addresses, bool with_weights) {
    for (int i = 0; i < problem->op->operand_count; i++) {
        const aw_operand *operand = &problem->operands[i];
        const char *name = problem->op->operand_names[i];
        if (!(operand->read || operand->written) || (operand->weights && !with_weights) ||
            !aw_tensor_elements(&operand->tensor))
            continue;
        if (!addresses[i])
            return AW_FAIL(AW_INVALID, "the address of %s is NULL", name);
        AW_TRY(aw_problem_check_alignment(problem, device, i, addresses[i]));
        AW_TRY(check_apart(problem, addresses, i));
    }
    return AW_OK;
}
