/* From a caller's arguments to a problem. */
#include "ops/common/spec.h"

#include "base/memory.h"
#include "plan/call.h"

#include <math.h>
#include <string.h>

const char *const aw_forward_only[] = {"fwd", NULL};

double aw_field_value(const aw_field *field, const aw_op_desc *desc) {
    const void *at = (const char *)desc + field->offset;
    switch (field->kind) {
    case AW_FIELD_REAL:
        return *(const double *)at;
    case AW_FIELD_COUNT:
        return (double)*(const int64_t *)at;
    case AW_FIELD_SWITCH:
        return *(const bool *)at;
    default:
        return *(const int *)at;
    }
}

void aw_field_set(const aw_field *field, aw_op_desc *desc, double value) {
    void *at = (char *)desc + field->offset;
    if (field->kind == AW_FIELD_REAL)
        *(double *)at = value + 0.0; /* adding 0 turns -0 into 0 */
    else if (field->kind == AW_FIELD_COUNT)
        *(int64_t *)at = (int64_t)value;
    else if (field->kind == AW_FIELD_SWITCH)
        *(bool *)at = value != 0;
    else
        *(int *)at = (int)value;
}

static aw_status check_named(const char *name, int value, const char *const *names) {
    int count = 0;
    while (names[count])
        count++;
    if (value < 0 || value >= count)
        return AW_FAIL(AW_INVALID, "%s is %d; it must be from 0 to %d", name, value, count - 1);
    return AW_OK;
}

/* Field by field, so that the caller's padding stays behind. */
static aw_status read_fields(aw_spec *spec, const aw_op *op, const void *theirs) {
    aw_op_desc given;
    AW_TRY(aw_desc_read(&given, op->desc_bytes, theirs, op->base.name));
    spec->desc.size = op->desc_bytes;
    for (const aw_field *field = op->fields; field->name; field++) {
        double value = aw_field_value(field, &given);
        if (!isfinite(value))
            return AW_FAIL(AW_INVALID, "%s is %g; it must be finite", field->name, value);
        if (field->kind == AW_FIELD_COUNT && (value < 0 || value > INT32_MAX))
            return AW_FAIL(AW_INVALID, "%s is %.0f; it must be from 0 to %d", field->name, value,
                           INT32_MAX);
        if (field->kind == AW_FIELD_NAMED)
            AW_TRY(check_named(field->name, (int)value, field->names));
        aw_field_set(field, &spec->desc, value);
    }
    return AW_OK;
}

static aw_status read_spec(aw_spec *spec, const aw_op *op, int pass, const void *desc,
                           const aw_tensor_desc *const *tensors, int32_t tensor_count) {
    if (!tensors)
        return AW_FAIL(AW_INVALID, "tensors is NULL");
    memset(spec, 0, sizeof *spec);
    spec->base.op = &op->base;
    spec->pass = pass;
    AW_TRY(check_named("pass", pass, op->passes));
    AW_TRY(read_fields(spec, op, desc));
    for (int i = 0; i < tensor_count && i < op->base.operand_count; i++)
        if (tensors[i])
            AW_TRY(aw_operand_read(&spec->base.operands[i], tensors[i], op->base.operand_names[i]));
    return op->check(spec);
}

aw_status aw_op_problem(const aw_op *op, int pass, const void *desc,
                        const aw_tensor_desc *const *tensors, int32_t tensor_count,
                        aw_problem **problem) {
    if (!problem)
        return AW_FAIL(AW_INVALID, "aw_%s_problem: problem is NULL", op->base.name);
    *problem = NULL;
    aw_spec spec;
    AW_TRY(read_spec(&spec, op, pass, desc, tensors, tensor_count));
    if (op->lower)
        AW_TRY(op->lower(&spec, problem));
    if (!*problem)
        *problem = aw_host_copy(&spec, sizeof spec);
    return *problem ? AW_OK : AW_OUT_OF_MEMORY;
}

aw_status aw_op_call(const aw_op *op, aw_stream *stream, int pass, const void *desc,
                     const aw_tensor_desc *const *tensors, const void *const *operands,
                     int32_t operand_count) {
    if (!stream || !tensors || !operands)
        return AW_FAIL(AW_INVALID, "aw_%s: %s is NULL", op->base.name,
                       !stream    ? "stream"
                       : !tensors ? "tensors"
                                  : "operands");
    aw_placed_tensors placed;
    AW_TRY(aw_tensors_at(&op->base, tensors, operands, operand_count, &placed));
    aw_problem *problem = NULL;
    AW_TRY(aw_op_problem(op, pass, desc, placed.present, AW_MAX_OPERANDS, &problem));
    aw_status status = aw_call(stream, problem, operands, operand_count);
    aw_problem_destroy(problem);
    return status;
}
