/* The element-wise operator: its checks, its reference and its public functions. */
#include "ops/elementwise/elementwise.h"

#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/line/words.h"
#include "ops/operators.h"

#include <math.h>

enum { X = AW_ELEMENTWISE_X, Y = AW_ELEMENTWISE_Y };

static const char *const operand_names[AW_ELEMENTWISE_OPERANDS] = {"x", "y", "addend", "factor"};
static const char *const limits[] = {"none", "clamp", "tanh", NULL};

static const aw_field fields[] = {
    AW_FIELD(aw_elementwise_desc, scaled, AW_FIELD_SWITCH, 1),
    AW_FIELD(aw_elementwise_desc, alpha, AW_FIELD_REAL, 1),
    AW_FIELD(aw_elementwise_desc, beta, AW_FIELD_REAL, 1),
    AW_FIELD(aw_elementwise_desc, shift, AW_FIELD_REAL),
    AW_FIELD(aw_elementwise_desc, activation, AW_FIELD_NAMED, 0, aw_line_activations),
    AW_FIELD(aw_elementwise_desc, leaky_slope, AW_FIELD_REAL),
    AW_FIELD(aw_elementwise_desc, limit, AW_FIELD_NAMED, 0, limits),
    AW_FIELD(aw_elementwise_desc, low, AW_FIELD_REAL),
    AW_FIELD(aw_elementwise_desc, high, AW_FIELD_REAL),
    {NULL},
};

static aw_status check_input(aw_spec *spec, int operand) {
    const aw_tensor_desc *input = aw_spec_tensor(spec, operand), *y = aw_spec_tensor(spec, Y);
    AW_TRY(aw_check_float(spec, operand));
    bool fits = input->rank == y->rank;
    for (int i = 0; i < y->rank && fits; i++) {
        int64_t size = input->shape[i];
        fits =
            size == y->shape[i] || size == 1 || (operand == X && size && y->shape[i] % size == 0);
    }
    if (!fits)
        return AW_FAIL(AW_INVALID, "%s has shape %s and y has shape %s; each size must %s",
                       operand_names[operand], AW_SHAPE(input), AW_SHAPE(y),
                       operand == X ? "divide y's" : "be y's or 1");
    aw_allow_in_place(spec, operand, Y);
    return AW_OK;
}

static aw_status check_loop_count(const aw_tensor_desc *x, const aw_tensor_desc *y) {
    int count = 0;
    for (int i = 0; i < y->rank; i++)
        count += (x->shape[i] > 1) + (y->shape[i] > x->shape[i]);
    if (count > AW_MAX_LOOPS)
        return AW_FAIL(AW_UNSUPPORTED,
                       "from x of shape %s to y of shape %s there are %d axes, counting upsampled "
                       "ones twice; at most %d are possible",
                       AW_SHAPE(x), AW_SHAPE(y), count, AW_MAX_LOOPS);
    return AW_OK;
}

static aw_status check(aw_spec *spec) {
    aw_elementwise_desc *desc = &spec->desc.elementwise;
    AW_TRY(aw_settle_scaled(&desc->scaled, &desc->alpha, &desc->beta, 1));
    if (desc->activation != AW_LEAKY_RELU)
        desc->leaky_slope = 0;
    if (desc->limit == AW_LIMIT_NONE)
        desc->low = desc->high = 0;
    else if (desc->low >= desc->high)
        return AW_FAIL(AW_INVALID, "low is %g and high is %g; a limit needs low below high",
                       desc->low, desc->high);
    AW_TRY(aw_check_float(spec, Y));
    for (int i = 0; i < AW_ELEMENTWISE_OPERANDS; i++)
        if (i == X || (i != Y && aw_spec_has(spec, i)))
            AW_TRY(check_input(spec, i));
    AW_TRY(check_loop_count(aw_spec_tensor(spec, X), aw_spec_tensor(spec, Y)));
    return aw_mark_output(spec, Y);
}

aw_loops aw_elementwise_loops(const aw_spec *spec) {
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *y = aw_spec_tensor(spec, Y);
    aw_loops loops = {0};
    for (int i = 0; i < y->rank; i++) {
        aw_loop whole = {y->shape[i]};
        for (int t = 0; t < AW_ELEMENTWISE_OPERANDS; t++)
            whole.stride[t] = aw_spec_tensor(spec, t)->strides[i];
        aw_loop repeats = whole, sources = aw_loop_in_steps(whole, y->shape[i] / x->shape[i]);
        repeats.size = y->shape[i] / x->shape[i];
        repeats.stride[X] = 0;
        sources.stride[X] = x->strides[i];
        aw_loops_insert(&loops, 0, sources);
        aw_loops_insert(&loops, 0, repeats);
    }
    aw_loops_order(&loops, Y);
    return loops;
}

static double operations(const aw_spec *spec) {
    return (double)aw_tensor_elements(aw_spec_tensor(spec, Y));
}

static aw_expected reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_elementwise_desc *desc = &spec->desc.elementwise;
    const aw_tensor_desc *x = aw_spec_tensor(spec, X), *y = aw_spec_tensor(spec, Y);
    int64_t source[AW_MAX_RANK] = {0};
    for (int i = 0; i < y->rank; i++)
        source[i] = index[i] / (y->shape[i] / x->shape[i]);
    double product = desc->alpha * aw_reference_input(problem, seed, X, source);
    if (aw_spec_has(spec, AW_ELEMENTWISE_FACTOR))
        product *= aw_reference_input(problem, seed, AW_ELEMENTWISE_FACTOR, index);
    double added = desc->beta * aw_reference_input(problem, seed, AW_ELEMENTWISE_ADDEND, index);
    double value =
        aw_reference_activate(desc->activation, desc->leaky_slope, product + added + desc->shift);
    double middle = (desc->low + desc->high) / 2, reach = (desc->high - desc->low) / 2;
    if (desc->limit == AW_LIMIT_CLAMP)
        value = fmin(fmax(value, desc->low), desc->high);
    if (desc->limit == AW_LIMIT_TANH)
        value = middle + reach * tanh((value - middle) / reach);
    /* The bound's second term covers f32 arithmetic on the terms, and f16's subnormals. */
    double terms = fabs(product) + fabs(added) + fabs(desc->shift) + fabs(middle) + reach;
    double slack = 0x1p-20 * terms + (y->dtype == AW_F16 ? 0x1p-24 : 0);
    return (aw_expected){value, 0, slack / 4 / aw_output_epsilon(problem)};
}

static const aw_solver *const solvers[] = {&aw_elementwise_cpu_solver, &aw_elementwise_gpu_solver,
                                           NULL};

const aw_op aw_elementwise_op = {
    .base = {AW_OP_BASE, .name = "elementwise", .operand_count = AW_ELEMENTWISE_OPERANDS,
             .operand_names = operand_names, .solvers = solvers, .reference = reference,
             .epsilon = aw_output_epsilon},
    .desc_bytes = sizeof(aw_elementwise_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
};

aw_status aw_elementwise_problem(const aw_elementwise_desc *elementwise,
                                 const aw_tensor_desc *const *tensors, int32_t tensor_count,
                                 aw_problem **problem) {
    return aw_op_problem(&aw_elementwise_op, 0, elementwise, tensors, tensor_count, problem);
}

aw_status aw_elementwise(aw_stream *stream, const aw_elementwise_desc *elementwise,
                         const aw_tensor_desc *const *tensors, const void *const *operands,
                         int32_t operand_count) {
    return aw_op_call(&aw_elementwise_op, stream, 0, elementwise, tensors, operands, operand_count);
}
