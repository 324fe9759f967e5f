/* Spells an aw_spec, as parse.c reads it. Databases store these lines as keys, so the spelling of a
 * problem must never change. */
#include "base/os_number.h"
#include "base/text.h"
#include "ops/common/spec.h"

#include <inttypes.h>

#define PUT(...) aw_append(line, AW_LINE_TEXT, __VA_ARGS__)

static void put_list(char *line, const char *separator, int count, const int64_t *values) {
    for (int i = 0; i < count; i++)
        PUT("%s%" PRId64, i ? separator : "", values[i]);
}

static void put_tensor(char *line, const char *name, const aw_tensor_desc *tensor) {
    PUT(" --%s %s:", name, aw_dtype_name(tensor->dtype));
    put_list(line, "x", tensor->rank, tensor->shape);
    if (!aw_tensor_has_layout(tensor, AW_CHANNELS_FIRST)) {
        bool last = aw_tensor_has_layout(tensor, AW_CHANNELS_LAST);
        PUT(last ? ":last" : ":strides=");
        put_list(line, ",", last ? 0 : tensor->rank, tensor->strides);
    }
    if (tensor->alignment != AW_VECTOR_BYTES)
        PUT(":align=%zu", tensor->alignment);
}

static void put_field(char *line, const aw_field *field, double value) {
    if (field->kind == AW_FIELD_NAMED)
        PUT(" --%s %s", field->name, field->names[(int)value]);
    else if (field->kind == AW_FIELD_REAL)
        PUT(" --%s %s", field->name, aw_os_spell_real(value).text);
    else
        PUT(" --%s %" PRId64, field->name, (int64_t)value);
}

void aw_spec_describe(const aw_problem *problem, aw_problem_info *info) {
    const aw_op *op = (const aw_op *)problem->op;
    const aw_spec *spec = aw_spec_of(problem);
    char *line = info->line;
    info->pass = op->passes[spec->pass];
    info->operations = op->operations(spec);
    line[0] = '\0';
    PUT("%s", op->base.name);
    if (spec->pass)
        PUT(" --pass %s", info->pass);
    for (int i = 0; i < op->base.operand_count; i++)
        if (aw_spec_has(spec, i))
            put_tensor(line, op->base.operand_names[i], aw_spec_tensor(spec, i));
    for (const aw_field *field = op->fields; field->name; field++)
        if (aw_field_value(field, &spec->desc) != field->usual)
            put_field(line, field, aw_field_value(field, &spec->desc));
}

/* A layer is each tensor's type, and the place and the size of its adjacent axis. That size is left
 * out where the axis may be one of an image's. */
double aw_spec_layer(const aw_problem *problem, char key[AW_LINE_TEXT]) {
    const aw_spec *spec = aw_spec_of(problem);
    double size = 0;
    key[0] = '\0';
    aw_append(key, AW_LINE_TEXT, "%s %d", problem->op->name, (int)spec->pass);
    for (int i = 0; i < problem->op->operand_count; i++) {
        const aw_tensor_desc *tensor = aw_spec_tensor(spec, i);
        if (!aw_spec_has(spec, i))
            continue;
        int adjacent = tensor->rank - 1;
        while (adjacent >= 0 && tensor->strides[adjacent] != 1)
            adjacent--;
        aw_append(key, AW_LINE_TEXT, " %s:%s:%d/%d:%" PRId64, problem->op->operand_names[i],
                  aw_dtype_name(tensor->dtype), adjacent, tensor->rank,
                  adjacent == 1 && tensor->rank > 2 ? tensor->shape[1] : 0);
        size += (double)aw_tensor_elements(tensor);
    }
    return size;
}
