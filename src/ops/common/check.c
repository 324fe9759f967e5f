#include "ops/common/check.h"

#include <float.h>
#include <string.h>

static const char *name_of(const aw_spec *spec, int operand) {
    return spec->base.op->operand_names[operand];
}

aw_status aw_check_present(const aw_spec *spec, int operand) {
    if (!aw_spec_has(spec, operand))
        return AW_FAIL(AW_INVALID, "%s needs the tensor %s", spec->base.op->name,
                       name_of(spec, operand));
    return AW_OK;
}

aw_status aw_check_float(const aw_spec *spec, int operand) {
    AW_TRY(aw_check_present(spec, operand));
    aw_dtype dtype = aw_spec_tensor(spec, operand)->dtype;
    if (dtype != AW_F32 && dtype != AW_F16 && dtype != AW_BF16)
        return AW_FAIL(AW_INVALID, "%s is %s; %s takes f32, f16 or bf16", name_of(spec, operand),
                       aw_dtype_name(dtype), spec->base.op->name);
    return AW_OK;
}

aw_status aw_check_rank(const aw_spec *spec, int operand, int least, int most) {
    const aw_tensor_desc *tensor = aw_spec_tensor(spec, operand);
    if (tensor->rank < least || tensor->rank > most)
        return AW_FAIL(AW_INVALID, "%s has shape %s; %s takes ranks from %d to %d",
                       name_of(spec, operand), AW_SHAPE(tensor), spec->base.op->name, least, most);
    return AW_OK;
}

aw_status aw_check_shape(const aw_spec *spec, int operand, int rank, const int64_t *shape) {
    AW_TRY(aw_check_present(spec, operand));
    const aw_tensor_desc *tensor = aw_spec_tensor(spec, operand);
    if (tensor->rank != rank || memcmp(tensor->shape, shape, (size_t)rank * sizeof *shape) != 0)
        return AW_FAIL(AW_INVALID, "%s has shape %s; this %s needs %s", name_of(spec, operand),
                       AW_SHAPE(tensor), spec->base.op->name, aw_shape(rank, shape).text);
    return AW_OK;
}

aw_status aw_check_type(const aw_spec *spec, int operand, int model, bool or_f32) {
    aw_dtype dtype = aw_spec_tensor(spec, operand)->dtype;
    aw_dtype wanted = aw_spec_tensor(spec, model)->dtype;
    or_f32 = or_f32 && aw_dtype_size(wanted) == 2;
    if (dtype != wanted && !(or_f32 && dtype == AW_F32))
        return AW_FAIL(AW_INVALID, "%s is %s; it must be %s like %s%s", name_of(spec, operand),
                       aw_dtype_name(dtype), aw_dtype_name(wanted), name_of(spec, model),
                       or_f32 ? ", or f32" : "");
    return AW_OK;
}

aw_status aw_mark_output(aw_spec *spec, int operand) {
    aw_operand *output = &spec->base.operands[operand];
    output->read = false;
    output->written = true;
    return aw_tensor_check_writable(&output->tensor, name_of(spec, operand));
}

void aw_allow_in_place(aw_spec *spec, int input, int output) {
    const aw_tensor_desc *in = aw_spec_tensor(spec, input), *out = aw_spec_tensor(spec, output);
    spec->base.operands[input].may_be_output = aw_spec_has(spec, input) &&
                                               in->dtype == out->dtype &&
                                               !memcmp(in->shape, out->shape, sizeof in->shape);
}

aw_status aw_settle_positive(double *value, double usual, const char *name) {
    if (*value == 0)
        *value = usual;
    if (*value < FLT_MIN || *value > FLT_MAX)
        return AW_FAIL(AW_INVALID, "%s is %g; it must be positive and within f32's range", name,
                       *value);
    return AW_OK;
}

aw_status aw_settle_scaled(bool *scaled, double *alpha, double *beta, double usual_beta) {
    if (*scaled)
        return AW_OK;
    if ((*alpha != 0 && *alpha != 1) || (*beta != 0 && *beta != usual_beta))
        return AW_FAIL(AW_INVALID, "alpha is %g and beta is %g, but they count only with `scaled`",
                       *alpha, *beta);
    *scaled = true;
    *alpha = 1;
    *beta = usual_beta;
    return AW_OK;
}
