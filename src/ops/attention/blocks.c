/* cpu_attention and gpu_attention: a block of queries at a time, through the other operators.
 *
 *     scores = q k'        weights = softmax(scores)        y = weights v
 *
 * 16-bit scores would overflow, and long before that would round away the differences that softmax
 * depends on. So q and k are widened to f32. TF32 holds both 16-bit types exactly, and may be used.
 */
#include "base/arithmetic.h"
#include "ops/attention/attention.h"
#include "ops/common/part.h"

enum { Q = AW_ATTENTION_Q, K = AW_ATTENTION_K, V = AW_ATTENTION_V, Y = AW_ATTENTION_Y };
enum { BLOCKS };
enum { WIDEN_Q, WIDEN_K, SCORE, SOFTEN, WEIGH, PARTS };

/* Rows in the workspace begin on cache lines. */
enum { ROW_STEP = 64, QUERY_STEP = 8 };

/* A row's weights sum to this, which keeps those of a long row out of f16's subnormals. */
static const double TOTAL = 0x1p14;

typedef struct scheme {
    const aw_spec *spec;
    aw_attention_shape shape;
    bool widens;
    int64_t blocks, rows; /* the last block steps back to end with the queries */
    aw_tensor_desc given[AW_ATTENTION_OPERANDS]; /* a block of q and y, and a head's k and v */
    aw_tensor_desc wide_q, wide_k, scores, weights;
    aw_part parts[PARTS];
} scheme;

static aw_tensor_desc padded_matrix(aw_dtype dtype, int64_t rows, int64_t columns, int64_t step) {
    return (aw_tensor_desc){
        sizeof(aw_tensor_desc), dtype, 2, {rows, columns}, {aw_round_up(columns, step), 1}};
}

static aw_tensor_desc transposed(aw_tensor_desc matrix) {
    return (aw_tensor_desc){matrix.size,
                            matrix.dtype,
                            2,
                            {matrix.shape[1], matrix.shape[0]},
                            {matrix.strides[1], matrix.strides[0]},
                            matrix.alignment};
}

static int64_t first_row(const scheme *plan, int64_t block) {
    return aw_min(block * plan->rows, plan->shape.queries - plan->rows);
}

static aw_tensor_desc block_within(const scheme *plan, int operand) {
    aw_tensor_desc head = aw_matrix_within(aw_spec_tensor(plan->spec, operand));
    int64_t starts = first_row(plan, 1) | first_row(plan, plan->blocks - 1);
    size_t steps =
        head.alignment | (size_t)((starts & -starts) * head.strides[0]) * aw_dtype_size(head.dtype);
    head.shape[0] = plan->rows;
    head.alignment = steps & (~steps + 1);
    return head;
}

static scheme scheme_of(const aw_spec *spec, int64_t blocks) {
    scheme plan = {spec, aw_attention_shape_of(spec)};
    const aw_attention_shape *shape = &plan.shape;
    plan.widens = shape->dtype != AW_F32;
    plan.rows =
        aw_min(aw_round_up(aw_ceil_div(shape->queries, blocks), QUERY_STEP), shape->queries);
    plan.blocks = aw_ceil_div(shape->queries, plan.rows);
    for (int i = 0; i < AW_ATTENTION_OPERANDS; i++)
        plan.given[i] =
            i == Q || i == Y ? block_within(&plan, i) : aw_matrix_within(aw_spec_tensor(spec, i));
    plan.wide_q = plan.widens ? padded_matrix(AW_F32, plan.rows, shape->width, 8) : plan.given[Q];
    plan.wide_k = plan.widens ? padded_matrix(AW_F32, shape->keys, shape->width, 8) : plan.given[K];
    plan.scores = padded_matrix(AW_F32, plan.rows, shape->keys, ROW_STEP);
    plan.weights = padded_matrix(shape->dtype, plan.rows, shape->keys, ROW_STEP);
    return plan;
}

static aw_status describe_part(const scheme *plan, int part, aw_problem **problem) {
    aw_elementwise_desc copy = {.size = sizeof copy};
    aw_matmul_desc score = {.size = sizeof score, .allow_tf32 = plan->widens};
    aw_softmax_desc soften = {sizeof soften, plan->spec->desc.attention.scale,
                              plan->shape.dtype == AW_F16 ? TOTAL : 1};
    aw_matmul_desc weigh = {.size = sizeof weigh, .scaled = true, .alpha = 1 / soften.total};
    aw_tensor_desc keys = transposed(plan->wide_k);
    const aw_tensor_desc *tensors[PARTS][3] = {
        [WIDEN_Q] = {&plan->given[Q], &plan->wide_q},
        [WIDEN_K] = {&plan->given[K], &plan->wide_k},
        [SCORE] = {&plan->wide_q, &keys, &plan->scores},
        [SOFTEN] = {&plan->scores, &plan->weights},
        [WEIGH] = {&plan->weights, &plan->given[V], &plan->given[Y]},
    };
    if (part == SCORE || part == WEIGH)
        return aw_matmul_problem(part == SCORE ? &score : &weigh, tensors[part], 3, problem);
    return part == SOFTEN ? aw_softmax_problem(&soften, tensors[part], 2, problem)
                          : aw_elementwise_problem(&copy, tensors[part], 2, problem);
}

static aw_status solve_parts(scheme *plan, const aw_device_info *device) {
    for (int part = plan->widens ? 0 : SCORE; part < PARTS; part++) {
        aw_problem *problem = NULL;
        AW_TRY(describe_part(plan, part, &problem));
        AW_TRY(aw_part_solve(&plan->parts[part], problem, device));
    }
    return AW_OK;
}

static void free_parts(scheme *plan) {
    for (int part = 0; part < PARTS; part++)
        aw_program_free(&plan->parts[part].program);
}

static aw_status offer_blocks(const aw_spec *spec, const aw_device_info *device, int64_t blocks,
                              aw_offers *offers) {
    scheme plan = scheme_of(spec, blocks);
    aw_status status = solve_parts(&plan, device);
    double head = 0;
    for (int part = 0; part < PARTS; part++)
        head += plan.parts[part].microseconds * (double)(part == WIDEN_K ? 1 : plan.blocks);
    if (status == AW_OK)
        aw_offers_add(offers, (aw_offer){{{[BLOCKS] = (int32_t)blocks}},
                                         head * (double)aw_loops_volume(&plan.shape.heads)});
    free_parts(&plan);
    return status;
}

/* The fewest blocks that keep the scores within a bound, and then ever more, for a workspace limit
 * to choose from. */
static aw_status offer(const aw_problem *problem, const aw_device_info *device, aw_offers *offers) {
    const aw_spec *spec = aw_spec_of(problem);
    aw_attention_shape shape = aw_attention_shape_of(spec);
    int64_t most_scores = device->backend == AW_CPU ? 1 << 23 : 1 << 26;
    int64_t most_blocks = AW_MOST_REPEATS / aw_loops_volume(&shape.heads);
    int64_t blocks = aw_ceil_div(shape.queries, aw_max(most_scores / shape.keys, QUERY_STEP));
    if (!most_blocks)
        return AW_REFUSE("it takes at most %d heads over the whole batch", AW_MOST_REPEATS);
    blocks = aw_min(blocks, most_blocks);
    most_blocks = aw_min(aw_min(most_blocks, 16 * blocks), aw_ceil_div(shape.queries, QUERY_STEP));
    for (; blocks <= most_blocks; blocks *= 2)
        AW_TRY(offer_blocks(spec, device, blocks, offers));
    return AW_OK;
}

static aw_place reserve(aw_program *program, const aw_tensor_desc *matrix) {
    return aw_program_workspace(program, matrix->shape[0] * matrix->strides[0] *
                                             (int64_t)aw_dtype_size(matrix->dtype));
}

typedef struct buffers {
    aw_place wide_q, wide_k, scores, weights, scratch;
} buffers;

static buffers reserve_buffers(aw_program *program, const scheme *plan) {
    buffers own = {.scores = reserve(program, &plan->scores)};
    own.weights = plan->widens ? reserve(program, &plan->weights) : own.scores;
    if (plan->widens) {
        own.wide_q = reserve(program, &plan->wide_q);
        own.wide_k = reserve(program, &plan->wide_k);
    }
    int64_t scratch = 0;
    for (int part = 0; part < PARTS; part++)
        scratch = aw_max(scratch, aw_part_scratch_bytes(&plan->parts[part]));
    own.scratch = aw_program_workspace(program, scratch);
    return own;
}

/* Without widening, those two parts have no steps. */
static aw_status add_block(aw_program *program, const scheme *plan, const buffers *own,
                           int64_t head, int64_t block) {
    int64_t offsets[AW_LOOP_TENSORS];
    aw_loops_offsets(&plan->shape.heads, head, offsets);
    aw_place at[AW_ATTENTION_OPERANDS];
    for (int i = 0; i < AW_ATTENTION_OPERANDS; i++) {
        int64_t row = i == Q || i == Y ? first_row(plan, block) : 0;
        at[i] = aw_place_at(aw_spec_place(plan->spec, i), plan->shape.dtype,
                            offsets[i] + row * plan->given[i].strides[0]);
    }
    const aw_place places[PARTS][AW_MAX_OPERANDS] = {
        [WIDEN_Q] = {at[Q], own->wide_q},
        [WIDEN_K] = {at[K], own->wide_k},
        [SCORE] = {plan->widens ? own->wide_q : at[Q], plan->widens ? own->wide_k : at[K],
                   own->scores},
        [SOFTEN] = {own->scores, own->weights},
        [WEIGH] = {own->weights, at[V], at[Y]},
    };
    for (int part = 0; part < PARTS; part++)
        if (part != WIDEN_K || !block)
            AW_TRY(aw_part_add(program, &plan->parts[part], places[part], own->scratch));
    return AW_OK;
}

static aw_status add_blocks(aw_program *program, const scheme *plan) {
    buffers own = reserve_buffers(program, plan);
    for (int64_t head = 0; head < aw_loops_volume(&plan->shape.heads); head++)
        for (int64_t block = 0; block < plan->blocks; block++)
            AW_TRY(add_block(program, plan, &own, head, block));
    return AW_OK;
}

static aw_status build(const aw_problem *problem, const aw_device_info *device,
                       const aw_config *config, aw_program *program) {
    scheme plan = scheme_of(aw_spec_of(problem), config->value[BLOCKS]);
    aw_status status = solve_parts(&plan, device);
    if (status == AW_OK)
        status = add_blocks(program, &plan);
    free_parts(&plan);
    return status;
}

const aw_solver aw_attention_cpu_blocks_solver = {.name = "cpu_attention",
                                                  .revision = 1,
                                                  .parameters = {[BLOCKS] = "blocks"},
                                                  .offer = offer,
                                                  .build = build};

/* Its kernels are in the closed lists of the other operators' solvers. */
const aw_solver aw_attention_gpu_blocks_solver = {.name = "gpu_attention",
                                                  .revision = 1,
                                                  .gpu = true,
                                                  .parameters = {[BLOCKS] = "blocks"},
                                                  .offer = offer,
                                                  .build = build};
