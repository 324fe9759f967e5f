/* Matrix products: their checks, their reference and their public functions.
 *
 * A product with one b is a pointwise convolution, and becomes that very problem, with its solvers,
 * its tuning and its line. This operator keeps only the batches in which b varies.
 */
#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/line/words.h"
#include "ops/operators.h"

#include <anywave/conv.h>

#include <math.h>

enum {
    A = AW_MATMUL_A,
    B = AW_MATMUL_B,
    C = AW_MATMUL_C,
    BIAS = AW_MATMUL_BIAS,
    RESIDUAL = AW_MATMUL_RESIDUAL
};

_Static_assert(A == (int)AW_CONV_X && B == (int)AW_CONV_W && C == (int)AW_CONV_Y &&
                   BIAS == (int)AW_CONV_BIAS && RESIDUAL == (int)AW_CONV_RESIDUAL,
               "a product's addresses must serve its convolution");

static const char *const operand_names[AW_MATMUL_OPERANDS] = {"a", "b", "c", "bias", "residual"};

static const aw_field fields[] = {
    AW_FIELD(aw_matmul_desc, allow_tf32, AW_FIELD_SWITCH),
    AW_FIELD(aw_matmul_desc, scaled, AW_FIELD_SWITCH, 1),
    AW_FIELD(aw_matmul_desc, alpha, AW_FIELD_REAL, 1),
    AW_FIELD(aw_matmul_desc, beta, AW_FIELD_REAL),
    AW_FIELD(aw_matmul_desc, activation, AW_FIELD_NAMED, 0, aw_line_activations),
    AW_FIELD(aw_matmul_desc, leaky_slope, AW_FIELD_REAL),
    {NULL},
};

static aw_status check_factors(const aw_spec *spec) {
    const aw_tensor_desc *a = aw_spec_tensor(spec, A), *b = aw_spec_tensor(spec, B),
                         *c = aw_spec_tensor(spec, C);
    for (int i = A; i <= C; i++) {
        AW_TRY(aw_check_present(spec, i));
        AW_TRY(aw_check_rank(spec, i, 2, 3));
    }
    int row = c->rank - 2, column = row + 1;
    bool fits = a->rank == c->rank && b->rank == c->rank && a->shape[row] == c->shape[row] &&
                a->shape[column] == b->shape[row] && b->shape[column] == c->shape[column];
    for (int i = A; i <= B && row; i++)
        fits = fits && (aw_spec_tensor(spec, i)->shape[0] == 1 ||
                        aw_spec_tensor(spec, i)->shape[0] == c->shape[0]);
    if (!fits || !a->shape[column])
        return AW_FAIL(
            AW_INVALID,
            "a, b and c have shapes %s, %s and %s; they must be [rows, depth], [depth, "
            "columns] and [rows, columns], with a depth of at least 1 and one batch or none",
            AW_SHAPE(a), AW_SHAPE(b), AW_SHAPE(c));
    if (a->dtype >= AW_I32 || b->dtype != a->dtype ||
        c->dtype != (a->dtype == AW_I8 ? AW_I32 : a->dtype))
        return AW_FAIL(AW_INVALID,
                       "a, b and c are %s, %s and %s; they must share a floating-point type, or be "
                       "int8, int8 and int32",
                       aw_dtype_name(a->dtype), aw_dtype_name(b->dtype), aw_dtype_name(c->dtype));
    return AW_OK;
}

static aw_status check(aw_spec *spec) {
    aw_matmul_desc *desc = &spec->desc.matmul;
    const aw_tensor_desc *c = aw_spec_tensor(spec, C);
    AW_TRY(aw_settle_scaled(&desc->scaled, &desc->alpha, &desc->beta, 0));
    if (desc->activation != AW_LEAKY_RELU)
        desc->leaky_slope = 0;
    AW_TRY(check_factors(spec));
    if (aw_spec_has(spec, BIAS)) {
        AW_TRY(aw_check_shape(spec, BIAS, 1, &c->shape[c->rank - 1]));
        AW_TRY(aw_check_type(spec, BIAS, C, true));
    }
    if (aw_spec_has(spec, RESIDUAL)) {
        AW_TRY(aw_check_shape(spec, RESIDUAL, c->rank, c->shape));
        AW_TRY(aw_check_type(spec, RESIDUAL, C, false));
    }
    AW_TRY(aw_mark_output(spec, C));
    aw_allow_in_place(spec, RESIDUAL, C);
    spec->base.operands[C].read = desc->beta != 0;
    spec->base.operands[B].weights = true;
    return AW_OK;
}

/* Rows become positions, and columns channels. */
static aw_tensor_desc as_image(const aw_tensor_desc *matrices, int64_t batch) {
    int row = matrices->rank - 2;
    return (aw_tensor_desc){
        sizeof *matrices,
        matrices->dtype,
        3,
        {batch, matrices->shape[row + 1], matrices->shape[row]},
        {row ? matrices->strides[0] : 0, matrices->strides[row + 1], matrices->strides[row]},
        matrices->alignment};
}

static aw_tensor_desc as_filter(const aw_tensor_desc *b) {
    int row = b->rank - 2;
    return (aw_tensor_desc){sizeof *b,
                            b->dtype,
                            3,
                            {b->shape[row + 1], b->shape[row], 1},
                            {b->strides[row + 1], b->strides[row]},
                            b->alignment};
}

/* Where b varies, the convolution is made only for its checks of int8's epilogue. */
static aw_status lower(const aw_spec *spec, aw_problem **problem) {
    if (aw_problem_is_empty(&spec->base))
        return AW_OK;
    const aw_matmul_desc *desc = &spec->desc.matmul;
    const aw_tensor_desc *b = aw_spec_tensor(spec, B), *c = aw_spec_tensor(spec, C);
    aw_tensor_desc tensors[AW_MATMUL_OPERANDS];
    const aw_tensor_desc *present[AW_MATMUL_OPERANDS] = {0};
    for (int i = 0; i < AW_MATMUL_OPERANDS; i++) {
        const aw_tensor_desc *given = aw_spec_tensor(spec, i);
        if (!aw_spec_has(spec, i))
            continue;
        tensors[i] = i == BIAS ? *given
                     : i == B  ? as_filter(given)
                               : as_image(given, c->rank == 3 ? c->shape[0] : 1);
        present[i] = &tensors[i];
    }
    aw_conv_desc conv = {.size = sizeof conv,
                         .activation = desc->activation,
                         .allow_tf32 = desc->allow_tf32,
                         .scaled = true,
                         .alpha = desc->alpha,
                         .beta = desc->beta,
                         .leaky_slope = desc->leaky_slope};
    AW_TRY(aw_conv_problem(AW_CONV_FORWARD, &conv, present, AW_MATMUL_OPERANDS, problem));
    if (b->rank == 3 && b->strides[0]) {
        aw_problem_destroy(*problem);
        *problem = NULL;
    }
    return AW_OK;
}

static double operations(const aw_spec *spec) {
    const aw_tensor_desc *a = aw_spec_tensor(spec, A);
    return 2 * (double)a->shape[a->rank - 1] * (double)aw_tensor_elements(aw_spec_tensor(spec, C));
}

/* Only batches get here. */
static aw_expected reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_spec *spec = aw_spec_of(problem);
    const aw_matmul_desc *desc = &spec->desc.matmul;
    const aw_tensor_desc *a = aw_spec_tensor(spec, A), *b = aw_spec_tensor(spec, B);
    aw_random_data left = aw_random_operand(problem, seed, A),
                   right = aw_random_operand(problem, seed, B);
    double sum = 0;
    for (int64_t i = 0; i < a->shape[2]; i++)
        sum += aw_random_value(left, aw_index_offset(a, (int64_t[]){index[0], index[1], i})) *
               aw_random_value(right, aw_index_offset(b, (int64_t[]){index[0], i, index[2]}));
    double added = aw_reference_input(problem, seed, BIAS, &index[2]) +
                   aw_reference_input(problem, seed, RESIDUAL, index);
    double before = aw_reference_input(problem, seed, C, index);
    double linear = desc->alpha * sum + added + desc->beta * before;
    if (a->dtype == AW_I8)
        linear = aw_wrapped_product(aw_wrapped_product(desc->alpha, sum) + added +
                                        aw_wrapped_product(desc->beta, before),
                                    1);
    double spread = sqrt((double)a->shape[2]) * aw_random_rms(left) * aw_random_rms(right);
    return (aw_expected){aw_reference_activate(desc->activation, desc->leaky_slope, linear), linear,
                         fabs(desc->alpha) * spread};
}

static double epsilon(const aw_problem *problem) {
    bool tf32 =
        aw_spec_of(problem)->desc.matmul.allow_tf32 && problem->operands[C].tensor.dtype == AW_F32;
    return tf32 ? aw_epsilon_of(AW_F16) : aw_output_epsilon(problem);
}

extern const aw_solver aw_matmul_cpu_solver, aw_matmul_gpu_solver;

static const aw_solver *const solvers[] = {&aw_matmul_cpu_solver, &aw_matmul_gpu_solver, NULL};

const aw_op aw_matmul_op = {
    .base = {AW_OP_BASE, .name = "matmul", .operand_count = AW_MATMUL_OPERANDS,
             .operand_names = operand_names, .solvers = solvers, .reference = reference,
             .epsilon = epsilon},
    .desc_bytes = sizeof(aw_matmul_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
    .lower = lower,
};

aw_status aw_matmul_problem(const aw_matmul_desc *matmul, const aw_tensor_desc *const *tensors,
                            int32_t tensor_count, aw_problem **problem) {
    return aw_op_problem(&aw_matmul_op, 0, matmul, tensors, tensor_count, problem);
}

aw_status aw_matmul(aw_stream *stream, const aw_matmul_desc *matmul,
                    const aw_tensor_desc *const *tensors, const void *const *operands,
                    int32_t operand_count) {
    return aw_op_call(&aw_matmul_op, stream, 0, matmul, tensors, operands, operand_count);
}
