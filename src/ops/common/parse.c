#include "ops/common/parse.h"

#include "ops/operators.h"

#include <string.h>

typedef struct arguments {
    const aw_op *op;
    int64_t pass;
    aw_op_desc desc;
    aw_tensor_desc tensors[AW_MAX_OPERANDS];
    const aw_tensor_desc *present[AW_MAX_OPERANDS];
} arguments;

const aw_op *aw_op_named(aw_word command) {
    for (const aw_operator *const *op = aw_operators + 1; *op; op++)
        if (aw_word_is(command, (*op)->name))
            return (const aw_op *)*op;
    return NULL;
}

/* Takes off `rest` what comes before the separator, and the separator. */
static aw_word take_part(aw_word *rest, char separator) {
    const char *end = memchr(rest->start, separator, (size_t)rest->length);
    aw_word part = {rest->start, end ? (int)(end - rest->start) : rest->length};
    int taken = part.length + (end != NULL);
    *rest = (aw_word){rest->start + taken, rest->length - taken};
    return part;
}

static aw_status read_list(aw_word list, char separator, int64_t *values, int32_t *count) {
    for (*count = 0; list.length; ++*count) {
        if (*count == AW_MAX_RANK)
            return AW_FAIL(AW_INVALID, "it has more than %d axes", AW_MAX_RANK);
        AW_TRY(aw_word_number(take_part(&list, separator), INT64_MIN, INT64_MAX, &values[*count]));
    }
    return AW_OK;
}

static aw_status read_placement(aw_word part, aw_tensor_desc *tensor) {
    aw_word key = take_part(&part, '=');
    if (aw_word_is(key, "last") && !part.length) {
        size_t alignment = tensor->alignment;
        AW_TRY(aw_tensor_init(tensor, sizeof *tensor, tensor->dtype, tensor->rank, tensor->shape,
                              AW_CHANNELS_LAST));
        tensor->alignment = alignment;
    } else if (aw_word_is(key, "strides")) {
        int32_t count = 0;
        AW_TRY(read_list(part, ',', tensor->strides, &count));
        if (count != tensor->rank)
            return AW_FAIL(AW_INVALID, "it has %d strides for %d axes", count, tensor->rank);
    } else if (aw_word_is(key, "align")) {
        int64_t alignment = 0;
        AW_TRY(aw_word_number(part, 1, INT32_MAX, &alignment));
        tensor->alignment = (size_t)alignment;
    } else {
        return AW_FAIL(AW_INVALID, "after the shape it takes last, strides=A,B,... or align=N");
    }
    return AW_OK;
}

/* "f16:1x128x64x64:last" */
static aw_status read_tensor(aw_word word, aw_tensor_desc *tensor) {
    int64_t dtype = 0, shape[AW_MAX_RANK];
    int32_t rank = 0;
    if (aw_word_choose(take_part(&word, ':'), aw_line_dtypes, &dtype) != AW_OK)
        return AW_FAIL(AW_INVALID, "it takes a type and a shape, such as f16:1x128x64x64");
    AW_TRY(read_list(take_part(&word, ':'), 'x', shape, &rank));
    AW_TRY(aw_tensor_init(tensor, sizeof *tensor, (aw_dtype)dtype, rank, shape, AW_CHANNELS_FIRST));
    while (word.length)
        AW_TRY(read_placement(take_part(&word, ':'), tensor));
    return AW_OK;
}

static aw_status read_field(aw_word word, const aw_field *field, aw_op_desc *desc) {
    double real = 0;
    int64_t whole = 0;
    if (field->kind == AW_FIELD_REAL)
        AW_TRY(aw_word_real(word, &real));
    else if (field->kind == AW_FIELD_NAMED)
        AW_TRY(aw_word_choose(word, field->names, &whole));
    else
        AW_TRY(aw_word_number(word, 0, field->kind == AW_FIELD_SWITCH ? 1 : INT32_MAX, &whole));
    aw_field_set(field, desc, real + (double)whole);
    return AW_OK;
}

/* The flags about running a problem, which are spelled as convolution's are. */
static aw_status read_run_flag(aw_word flag, aw_word value, aw_line *line) {
    int letter = flag.length == 2 && *flag.start == '-' ? flag.start[1] : 0;
    int64_t number = 0;
    if (letter == 'S' || aw_word_is(flag, "--config"))
        return aw_word_copy(value, letter ? line->solver : line->config, AW_CONFIG_TEXT);
    if (!letter || !strchr("iVs", letter))
        return aw_word_is(flag, "--device") ? AW_OK : AW_NOT_FOUND;
    AW_TRY(aw_word_number(value, 0, letter == 'i' ? INT32_MAX : 1, &number));
    if (letter == 'i')
        line->iterations = (int32_t)number;
    else
        *(letter == 'V' ? &line->verify : &line->search) = number;
    return AW_OK;
}

/* AW_NOT_FOUND where there is no such flag. */
static aw_status read_flag(aw_word flag, aw_word value, arguments *given, aw_line *line) {
    const aw_op *op = given->op;
    if (flag.length <= 2 || strncmp(flag.start, "--", 2) != 0)
        return read_run_flag(flag, value, line);
    aw_word name = {flag.start + 2, flag.length - 2};
    if (aw_word_is(name, "pass"))
        return aw_word_choose(value, op->passes, &given->pass);
    for (int i = 0; i < op->base.operand_count; i++)
        if (aw_word_is(name, op->base.operand_names[i])) {
            given->present[i] = &given->tensors[i];
            return read_tensor(value, &given->tensors[i]);
        }
    for (const aw_field *field = op->fields; field->name; field++)
        if (aw_word_is(name, field->name))
            return read_field(value, field, &given->desc);
    return read_run_flag(flag, value, line);
}

aw_status aw_op_parse(aw_word command, aw_line *line) {
    const aw_op *op = aw_op_named(command);
    arguments given = {.op = op};
    memset(&given.desc, 0, sizeof given.desc);
    given.desc.size = op->desc_bytes;
    for (const aw_field *field = op->fields; field->name; field++)
        aw_field_set(field, &given.desc, field->usual);
    line->verify = true;
    for (aw_word flag = aw_word_next(command); flag.length;) {
        aw_word value = aw_word_next(flag);
        if (!value.length)
            return AW_FAIL(AW_INVALID, "%.*s needs a value", flag.length, flag.start);
        aw_status status = read_flag(flag, value, &given, line);
        if (status == AW_NOT_FOUND)
            return AW_FAIL(AW_INVALID, "\"%.*s\" is not a flag of %s", flag.length, flag.start,
                           op->base.name);
        if (status != AW_OK)
            return AW_FAIL(AW_INVALID, "%.*s is \"%.*s\"; %s", flag.length, flag.start,
                           value.length, value.start, aw_last_error());
        flag = aw_word_next(value);
    }
    if (*line->config && !*line->solver)
        return AW_FAIL(AW_INVALID, "--config needs -S and the name of a solver");
    return aw_op_problem(op, (int)given.pass, &given.desc, given.present, AW_MAX_OPERANDS,
                         &line->problems[line->problem_count++]);
}
