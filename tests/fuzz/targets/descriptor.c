/* Each operator's descriptor and tensors. The input edits those of a valid problem, since few
 * random ones would get past the first check. */
#include "fuzz.h"
#include "ops/operators.h"
#include "support/random_op.h"

#include <math.h>

typedef struct source {
    const unsigned char *next, *end;
} source;

static int take(source *in) {
    return in->next < in->end ? *in->next++ : 0;
}

/* Small, or beside a power of two, or the negative of such a number. */
static int64_t take_number(source *in) {
    int kind = take(in), byte = take(in);
    uint64_t number =
        kind & 1 ? ((uint64_t)1 << byte % 64) + (uint64_t)(byte / 64 - 2) : (uint64_t)byte;
    return (int64_t)((kind & 14) == 14 ? 0 - number : number);
}

static double take_real(source *in) {
    static const double unusual[] = {NAN, INFINITY, -0.0, 1e-320, 1e300, 0.1};
    int kind = take(in);
    return kind < AW_COUNT(unusual) ? unusual[kind] : (double)take_number(in);
}

typedef struct tensor_set {
    aw_tensor_desc tensor[AW_MAX_OPERANDS];
    const aw_tensor_desc *present[AW_MAX_OPERANDS];
} tensor_set;

/* Gives every extent of one value another, so that the tensors still agree, and makes them dense.
 */
static void resize(tensor_set *set, int64_t from, int64_t to, aw_layout layout) {
    for (aw_tensor_desc *t = set->tensor; t < set->tensor + AW_MAX_OPERANDS; t++) {
        aw_tensor_desc old = *t;
        for (int axis = 0; axis < AW_MAX_RANK; axis++)
            old.shape[axis] = old.shape[axis] == from ? to : old.shape[axis];
        if (aw_tensor_init(t, sizeof *t, old.dtype, old.rank, old.shape, layout) != AW_OK)
            *t = old;
    }
}

static void edit_tensors(source *in, tensor_set *set) {
    int what = take(in), operand = take(in) % AW_MAX_OPERANDS, axis = take(in) % AW_MAX_RANK;
    aw_tensor_desc *t = &set->tensor[operand];
    int64_t number = take_number(in);
    switch (what % 8) {
    case 0:
        t->shape[axis] = number;
        break;
    case 1:
        t->strides[axis] = number;
        break;
    case 2:
        t->rank = (int32_t)number;
        break;
    case 3:
        t->dtype = (aw_dtype)number;
        break;
    case 4:
        t->alignment = (size_t)number;
        break;
    case 5:
        set->present[operand] = set->present[operand] ? NULL : t;
        break;
    default:
        resize(set, t->shape[axis], number, (aw_layout)(what & 1));
    }
}

static void edit_conv(source *in, aw_conv_desc *conv) {
    int what = take(in) % 16, axis = take(in) % 3;
    int64_t *counts[] = {conv->stride + axis,   conv->dilation + axis,       conv->pad_low + axis,
                         conv->pad_high + axis, conv->output_padding + axis, &conv->groups};
    bool *switches[] = {&conv->transposed, &conv->flip_filter, &conv->allow_tf32, &conv->scaled};
    double *reals[] = {&conv->alpha, &conv->beta, &conv->leaky_slope};
    if (what < 6)
        *counts[what] = take_number(in);
    else if (what < 10)
        *switches[what - 6] ^= true;
    else if (what < 13)
        *reals[what - 10] = take_real(in);
    else if (what == 13)
        conv->activation = (aw_activation)take_number(in);
    else
        conv->pad_mode[axis] = (aw_pad_mode)take_number(in);
}

static aw_status draw_conv(source *in, aw_problem **problem) {
    static const int64_t shapes[][5] = {{2, 16, 9, 10, 11}, {32, 16, 3, 3, 3}, {1}, {32}};
    tensor_set set = {.present = {set.tensor, set.tensor + 1, set.tensor + 2}};
    int kind = take(in), pass = take(in) % 5;
    for (int i = 0; i < AW_COUNT(shapes); i++)
        aw_tensor_init(&set.tensor[i], sizeof *set.tensor, (aw_dtype)(kind % 5),
                       i == AW_CONV_BIAS ? 1 : 3 + kind / 5 % 3, shapes[i], (aw_layout)(kind >> 7));
    aw_conv_desc conv = {.size = sizeof conv};
    for (int edits = take(in) % 16; edits > 0; edits--)
        if (take(in) & 1)
            edit_conv(in, &conv);
        else
            edit_tensors(in, &set);
    aw_conv_output(&conv, set.tensor, set.tensor + 1, &set.tensor[AW_CONV_Y]);
    set.tensor[AW_CONV_RESIDUAL] = set.tensor[AW_CONV_Y];
    while (in->next < in->end)
        edit_tensors(in, &set);
    return aw_conv_problem((aw_conv_pass)pass, &conv, set.present, AW_CONV_OPERANDS, problem);
}

static void edit_field(source *in, const aw_op *op, aw_op_desc *desc) {
    int count = 0;
    while (op->fields[count].name)
        count++;
    if (!count)
        return;
    const aw_field *field = &op->fields[take(in) % count];
    if (field->kind == AW_FIELD_COUNT)
        *(int64_t *)((char *)desc + field->offset) = take_number(in);
    else
        aw_field_set(field, desc, field->kind == AW_FIELD_REAL ? take_real(in) : take(in));
}

static aw_status draw_other(source *in, const aw_op *op, aw_problem **problem) {
    aw_problem *valid = random_op(&op->base, (uint64_t)take(in), ANY_DTYPE, 1e6);
    if (valid->op != &op->base) {
        *problem = valid;
        return AW_OK;
    }
    aw_spec spec = *aw_spec_of(valid);
    aw_problem_destroy(valid);
    tensor_set set = {0};
    for (int i = 0; i < op->base.operand_count; i++) {
        set.tensor[i] = *aw_spec_tensor(&spec, i);
        set.tensor[i].size = sizeof *set.tensor;
        set.present[i] = aw_spec_has(&spec, i) ? &set.tensor[i] : NULL;
    }
    spec.desc.size = op->desc_bytes;
    while (in->next < in->end)
        if (take(in) % 3)
            edit_tensors(in, &set);
        else
            edit_field(in, op, &spec.desc);
    return aw_op_problem(op, (int)spec.pass, &spec.desc, set.present, op->base.operand_count,
                         problem);
}

void fuzz(const char *bytes, size_t count, const char *path) {
    (void)path;
    source in = {(const unsigned char *)bytes, (const unsigned char *)bytes + count};
    int operators = 1;
    while (aw_operators[operators])
        operators++;
    int which = take(&in) % (2 * operators);
    aw_problem *problem = NULL;
    aw_status status = which && which < operators
                           ? draw_other(&in, (const aw_op *)aw_operators[which], &problem)
                           : draw_conv(&in, &problem);
    if (status == AW_OK)
        fuzz_problem(problem);
    aw_problem_destroy(problem);
}
