/* Attention: its checks, its reference and its public functions. */
#include "ops/attention/attention.h"

#include "ops/common/check.h"
#include "ops/common/reference.h"
#include "ops/operators.h"

#include <math.h>
#include <string.h>

enum { Q = AW_ATTENTION_Q, K = AW_ATTENTION_K, V = AW_ATTENTION_V, Y = AW_ATTENTION_Y };

static const char *const operand_names[AW_ATTENTION_OPERANDS] = {"q", "k", "v", "y"};

static const aw_field fields[] = {
    AW_FIELD(aw_attention_desc, scale, AW_FIELD_REAL),
    {NULL},
};

/* The operand has q's batch axes, and then a matrix of this size. */
static aw_status check_matrix(const aw_spec *spec, int operand, int64_t rows, int64_t columns) {
    aw_tensor_desc wanted = *aw_spec_tensor(spec, Q);
    wanted.shape[wanted.rank - 2] = rows;
    wanted.shape[wanted.rank - 1] = columns;
    AW_TRY(aw_check_shape(spec, operand, wanted.rank, wanted.shape));
    return aw_check_type(spec, operand, Q, false);
}

static aw_status check(aw_spec *spec) {
    for (int i = 0; i < AW_ATTENTION_OPERANDS; i++) {
        AW_TRY(aw_check_float(spec, i));
        AW_TRY(aw_check_rank(spec, i, 2, 4));
    }
    aw_attention_shape shape = aw_attention_shape_of(spec);
    AW_TRY(check_matrix(spec, K, shape.keys, shape.width));
    AW_TRY(check_matrix(spec, V, shape.keys, shape.value_width));
    AW_TRY(check_matrix(spec, Y, shape.queries, shape.value_width));
    if (!shape.keys || !shape.width)
        return AW_FAIL(AW_INVALID,
                       "k has shape %s; attention needs a key, and a width of at least 1",
                       AW_SHAPE(aw_spec_tensor(spec, K)));
    AW_TRY(aw_settle_positive(&spec->desc.attention.scale, 1 / sqrt((double)shape.width), "scale"));
    return aw_mark_output(spec, Y);
}

aw_attention_shape aw_attention_shape_of(const aw_spec *spec) {
    const aw_tensor_desc *q = aw_spec_tensor(spec, Q), *k = aw_spec_tensor(spec, K),
                         *v = aw_spec_tensor(spec, V);
    aw_attention_shape shape = {.queries = q->shape[q->rank - 2],
                                .keys = k->shape[k->rank - 2],
                                .width = q->shape[q->rank - 1],
                                .value_width = v->shape[v->rank - 1],
                                .dtype = q->dtype};
    for (int i = 0; i < q->rank - 2; i++) {
        aw_loop loop = {q->shape[i]};
        for (int t = 0; t < AW_ATTENTION_OPERANDS; t++)
            loop.stride[t] = aw_spec_tensor(spec, t)->strides[i];
        aw_loops_insert(&shape.heads, 0, loop);
    }
    return shape;
}

static double operations(const aw_spec *spec) {
    aw_attention_shape shape = aw_attention_shape_of(spec);
    return 2 * (double)(aw_loops_volume(&shape.heads) * shape.queries) * (double)shape.keys *
           (double)(shape.width + shape.value_width);
}

static double score(const aw_spec *spec, uint64_t seed, const int64_t *output, int64_t key) {
    const aw_tensor_desc *q = aw_spec_tensor(spec, Q), *k = aw_spec_tensor(spec, K);
    aw_random_data queries = aw_random_operand(&spec->base, seed, Q),
                   keys = aw_random_operand(&spec->base, seed, K);
    int last = q->rank - 1;
    int64_t index[AW_MAX_RANK];
    memcpy(index, output, sizeof index);
    index[last] = 0;
    int64_t q_row = aw_index_offset(q, index);
    index[last - 1] = key;
    int64_t k_row = aw_index_offset(k, index);
    double sum = 0;
    for (int64_t i = 0; i < q->shape[last]; i++)
        sum += aw_random_value(queries, q_row + i * q->strides[last]) *
               aw_random_value(keys, k_row + i * k->strides[last]);
    return spec->desc.attention.scale * sum;
}

/* The sums are kept relative to the largest score so far. */
static aw_expected reference(const aw_problem *problem, uint64_t seed, const int64_t *index) {
    const aw_tensor_desc *v = &problem->operands[V].tensor;
    int64_t at[AW_MAX_RANK];
    memcpy(at, index, sizeof at);
    double largest = -INFINITY, weights = 0, squares = 0, sum = 0;
    for (int64_t key = 0; key < v->shape[v->rank - 2]; key++) {
        double own = score(aw_spec_of(problem), seed, index, key), raised = fmax(largest, own);
        double fade = exp(largest - raised), weight = exp(own - raised);
        at[v->rank - 2] = key;
        weights = weights * fade + weight;
        squares = squares * fade * fade + weight * weight;
        sum = sum * fade + weight * aw_reference_input(problem, seed, V, at);
        largest = raised;
    }
    double spread = sqrt(squares) / weights * aw_random_rms(aw_random_operand(problem, seed, V));
    return (aw_expected){sum / weights, sum / weights, spread};
}

static double reference_operations(const aw_problem *problem) {
    aw_attention_shape shape = aw_attention_shape_of(aw_spec_of(problem));
    return (double)shape.keys * (double)(2 * shape.width + 64);
}

static const aw_solver *const solvers[] = {
    &aw_attention_cpu_blocks_solver, &aw_attention_gpu_blocks_solver, &aw_attention_fused_solver,
    &aw_attention_hopper_solver, NULL};

const aw_op aw_attention_op = {
    .base = {AW_OP_BASE, .name = "attention", .operand_count = AW_ATTENTION_OPERANDS,
             .operand_names = operand_names, .solvers = solvers, .reference = reference,
             .reference_operations = reference_operations, .epsilon = aw_output_epsilon},
    .desc_bytes = sizeof(aw_attention_desc),
    .fields = fields,
    .passes = aw_forward_only,
    .check = check,
    .operations = operations,
};

aw_status aw_attention_problem(const aw_attention_desc *attention,
                               const aw_tensor_desc *const *tensors, int32_t tensor_count,
                               aw_problem **problem) {
    return aw_op_problem(&aw_attention_op, 0, attention, tensors, tensor_count, problem);
}

aw_status aw_attention(aw_stream *stream, const aw_attention_desc *attention,
                       const aw_tensor_desc *const *tensors, const void *const *operands,
                       int32_t operand_count) {
    return aw_op_call(&aw_attention_op, stream, 0, attention, tensors, operands, operand_count);
}
